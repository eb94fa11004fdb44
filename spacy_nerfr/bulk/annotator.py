"""Tags one batch and renders it, in whichever process the batch has reached."""

import re
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, DocBin, Span, SpanGroup

from spacy_nerfr.corpus.formats.entry import Entry, fields_of
from spacy_nerfr.corpus.formats.listing import FORMATS
from spacy_nerfr.corpus.passage import ANNOTATION, OFFSETS
from spacy_nerfr.language.fitted.tokenizer import FittedTokenizer
from spacy_nerfr.pipeline.batched import run_component
from spacy_nerfr.pipeline.loading import recognizers_of
from spacy_nerfr.support.errors import NerfrError

from .texts import Batch, record_of
from .uncertainty import Survey, leave_unknown, survey

# spaCy keeps every word it meets, unless it is in a memory zone; but there its tokenizer caches
# nothing. So the first words, which include the frequent ones, are met outside.
_LASTING_STRINGS = 30_000
# JSON can hold these, but spaCy cannot.
_HALF_SURROGATES = re.compile("[\ud800-\udfff]")
_ENTITY_COLUMNS: list[Any] = ["ENT_IOB", "ENT_TYPE", "ENT_KB_ID", "ENT_ID"]


@dataclass(frozen=True)
class Settings:
    to: str
    threshold: float | None = None
    uncertain: int | None = None
    certainty: float = 0  # tags that are less probable than this are left unknown


