"""Exact probabilities under a linear chain, in double precision."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..kernels import kernel

# A score this far below its position's best counts as that: no product may underflow to zero.
_LOWEST = -100.0


class Lattice(NamedTuple):
    """Forward and backward sums, scaled so that their product is a tag's probability.

    forward, backward, potentials  (positions, tags)
    scales                         (positions,)  what each row of `forward` was divided by
    steps                          (tags + 2, tags)  as `Chain.steps`, exponentiated
    """

    forward: Floats
    backward: Floats
    potentials: Floats
    scales: Floats
    steps: Floats

    @classmethod
    def of(cls, scores: Floats, steps: Floats, starts: Ints) -> "Lattice":
        """scores: (positions, tags), and steps: (tags + 2, tags), with what is forbidden in."""
        potentials = _exponentials(scores, scores.max(axis=1, keepdims=True))
        steps = _exponentials(steps, steps.max())
        forward, backward = np.zeros_like(potentials), np.zeros_like(potentials)
        scales = np.empty(len(scores))
        _sum_paths(potentials, steps, starts, forward, backward, scales)
        return cls(forward, backward, potentials, scales, steps)

    def marginals(self) -> Floats:
        """(positions, tags): the probability of each tag at each position."""
        return self.forward * self.backward

    def probability(self, tags: Ints, firsts: Ints, ends: Ints) -> Floats:
        """The probability that `tags` is right from each first position up to each end."""
        positions = np.arange(len(tags))
        factors = self.potentials[positions, tags] / self.scales
        factors[1:] *= self.steps[tags[:-1], tags[1:]]
        # Summing logarithms within each run only, so that nothing outside it can disturb it.
        with np.errstate(divide="ignore"):
            logs = np.append(np.log(factors), 0.0)
            inner = np.add.reduceat(logs, np.column_stack([firsts + 1, ends]).ravel())[::2]
            inner[ends - firsts == 1] = 0.0
            inner += np.log(self.forward[firsts, tags[firsts]])
            return np.exp(inner + np.log(self.backward[ends - 1, tags[ends - 1]]))


def _exponentials(scores: Floats, top: Floats) -> Floats:
    relative = np.subtract(scores, top, dtype=np.float64)
    return np.exp(np.maximum(relative, _LOWEST)) * (relative > -1e20)


@kernel
def _sum_paths(
    potentials: Floats,
    steps: Floats,
    starts: Ints,
    forward: Floats,
    backward: Floats,
    scales: Floats,
) -> None:
    n_tags = potentials.shape[1]
    for sentence in range(len(starts) - 1):
        first, last = starts[sentence], starts[sentence + 1] - 1
        for i in range(first, last + 1):
            total = 0.0
            for tag in range(n_tags):
                arriving = steps[n_tags, tag] if i == first else 0.0
                for before in range(n_tags if i > first else 0):
                    arriving += forward[i - 1, before] * steps[before, tag]
                if i == last:
                    arriving *= steps[n_tags + 1, tag] > 0
                forward[i, tag] = arriving * potentials[i, tag]
                total += forward[i, tag]
            scales[i] = total
            for tag in range(n_tags):
                forward[i, tag] /= total
        for tag in range(n_tags):
            backward[last, tag] = steps[n_tags + 1, tag] > 0
        for i in range(last - 1, first - 1, -1):
            for tag in range(n_tags):
                # What cannot be reached stays zero, or its sum could grow without bound.
                leaving = 0.0
                for after in range(n_tags if forward[i, tag] > 1e-200 else 0):
                    leaving += steps[tag, after] * potentials[i + 1, after] * backward[i + 1, after]
                backward[i, tag] = leaving / scales[i + 1]
