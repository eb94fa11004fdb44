"""The bootstrap: how much an F1, or a difference between two, owes to the choice of test text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spacy_nerfr.support.arrays import Ints
from spacy_nerfr.support.tally import f1

_SAMPLES = 2000
_AT_ONCE = 100


class Interval(NamedTuple):
    """An F1 or a difference in F1, and the range that holds 95% of its resampled values."""

    value: float
    low: float
    high: float


def resampled_f1(systems: Sequence[Ints]) -> np.ndarray:
    """(systems, 1 + samples): the F1 on the test set, and then on each resampling of its units.

    Each system is (units, 3): the entities right, found and expected. All see the same
    resamplings, which is what pairs them: any sum or difference of rows can go to `interval`.
    """
    n_units, random = len(systems[0]), np.random.RandomState(0)
    counts = np.hstack(systems).astype(np.float64)
    totals = [counts.sum(axis=0, keepdims=True)]
    for _ in range(_SAMPLES // _AT_ONCE):
        draws = random.randint(n_units, size=(_AT_ONCE, n_units))
        totals.append(np.array([np.bincount(row, minlength=n_units) for row in draws]) @ counts)
    return f1(np.vstack(totals).reshape(-1, len(systems), 3)).T


def interval(values: np.ndarray) -> Interval:
    """values: (1 + samples,)."""
    low, high = np.percentile(values[1:], [2.5, 97.5]).tolist()
    return Interval(float(values[0]), low, high)
