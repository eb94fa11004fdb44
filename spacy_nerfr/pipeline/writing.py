"""Puts a batch's entities on its Docs."""

from typing import Any

import numpy as np
from spacy.attrs import ENT_ID, ENT_IOB, ENT_KB_ID, ENT_TYPE, SENT_START
from spacy.tokens import Span, SpanGroup

from spacy_nerfr.corpus.passage import OUTSIDE, mark_entities
from spacy_nerfr.decoding.consistency import short_forms_of_given
from spacy_nerfr.decoding.levels import Found
from spacy_nerfr.language.sentences import as_marks


def write_entities(found: Found, keep_entities: bool, set_sentences: bool, carry: bool) -> None:
    """The outermost ones. Every other token becomes `O`.

    With `carry`, the short forms of the entities that are kept get their types.
    Sentence boundaries go in the same call: a component of their own would take a third longer.
    """
    analysis, spans = found.analyses[0], found.outermost
    text = analysis.text
    strings = text.strings
    labels = np.array([strings.add(label) for label in analysis.model.tagset.labels], np.uint64)
    # Links to a knowledge base outlive their entities unless they are cleared too.
    annotated = text.is_annotated
    attributes = [ENT_IOB, ENT_TYPE, ENT_KB_ID, ENT_ID][: 4 if annotated else 2]
    columns: Any = np.zeros((len(text.iob), len(attributes) + set_sentences), dtype=np.uint64)
    columns[:, 0] = OUTSIDE
    mark_entities(columns, spans.starts, spans.ends, labels[spans.labels])
    if annotated and keep_entities:
        before = np.concatenate([doc.to_array(attributes) for doc in text.docs])
        columns[text.taken, : len(attributes)] = before[text.taken]
        for start, end, label in short_forms_of_given(text) if carry else ():
            if (columns[start:end, 0] == OUTSIDE).all():
                mark_entities(columns, np.array([start]), np.array([end]), np.array([label]))
    if set_sentences:
        attributes.append(SENT_START)
        columns[:, -1] = np.where(text.sentence_marks, text.sentence_marks, as_marks(text.is_start))
    bounds = text.doc_starts.tolist()
    for doc, first, end in zip(text.docs, bounds, bounds[1:], strict=False):
        doc.from_array(attributes, columns[first:end])


def write_spans(found: Found, key: str) -> None:
    """`doc.ents`, and all inside them, to `doc.spans[key]`. Those set earlier score 1."""
    text, labels = found.analyses[0].text, found.analyses[0].model.tagset.labels
    assert found.scores is not None
    rows = list(zip(*(each.tolist() for each in (*found.spans, found.scores)), strict=True))
    bounds = found.spans.starts.searchsorted(text.doc_starts).tolist()
    for number, (doc, first) in enumerate(zip(text.docs, text.doc_starts.tolist(), strict=False)):
        own = rows[bounds[number] : bounds[number + 1]]
        scores = {(a - first, b - first, labels[label]): score for a, b, label, score in own}
        spans = {(each.start, each.end, each.label_): each for each in doc.ents}
        if len(found.analyses) > 1:
            spans = {place: Span(doc, *place) for place in scores} | spans
        places = sorted(spans, key=lambda place: (place[0], -place[1]))
        attrs = {"scores": np.array([scores.get(place, 1) for place in places], dtype=np.float32)}
        doc.spans[key] = SpanGroup(doc, name=key, spans=[spans[p] for p in places], attrs=attrs)
