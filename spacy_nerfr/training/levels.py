"""Makes flat training data for each level of nested entities."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from spacy.attrs import IDX
from spacy.tokens import Doc

from spacy_nerfr.corpus.offsets import annotated_spans
from spacy_nerfr.corpus.passage import Entity, entities_of, set_entities
from spacy_nerfr.support.progress import logger, warn

from .corpora import Corpus

_OUTERMOST, _INNERMOST = 0, -1
_MOST_LEVELS = 8


class Levels:
    """The corpora and the dev Docs, for one level after another.

    First come the outermost entities, and then the innermost. One that stands alone is both, so
    both levels learn from all the names. The few that lie between are learned from the Docs that
    have them, a level for each depth.
    """

    def __init__(self, corpora: Sequence[Corpus], dev: Sequence[Doc]):
        self._corpora = [*corpora, Corpus(dev)]
        self._levels = [list(map(levels_of, each.docs)) for each in self._corpora]
        every = (levels for corpus in self._levels[:-1] for levels in corpus)
        self.labels = sorted({span[2] for levels in every for k in levels for span in levels[k]})

    def __iter__(self) -> Iterator[tuple[list[Corpus], Sequence[Doc]]]:
        own = [levels for corpus in self._levels[:-1] for levels in corpus]
        wanted = [_OUTERMOST, _INNERMOST, *range(1, min(max(map(max, own)) + 1, _MOST_LEVELS))]
        if all(levels[_OUTERMOST] == levels[_INNERMOST] for levels in own):
            warn("No entity of the training data is inside another, so the model is flat.")
            wanted = [_OUTERMOST]
        for number, level in enumerate(wanted, start=1):
            logger.info("Level %d of %d of the nested entities.", number, len(wanted))
            *corpora, dev = (
                replace(corpus, docs=_at_level(corpus.docs, levels, level))
                for corpus, levels in zip(self._corpora, self._levels, strict=True)
            )
            yield [each for each in corpora if each.docs], dev.docs


def _at_level(docs: Sequence[Doc], levels: list[dict[int, list[Entity]]], level: int) -> list[Doc]:
    return [_with(doc, own[level]) for doc, own in zip(docs, levels, strict=True) if level in own]


def levels_of(doc: Doc) -> dict[int, list[Entity]]:
    """By token. Of spans that cross, or have the same edges, the longer or the first counts."""
    starts = doc.to_array(IDX).astype(int)
    spans = {
        (int(starts.searchsorted(a, side="right")) - 1, int(starts.searchsorted(b)), label)
        for a, b, label in annotated_spans(doc)
    }
    own = set(entities_of(doc))
    levels: dict[int, list[Entity]] = {_OUTERMOST: [], _INNERMOST: []}
    around: list[Entity] = []
    depths: dict[Entity, int] = {}
    parents = set()
    for span in sorted(spans, key=lambda span: (span[0], -span[1], span not in own, span[2])):
        around = [other for other in around if other[1] > span[0]]
        if not around or (span[1] <= around[-1][1] and span[:2] != around[-1][:2]):
            depths[span] = len(around)
            parents.update(around)
            around.append(span)
    for span, depth in depths.items():
        if span not in parents:
            levels[_INNERMOST].append(span)
        if span in parents or not depth:
            levels.setdefault(depth, []).append(span)
    return levels


def _with(doc: Doc, entities: list[Entity]) -> Doc:
    return doc if entities == entities_of(doc) else set_entities(doc.copy(), entities)
