"""The entities that a tagger reports, from the analyses of one level or of several."""

from collections.abc import Sequence
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np

from spacy_nerfr.corpus.mention import SCORE_DIGITS, Mention
from spacy_nerfr.features.text.gold import Spans
from spacy_nerfr.language.fitted.columns import Columns
from spacy_nerfr.support.arrays import Bools, Floats, Ints

from .analysis import Analysis


class Found(NamedTuple):
    """`spans` are over tokens, each before those inside it, with the first level's labels.

    The rest is by span. `scores` may be None if nobody asked for them. `origins` is (spans, 2):
    the analysis that has each, and its number there.
    """

    analyses: Sequence[Analysis]
    spans: Spans
    scores: Floats | None
    is_outermost: Bools
    origins: Ints

    @property
    def outermost(self) -> Spans:
        return self.spans.take(self.is_outermost) if len(self.analyses) > 1 else self.spans

    def mentions(self, tokens: Columns) -> list[list[Mention]]:
        """For each text that `tokens` are of."""
        assert self.scores is not None
        (firsts, ends, labels), names = self.spans, self.analyses[0].model.tagset.labels
        columns = (
            tokens.starts[firsts],
            tokens.starts[ends - 1] + tokens.lengths[ends - 1],
            np.array(names, dtype=object)[labels],
            self.scores.round(SCORE_DIGITS),
        )
        unlinked = (repeat(Mention._field_defaults[name]) for name in Mention._fields[4:])
        rows = zip(*(each.tolist() for each in columns), *unlinked, strict=False)
        found = list(map(tuple.__new__, repeat(Mention), rows))  # with no Python call for each
        return [found[a:b] for a, b in pairwise(firsts.searchsorted(tokens.doc_starts).tolist())]


def flat(analysis: Analysis, threshold: float, scored: bool) -> Found:
    spans, scores = analysis.by_token(analysis.spans), None
    origins = np.zeros((len(spans.starts), 2), dtype=int)
    origins[:, 1] = np.arange(len(origins))
    if threshold or scored:
        scores = analysis.confidence()
        if not (sure := scores >= threshold).all():
            spans, scores, origins = spans.take(sure), scores[sure], origins[sure]
    return Found([analysis], spans, scores, np.ones(len(origins), dtype=bool), origins)


def nested(analyses: Sequence[Analysis], threshold: float) -> Found:
    """The first is of outermost entities, the second of innermost ones, the rest of those between.

    The surest come first, and one that would cross them, or give one a second type, is left out.
    """
    labels = analyses[0].model.tagset.labels
    candidates = [
        (-score, level, number, start, end, labels.index(analysis.model.tagset.labels[label]))
        for level, analysis in enumerate(analyses)
        for columns in [(*analysis.by_token(analysis.spans), analysis.confidence())]
        for number, (start, end, label, score) in enumerate(
            zip(*(column.tolist() for column in columns), strict=True)
        )
        if score >= threshold
    ]
    kept = []
    covering: dict[int, list[tuple[int, int]]] = {}  # by token
    for each in sorted(candidates, key=lambda each: (each[1] > 1, each)):
        level, _, start, end = each[1:5]
        near = {other for token in range(start, end) for other in covering.get(token, ())}
        around = {(a, b) for a, b in near if a <= start and end <= b}
        inside = {(a, b) for a, b in near if start <= a and b <= end}
        # The levels between have learned only from such places.
        if near == around ^ inside and (level < 2 or (around and inside)):
            kept.append(each)
            for token in range(start, end):
                covering.setdefault(token, []).append((start, end))
    table = np.array(sorted(kept, key=lambda each: (each[3], -each[4]))).reshape(-1, 6)
    spans = Spans(*table[:, 3:].T.astype(int))
    is_outermost = spans.starts >= np.maximum.accumulate(np.append(0, spans.ends))[:-1]
    return Found(analyses, spans, -table[:, 0], is_outermost, table[:, 1:3].astype(int))
