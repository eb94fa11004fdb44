"""The features that made a model prefer its wrong tags to the right ones."""

from collections.abc import Iterator, Sequence

import numpy as np
from spacy.attrs import IDX
from spacy.language import Language

from spacy_nerfr.features.text.gold import Spans
from spacy_nerfr.pipeline.loading import recognizers_of

from .explain.account import Contribution
from .explain.decisions import contributions
from .mistakes import Mistake, by_doc
from .predictions import predict
from .scores import Scores

_SHOWN = 5


def causes_of(
    mistakes: Sequence[Mistake], scores: Scores, nlp: Language, raw: bool
) -> Iterator[list[Contribution]]:
    """For each mistake. None are known of a tree, of an inner entity, or of another pipeline."""
    recognizers, expected, number = recognizers_of(nlp), by_doc(scores.expected), -1
    if not recognizers:
        yield from ([] for _ in mistakes)
        return
    tagger = recognizers[-1].tagger
    tagset = tagger.model.tagset
    for mistake in mistakes:
        if mistake.mention.doc != number:
            number = mistake.mention.doc
            (doc,) = predict(nlp, [scores.docs[number]], raw)
            revised = tagger.analyse([doc], keep_entities=False)
            analysis = revised.first or revised
            features = tagger.featurizer.encode(analysis.text)
            places = doc.to_array(IDX).astype(int)[analysis.text.tokens]
            right = np.zeros_like(analysis.tags)
            for _, start, end, label in sorted(expected[number], key=lambda m: m.end - m.start):
                if label in tagset.labels and len(span := _positions(places, start, end)):
                    row = span.start, span.stop, tagset.labels.index(label)
                    tagset.write(Spans(*np.array([row]).T), right)
        sides = [each for each in (mistake.expected, mistake.found) if each]
        region = _positions(places, min(m.start for m in sides), max(m.end for m in sides))
        found = (
            contributions(analysis, tagger.featurizer, features, region, right) if region else []
        )
        found.sort(key=lambda each: each.rival_weight - each.weight)
        yield [each for each in found[:_SHOWN] if each.weight > each.rival_weight]


def _positions(places: np.ndarray, start: int, end: int) -> range:
    return range(
        max(int(places.searchsorted(start, "right")) - 1, 0), int(places.searchsorted(end))
    )
