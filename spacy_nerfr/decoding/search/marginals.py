"""Exact probabilities under a linear chain, in double precision."""

from typing import NamedTuple, Self

import numpy as np

from spacy_nerfr.features.text.gold import Spans
from spacy_nerfr.support.arrays import Bools, Floats, Ints
from spacy_nerfr.support.kernels import kernel

from .viterbi import member_lists

# A score this far below its position's best counts as that: no product may underflow to zero.
_LOWEST = -100.0
_FORBIDDEN = -1e20  # and one below this was forbidden


class Paths(NamedTuple):
    """Sums over the paths through a sentence. Only one sentence's sums are in memory at a time.

    steps             (tags + 2, tags)  as `Chain.steps`, exponentiated
    sources, targets  (tags, tags + 1)  for each tag, those that may come before it, and after it
    masks             (rules, width)    what each rule adds to the scores
    factor            multiplies all scores
    """

    steps: Floats
    sources: Ints
    targets: Ints
    masks: Floats
    factor: float

    @classmethod
    def of(cls, steps: Floats, masks: Floats, temperature: float = 1.0) -> Self:
        """steps: (tags + 2, tags), with what is forbidden in."""
        relative = (steps.astype(np.float64) - steps.max()) / temperature
        steps = np.exp(np.maximum(relative, _LOWEST)) * (relative > _FORBIDDEN)
        legal = steps[:-2] > 0
        return cls(steps, member_lists(legal.T), member_lists(legal), masks, 1 / temperature)

    def sums(
        self,
        scores: Floats,
        rules: Ints,
        starts: Ints,
        tags: Ints,
        runs: Spans,
        may_follow: Bools,
        with_marginals: bool,
    ) -> tuple[Floats, Floats]:
        """The probability of each tag at each position, if wanted, and that of each run.

        A run lies in one sentence, and the runs are in order. Its probability is that of `tags`
        all along it, and of a next tag that `may_follow` (tags,).
        """
        marginals = np.empty((len(scores) * with_marginals, len(self.sources)))
        chances = np.empty(len(runs.starts))
        bounds = np.column_stack([runs.starts, runs.ends]).astype(np.int64)
        work = np.empty((3, np.diff(starts).max(initial=0), len(self.sources)))
        _sum(*self, scores, rules, starts, tags, bounds, may_follow, *work, marginals, chances)
        return marginals, chances.clip(0.0, 1.0)


@kernel
def _sum(
    steps: Floats,
    sources: Ints,
    targets: Ints,
    masks: Floats,
    factor: float,
    scores: Floats,
    rules: Ints,
    starts: Ints,
    tags: Ints,
    runs: Ints,
    may_follow: Bools,
    potentials: Floats,
    forward: Floats,
    backward: Floats,
    marginals: Floats,
    chances: Floats,
) -> None:
    """The three before `marginals` are work space: (the longest sentence, tags)."""
    run, n_tags = 0, len(sources)
    for sentence in range(len(starts) - 1):
        first, length = starts[sentence], starts[sentence + 1] - starts[sentence]
        if len(marginals):
            earliest = 0
        elif run < len(runs) and runs[run, 0] < first + length:
            earliest = runs[run, 1] - 1 - first
        else:
            continue
        _exponentiate(scores, rules, masks, factor, first, length, potentials)
        _sum_paths(steps, sources, targets, length, earliest, potentials, forward, backward)
        for i in range(length if len(marginals) else 0):
            for tag in range(n_tags):
                marginals[first + i, tag] = forward[i, tag] * backward[i, tag]
        while run < len(runs) and runs[run, 0] < first + length:
            start, end = runs[run, 0] - first, runs[run, 1] - first
            tag = tags[first + start]
            chance = forward[start, tag]
            for i in range(start + 1, end):
                chance *= steps[tag, tags[first + i]] * potentials[i, tags[first + i]]
                tag = tags[first + i]
            onward = backward[end - 1, tag] if end == length else 0.0
            for after in range(n_tags if end < length else 0):
                if may_follow[after]:
                    onward += steps[tag, after] * potentials[end, after] * backward[end, after]
            chances[run] = chance * onward
            run += 1


@kernel
def _exponentiate(
    scores: Floats,
    rules: Ints,
    masks: Floats,
    factor: float,
    first: int,
    length: int,
    potentials: Floats,
) -> None:
    """Fills the first rows of potentials, each relative to its position's best."""
    n_tags = potentials.shape[1]
    for i in range(length):
        at, top = np.uint64(first + i), -np.inf
        rule = np.uint32(rules[at])
        for tag in range(n_tags):
            potentials[i, tag] = scores[at, tag] + masks[rule, tag]
            top = max(top, potentials[i, tag])
        for tag in range(n_tags):
            potentials[i, tag] = (potentials[i, tag] - top) * factor
    # The compiler turns this loop into vectors, which it cannot do with a call to `exp`.
    # It takes the series of e ** (x / 256) to the 256th power: the relative error is under 1e-9.
    flat = potentials.reshape(-1)
    for i in range(length * n_tags):
        x, power = max(flat[i], _LOWEST) * (1 / 256), 1.0
        for term in (1 / 10, 1 / 9, 1 / 8, 1 / 7, 1 / 6, 1 / 5, 1 / 4, 1 / 3, 1 / 2, 1.0):
            power = 1 + power * (x * term)
        for _ in range(8):
            power *= power
        flat[i] = power if flat[i] > _FORBIDDEN else 0.0


@kernel
def _sum_paths(
    steps: Floats,
    sources: Ints,
    targets: Ints,
    length: int,
    earliest: int,
    potentials: Floats,
    forward: Floats,
    backward: Floats,
) -> None:
    """Scales the sums so that their product is a tag's probability, and `potentials` with them.

    `backward` is filled only from the `earliest` position on.
    """
    n_tags, last = len(sources), np.uint64(length - 1)
    onward = np.empty(n_tags)
    for i in range(last + np.uint64(1)):
        total, previous = 0.0, i - np.uint64(1)
        for tag in range(n_tags):
            arriving = steps[n_tags, tag] if i == 0 else 0.0
            for k in range(1, sources[tag, 0] + 1 if i else 0):
                arriving += forward[previous, sources[tag, k]] * steps[sources[tag, k], tag]
            if i == last:
                arriving *= steps[n_tags + 1, tag] > 0
            forward[i, tag] = arriving * potentials[i, tag]
            total += forward[i, tag]
        for tag in range(n_tags):
            forward[i, tag] *= 1 / total
            potentials[i, tag] *= 1 / total
    for tag in range(n_tags):
        backward[last, tag] = steps[n_tags + 1, tag] > 0
    for back in range(last - np.uint64(earliest)):
        after = last - back
        here = after - np.uint64(1)
        for tag in range(n_tags):
            onward[tag] = potentials[after, tag] * backward[after, tag]
        for tag in range(n_tags):
            # What cannot be reached stays zero, or its sum could grow without bound.
            leaving = 0.0
            for k in range(1, targets[tag, 0] + 1 if forward[here, tag] > 1e-200 else 0):
                leaving += steps[tag, targets[tag, k]] * onward[targets[tag, k]]
            backward[here, tag] = leaving