class Annotator:
    """Takes over its pipeline. One thread uses it at a time."""

    def __init__(self, nlp: Language, settings: Settings) -> None:
        self.nlp, self.settings = nlp, settings
        # A teacher may be any pipeline.
        self.recognizer, self.key = next(reversed(recognizers_of(nlp)), None), "nerfr"
        if self.recognizer:
            self.key = self.recognizer.spans_key = self.recognizer.spans_key or self.key
        if settings.threshold is not None:
            for recognizer in recognizers_of(nlp):
                recognizer.threshold = settings.threshold
        self._most_strings = len(nlp.vocab.strings) + _LASTING_STRINGS

    def __call__(self, batch: Batch) -> bytes | Survey:
        """The rendered batch; or with `uncertain`, its best sentences rendered one by one."""
        is_full = len(self.nlp.vocab.strings) > self._most_strings
        with self.nlp.memory_zone() if is_full else nullcontext():
            try:
                return self._render(batch)
            except NerfrError as error:
                # A zone that an exception passes through is never closed.
                failure = error
        raise NerfrError(f"{batch.file}: {failure}")

    def _render(self, batch: Batch) -> bytes | Survey:
        render, count = FORMATS[self.settings.to].module.render, self.settings.uncertain
        if self._needs_no_docs and not isinstance(batch.content, bytes):
            return render(_numbered(self._straight_from_text(batch.content), batch))
        docs, records = self._open(batch)
        for _, pipe in self.nlp.pipeline:
            if self.recognizer and pipe is self.recognizer and (count or self.settings.certainty):
                analysis = self.recognizer.annotate(docs).analyses[0]
                if count:
                    words, sentences = survey(analysis, count)
                else:
                    leave_unknown(analysis, self.settings.certainty)
            else:
                docs = run_component(pipe, docs)
        if not count:
            return render(_numbered(map(self._tagged, docs, records), batch))
        arrays = {
            number: docs[number].to_array(ANNOTATION)
            for number in {s.content[0] for s in sentences}
        }
        rendered = []
        for each in sentences:
            number, start, end = each.content
            record = fields_of(records[number]) | {
                "text": records[number]["text"][start:end],
                "confidence": round(each.confidence, 4),
                "origin": batch.origin(number) | {"start": start},
            }
            doc = self._cut(docs[number], start, end, arrays[number])
            rendered.append(each._replace(content=render([self._tagged(doc, record)])))
        return Survey(words, rendered)

    @cached_property
    def _needs_no_docs(self) -> bool:
        """Making Docs takes longer than all the rest, so it is spared if nobody reads them."""
        settings, pipes = self.settings, [pipe for _, pipe in self.nlp.pipeline]
        return (
            self.recognizer is not None
            and pipes == [self.recognizer]
            and type(self.nlp.tokenizer) is FittedTokenizer
            and not self.recognizer.tagger.featurizer.word_table().needs
            and not (settings.uncertain or settings.certainty or FORMATS[settings.to].has_tokens)
        )

    def _straight_from_text(self, records: list[dict[str, Any]]) -> list[Entry]:
        tokenizer: Any = self.nlp.tokenizer
        assert self.recognizer
        columns = tokenizer.columns(_texts(records))
        found = self.recognizer.find(columns, scored=True)
        spans, names, lasts = found.spans, self.recognizer.labels, found.spans.ends - 1
        assert found.scores is not None
        ends, scores = (
            columns.starts[lasts] + columns.lengths[lasts],
            found.scores.astype(np.float32),
        )
        rows = (
            each.tolist() for each in (columns.starts[spans.starts], ends, spans.labels, scores)
        )
        ents = [_entity(a, b, names[x], score) for a, b, x, score in zip(*rows, strict=True)]
        bounds = pairwise(spans.starts.searchsorted(columns.doc_starts).tolist())
        no_doc: Any = None
        return [
            Entry(no_doc, record | {"ents": ents[first:end]}, predicted=True)
            for record, (first, end) in zip(records, bounds, strict=True)
        ]

    def _open(self, batch: Batch) -> tuple[list[Doc], list[dict[str, Any]]]:
        if not isinstance(batch.content, bytes):
            return list(map(self.nlp.tokenizer, _texts(batch.content))), batch.content
        docs = list(DocBin().from_bytes(batch.content).get_docs(self.nlp.vocab))
        for doc in docs:
            # The file's own entities would be passed off as the model's.
            nothing: Any = np.zeros((len(doc), len(_ENTITY_COLUMNS)), dtype=np.uint64)
            doc.from_array(_ENTITY_COLUMNS, nothing)
            doc.user_data.pop(OFFSETS, None)
        return docs, list(map(record_of, docs))

    def _tagged(self, doc: Doc, record: dict[str, Any]) -> Entry:
        scores = self._scores(doc)
        inner = doc.spans[self.key] if self.recognizer and self.recognizer.tagger.inner else ()
        spans = {(each.start, each.end): each for each in (*inner, *doc.ents)}
        ents = [
            _entity(
                e.start_char,
                e.end_char,
                e.label_,
                scores.get((e.start_char, e.end_char, e.label), 1.0),
            )
            for e in sorted(spans.values(), key=lambda each: (each.start, -each.end))
        ]
        return Entry(doc, record | {"ents": ents}, predicted=True)

    def _scores(self, doc: Doc) -> dict[tuple[int, int, int], float]:
        """By place and label, since a later component may have changed `doc.ents`."""
        if not self.recognizer:
            return {}
        group = doc.spans[self.key]
        pairs = zip(group, group.attrs["scores"].tolist(), strict=True)
        return {(span.start_char, span.end_char, span.label): score for span, score in pairs}

    def _cut(self, doc: Doc, start: int, end: int, annotation: np.ndarray) -> Doc:
        """A sentence as a Doc of its own, with its scores."""
        span: Any = doc.char_span(start, end, alignment_mode="expand")
        sentence = span.as_doc(array_head=ANNOTATION, array=annotation)
        known, first = self._scores(doc), span.start
        own = {*sentence.ents}
        if self.recognizer and self.recognizer.tagger.inner:
            inside = (e for e in doc.spans[self.key] if first <= e.start and e.end <= span.end)
            own |= {Span(sentence, e.start - first, e.end - first, e.label) for e in inside}
        spans = sorted(own, key=lambda each: (each.start, -each.end))
        places = ((start + e.start_char, start + e.end_char, e.label) for e in spans)
        scores = np.array([known.get(place, 1.0) for place in places], dtype=np.float32)
        sentence.spans[self.key] = SpanGroup(
            sentence, name=self.key, spans=spans, attrs={"scores": scores}
        )
        return sentence


def _numbered(entries: Any, batch: Batch) -> list[Entry]:
    return [replace(each, number=n) for n, each in enumerate(entries, batch.first)]


def _texts(records: list[dict[str, Any]]) -> list[str]:
    texts = (record["text"] for record in records)
    return [text if text.isascii() else _HALF_SURROGATES.sub("\ufffd", text) for text in texts]


def _entity(start: int, end: int, label: str, score: float) -> dict[str, Any]:
    return {"start": start, "end": end, "label": label, "score": round(score, 4)}
