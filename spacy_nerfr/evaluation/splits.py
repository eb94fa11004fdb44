"""Parts of labelled data. They depend on the Docs alone, so every machine agrees on them."""

from collections.abc import Sequence

import numpy as np
from spacy.tokens import Doc

from spacy_nerfr.corpus.cutting import Unit, cut_out
from spacy_nerfr.corpus.offsets import found_sentences
from spacy_nerfr.support.arrays import Bools, Ints
from spacy_nerfr.support.folds import ENOUGH_DOCS, held_out_tenth, runs, stable_folds

_LONGEST_RUN = 400  # tokens


class Units:
    """What is dealt into parts or resampled: documents if there are enough, or else sentences."""

    def __init__(self, docs: Sequence[Doc]) -> None:
        self.docs = docs
        self.each = [
            Unit(number, *bounds)
            for number, doc in enumerate(docs)
            for bounds in ([(0, len(doc))] if len(docs) >= ENOUGH_DOCS else found_sentences(doc))
        ]
        self.sizes = np.array([unit.end - unit.start for unit in self.each], dtype=np.int64)

    def __len__(self) -> int:
        return len(self.each)

    def take(self, chosen: Bools) -> list[Doc]:
        """Sentences that were neighbours stay in one Doc."""
        return cut_out(self.docs, map(self.each.__getitem__, np.flatnonzero(chosen).tolist()))

    def folds(self, count: int) -> Ints:
        """(units,): the fold of each. Identical units get the same one."""
        words = [doc.to_array("ORTH") for doc in self.docs]
        return stable_folds((words[doc][a:b].tobytes() for doc, a, b in self.each), count)


def cut_folds(docs: Sequence[Doc], folds: int) -> list[tuple[list[Doc], list[Doc]]]:
    """For each fold that is not empty, the Docs to train on and those to score on."""
    units = Units(docs)
    dealt = units.folds(folds)
    return [(units.take(dealt != fold), units.take(dealt == fold)) for fold in np.unique(dealt)]


def hold_out(docs: Sequence[Doc]) -> tuple[list[Doc], list[Doc]]:
    """The Docs to train on, and a tenth to score on: none if there are under ten sentences."""
    units = Units(docs)
    held = held_out_tenth(len(units))
    return units.take(~held), units.take(held)


def first_tokens(docs: Sequence[Doc], size: int | None) -> list[Doc]:
    """Runs from all over the corpus, up to the unit that reaches `size` tokens.

    A smaller set is always part of a larger one.
    """
    if size is None:
        return list(docs)
    units = Units(docs)
    numbers = runs(units.sizes, 100, _LONGEST_RUN)
    order = np.random.RandomState(0).permutation(numbers[-1] + 1)[numbers].argsort(kind="stable")
    return units.take(order.argsort() <= np.cumsum(units.sizes[order]).searchsorted(size))
