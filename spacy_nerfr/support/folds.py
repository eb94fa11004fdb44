"""Deals items into folds. Neighbours often share their names, so they are dealt in runs."""

import hashlib
from collections.abc import Iterable

import numpy as np

from .arrays import Bools, Ints

# Names recur within a document, so whole documents give the fairer score. With fewer than
# this, a tenth of them is too few and too uneven, and sentences are held out.
ENOUGH_DOCS = 50
_DEALT_ALONE, _RUN = 1000, 20


def stable_folds(texts: Iterable[bytes], count: int) -> Ints:
    """(items,): the fold of each, which stays as more arrive. Identical items get the same.

    It depends on the item's text alone. But after the first thousand, which is more than anyone
    labels in a sitting, an item follows the first of its run: they are often one story's lines.
    """
    known: dict[bytes, int] = {}
    folds, fold = [], 0
    for place, text in enumerate(texts):
        if place < _DEALT_ALONE or place % _RUN == 0:
            fold = int.from_bytes(hashlib.blake2b(text, digest_size=4).digest()) % count
        folds.append(known.setdefault(text, fold))
    return np.array(folds, dtype=np.int64)


def runs(sizes: Ints, fewest: int, longest: int) -> Ints:
    """(items,): the number of each item's run. A run holds up to `longest` of `sizes`."""
    run = min(max(int(sizes.sum()) // fewest, 1), longest)
    return np.unique((np.cumsum(sizes) - sizes) // run, return_inverse=True)[1]


def deal(sizes: Ints, folds: int, longest: int) -> Ints:
    """(items,): the fold of each. Every fold gets ten runs or more, from all over the data."""
    return runs(sizes, 10 * folds, longest) % folds


def held_out_tenth(count: int) -> Bools:
    """Marks a tenth of `count` items; none if there are under ten."""
    return np.asarray(deal(np.ones(count, dtype=np.int64), 10, 20) == 9)
