"""Which values stand next to which, in the training text and any raw text."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spacy_nerfr.features.training_text import Observations
from spacy_nerfr.features.vocabulary import AT_EDGE, FIRST_VALUE
from spacy_nerfr.support.arrays import Ints

from .raw_text import ReadsRawText


@dataclass(frozen=True, eq=False)
class Neighbours:
    """counts: (values,). pairs: CSR (values, values), how often the column follows the row."""

    counts: Ints
    pairs: Any

    @classmethod
    def count(cls, observations: Observations, raw_text: ReadsRawText) -> "Neighbours":
        step = observations.vocabulary.parts[-1][1] + 1  # neighbouring n-grams do not overlap
        counts, pairs = np.zeros(0, dtype=np.int64), count_pairs([], [], (0, 0))
        for column in raw_text.columns(observations):
            size = len(observations.vocabulary)
            counts = np.pad(counts, (0, size - len(counts))) + np.bincount(column, minlength=size)
            pairs.resize(size, size)
            pairs += count_pairs(column[:-step], column[step:], (size, size))
        counts[:FIRST_VALUE] = 0
        return cls(counts, pairs)

    def frequent(self, min_count: int) -> Ints:
        """The values seen that often: most frequent first, and then in order of arrival."""
        values = np.flatnonzero(self.counts >= min_count)
        return values[np.argsort(-self.counts[values], kind="stable")]

    def vectors(self, values: Ints, contexts: int) -> Any:
        """CSR, a row for each of `values`: how often each context precedes it, then follows it.

        The contexts are the sentence edge and that many of the most frequent values.
        """
        from scipy import sparse

        columns = np.append(AT_EDGE, self.frequent(1)[:contexts])
        sides = [self.pairs[columns].T.tocsr()[values], self.pairs[values][:, columns]]
        return sparse.hstack(sides, format="csr", dtype=np.float64)


def count_pairs(rows: Any, columns: Any, shape: tuple[int, int]) -> Any:
    """CSR: how often each (row, column) occurs."""
    from scipy import sparse

    # scikit-learn takes only 32-bit indices.
    indices = np.asarray(rows, dtype=np.int32), np.asarray(columns, dtype=np.int32)
    return sparse.csr_array((np.ones(len(rows), dtype=np.int64), indices), shape=shape)
