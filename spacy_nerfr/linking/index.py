"""Finds the keys that are most like a given one, by the TF-IDF cosine of character trigrams."""

import numpy as np

from spacy_nerfr.features.text.strings import Strings
from spacy_nerfr.support.arrays import Bools, Floats, Ints
from spacy_nerfr.support.kernels import kernel

_BITS = 20  # trigrams are hashed to this many
_SPACE = 32
_READ_FOR_EACH = 330  # keys that a search reads, for each that it gives


class TrigramIndex:
    """Each word's trigrams count once, with a space on each side, so word order plays no part."""

    def __init__(self, keys: Strings) -> None:
        self.keys = keys
        self._firsts, self._holders, self._weights, self._norms = _invert(*_arrays(keys))

    def promising(self, queries: Strings, allowed: Bools, count: int) -> tuple[Ints, Ints]:
        """Up to `count` of the `allowed` keys for each query, as pairs of their numbers.

        It reads only the keys that have the query's rarest trigrams, so it may miss a near one.
        """
        tables = self._firsts, self._holders, self._weights, self._norms
        found = _promising(*_arrays(queries), *tables, allowed, count, _READ_FOR_EACH * count)
        return np.nonzero(found >= 0)[0], found[found >= 0]

    def shares(self, queries: Strings, asked: Ints, keys: Ints) -> Floats:
        """(pairs, 2): how much of the query's weight, and of the key's, the two have in common.

        Their geometric mean is the cosine.
        """
        pairs = queries.take(asked), self.keys.take(keys)
        common, total = _in_common(*_arrays(pairs[0]), *_arrays(pairs[1]), self._weights)
        return np.column_stack([common / total, common / self._norms[keys] ** 2])


def _arrays(strings: Strings) -> tuple[Ints, Ints, Ints]:
    return strings.codes, strings.starts, strings.ends


@kernel
def _trigram(codes: Ints, at: int, start: int, end: int) -> np.int64:
    """That around `at`, within the string from `start` to `end`."""
    before = np.uint64(codes[at - 1] if at > start else _SPACE)
    after = np.uint64(codes[at + 1] if at + 1 < end else _SPACE)
    packed = before << np.uint64(42) | np.uint64(codes[at]) << np.uint64(21) | after
    return np.int64(packed * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _BITS))


@kernel
def _invert(codes: Ints, starts: Ints, ends: Ints) -> tuple[Ints, Ints, Floats, Floats]:
    """The keys with trigram `t` are `holders[firsts[t]:firsts[t + 1]]`. A weight is IDF squared."""
    firsts = np.zeros((1 << _BITS) + 2, dtype=np.int32)
    last_holder = np.full(1 << _BITS, -1, dtype=np.int32)
    for key in range(len(starts)):
        for at in range(starts[key], ends[key]):
            if codes[at] != _SPACE:
                trigram = _trigram(codes, at, starts[key], ends[key])
                firsts[trigram + 2] += last_holder[trigram] != key
                last_holder[trigram] = key
    weights = np.empty(1 << _BITS, dtype=np.float32)
    unseen = (1 + np.log(1 + len(starts))) ** 2
    for trigram in range(1 << _BITS):
        count = firsts[trigram + 2]
        weights[trigram] = (1 + np.log((1 + len(starts)) / (1 + count))) ** 2 if count else unseen
        firsts[trigram + 2] += firsts[trigram + 1]
        last_holder[trigram] = -1
    holders = np.empty(firsts[-1], dtype=np.uint32)
    norms = np.empty(len(starts), dtype=np.float32)
    for key in range(len(starts)):
        total = 0.0
        for at in range(starts[key], ends[key]):
            trigram = _trigram(codes, at, starts[key], ends[key])
            if codes[at] != _SPACE and last_holder[trigram] != key:
                last_holder[trigram] = key
                holders[firsts[trigram + 1]] = key
                firsts[trigram + 1] += 1
                total += weights[trigram]
        norms[key] = np.sqrt(total)
    return firsts, holders, weights, norms


@kernel
def _offer(values: Floats, items: Ints, value: float, item: int) -> None:
    """Put an item in its place among the best so far, which are in falling order."""
    at = len(values) - 1
    while at and values[at - 1] < value:
        values[at], items[at] = values[at - 1], items[at - 1]
        at -= 1
    values[at], items[at] = value, item


@kernel
def _promising(
    codes: Ints,
    starts: Ints,
    ends: Ints,
    firsts: Ints,
    holders: Ints,
    weights: Floats,
    norms: Floats,
    allowed: Bools,
    count: int,
    most_read: int,
) -> Ints:
    """(queries, count): keys, or -1. They are ranked by the part of the cosine that was read."""
    found = np.full((len(starts), count), -1, dtype=np.int64)
    sums, touched = np.zeros(len(norms), dtype=np.float32), np.empty(len(norms) + 1, np.uint32)
    for query in range(len(starts)):
        start, end = starts[query], ends[query]
        rarities, size = np.zeros(end - start, dtype=np.float32), 0
        trigrams = np.empty(end - start, dtype=np.int64)
        for at in range(start, end):
            trigram = _trigram(codes, at, start, end)
            if codes[at] != _SPACE and trigram not in trigrams[:size]:
                size += 1
                _offer(rarities[:size], trigrams[:size], weights[trigram], trigram)
        n_touched, n_read = 0, 0
        for trigram in trigrams[:size]:
            weight = weights[trigram]
            n_read += firsts[trigram + 1] - firsts[trigram]
            if n_touched and n_read > most_read:
                break
            for key in holders[firsts[trigram] : firsts[trigram + 1]]:
                touched[n_touched] = key
                n_touched += sums[key] == 0
                sums[key] += weight
        best, least = np.zeros(count, dtype=np.float32), np.float32(0)
        for key in touched[:n_touched]:
            common, sums[key] = sums[key], 0
            # A norm is at least the root of that, so most need not be fetched.
            if common > least * least and allowed[key] and common > least * norms[key]:
                _offer(best, found[query], common / norms[key], key)
                least = best[-1]
    return found


@kernel
def _in_common(
    codes: Ints,
    starts: Ints,
    ends: Ints,
    other_codes: Ints,
    other_starts: Ints,
    other_ends: Ints,
    weights: Floats,
) -> Floats:
    """(2, pairs): the weight of the trigrams that both strings have, and of the first one's."""
    sums = np.zeros((2, len(starts)), dtype=np.float32)
    marks = np.zeros(1 << _BITS, dtype=np.bool_)
    for pair in range(len(starts)):
        start, end = starts[pair], ends[pair]
        for at in range(start, end):
            trigram = _trigram(codes, at, start, end)
            if codes[at] != _SPACE and not marks[trigram]:
                marks[trigram] = True
                sums[1, pair] += weights[trigram]
        for at in range(other_starts[pair], other_ends[pair]):
            trigram = _trigram(other_codes, at, other_starts[pair], other_ends[pair])
            if marks[trigram]:
                marks[trigram] = False
                sums[0, pair] += weights[trigram]
        for at in range(start, end):
            marks[_trigram(codes, at, start, end)] = False
    return sums
