"""Vectors of the words around a value in labelled text, and their cross-fitting."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from spacy_nerfr.features.templates import Template
from spacy_nerfr.features.text.folds import N_FOLDS, deal_folds
from spacy_nerfr.features.training_text import Observations, TrainingText
from spacy_nerfr.features.vocabulary import FIRST_VALUE
from spacy_nerfr.support.arrays import Ints

from .neighbours import count_pairs

# Steps from a value, and the words that are looked for at any of them.
WordList = tuple[Sequence[int], Ints]


def lower_words(training: TrainingText) -> Ints:
    """(padded,): a number for each lower-case word, whatever attributes the templates read."""
    template = Template((("lower", 0),), (0,))
    if "lower" in training.attributes:
        return training.observe(template).column
    again = TrainingText(
        training.text.docs, [template], training.nlp, lower=training.spelling.lower
    )
    words = np.zeros_like(training.text.words)
    words[training.text.padded] = again.observe(template).at(0)
    return words


def most_frequent(words: Ints, limit: int) -> Ints:
    counts = np.bincount(words[words >= FIRST_VALUE])
    return np.argsort(-counts, kind="stable")[: min(limit, np.count_nonzero(counts))]


@dataclass(frozen=True, eq=False)
class Surroundings:
    """A value's vector holds the share of its occurrences that have each listed word nearby."""

    observations: Observations
    words: Ints  # (padded,)
    lists: Sequence[WordList]

    def vectors(self) -> tuple[Ints, Any]:
        """The values that occur, and their vectors as CSR."""
        counts, sums = self._totals
        values = np.flatnonzero(counts)
        return values, _shares(sums[values], counts[values])

    def held_out(self) -> Iterator[tuple[Ints, Ints, Any]]:
        """For each fold: its positions, its values that others have, and their vectors there."""
        text, (counts, sums) = self.observations.training.text, self._totals
        folds = deal_folds(text)
        # A value that starts in the padding reaches into the sentence after it.
        fold_at = folds.take(text.padded.searchsorted(np.arange(len(self.words))), mode="clip")
        for fold in range(N_FOLDS):
            own_counts, own_sums = self._count(fold_at == fold)
            values = np.flatnonzero((own_counts > 0) & (own_counts < counts))
            others = _shares(sums[values] - own_sums[values], (counts - own_counts)[values])
            yield np.flatnonzero(folds == fold), values, others

    @cached_property
    def _totals(self) -> tuple[Ints, Any]:
        return self._count(np.ones(len(self.words), dtype=bool))

    def _count(self, marked: np.ndarray) -> tuple[Ints, Any]:
        column, n_values = self.observations.column, len(self.observations.vocabulary)
        places = np.flatnonzero(marked & (column >= FIRST_VALUE))
        values, span = column[places], self.observations.vocabulary.parts[-1][1]
        rows, columns, width = [], [], 0
        for steps, listed in self.lists:
            numbers = np.full(self.words.max() + 1, -1, dtype=np.int32)
            numbers[listed] = width + np.arange(len(listed))
            width += len(listed)
            earlier: list[Ints] = []
            for step in steps:
                found = numbers[self.words.take(places + step + span * (step > 0), mode="clip")]
                new = np.logical_and.reduce([found >= 0, *(found != each for each in earlier)])
                earlier.append(found)
                rows.append(values[new])
                columns.append(found[new])
        shape = n_values, max(width, 1)
        sums = count_pairs(np.concatenate(rows), np.concatenate(columns), shape)
        return np.bincount(values, minlength=n_values), sums


def _shares(sums: Any, counts: Ints) -> Any:
    shares = sums.astype(np.float64)
    shares.data /= np.repeat(counts, np.diff(shares.indptr))
    return shares
