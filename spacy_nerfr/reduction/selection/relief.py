"""ReliefF over a template's binary features."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np

from spacy_nerfr.features.training_text import Observations
from spacy_nerfr.features.vocabulary import EMPTY
from spacy_nerfr.reduction.neighbours import count_pairs
from spacy_nerfr.reduction.settings import ReliefSettings
from spacy_nerfr.support.arrays import Bools, Floats, Ints
from spacy_nerfr.support.kernels import kernel, run_long

from .terms import Metric, Terms

# One search for neighbours serves the lists of all a template's offsets.
_weights: WeakKeyDictionary[Observations, dict[tuple["Relief", bool], Floats]] = WeakKeyDictionary()


class Relief(ReliefSettings, Metric):
    def __call__(self, terms: Terms) -> Floats:
        observations, specific = terms.observations, terms.offset is not None
        known = _weights.setdefault(observations, {})
        if (self, specific) not in known:
            lists = (
                [Terms(observations, at) for at in observations.offsets] if specific else [terms]
            )
            known[self, specific] = self._weigh(lists).reshape(len(lists), -1)
        row = 0 if terms.offset is None else observations.offsets.index(terms.offset)
        weights = known[self, specific][row]
        return np.pad(weights, (0, len(terms) - len(weights)))

    def _weigh(self, lists: list[Terms]) -> Floats:
        n_values, classes = len(lists[0]), lists[0].classes
        features = np.vstack(
            [
                np.where(t.present == EMPTY, -1, t.present + i * n_values)
                for i, t in enumerate(lists)
            ]
        ).T
        # Shuffled within each class, since the first of equally near instances are taken.
        random = np.random.default_rng(self.seed)
        order = random.permutation(len(classes))
        order = order[np.argsort(classes[order], kind="stable")]
        features = features[order]
        instances, places = np.nonzero(features >= 0)
        shape = len(lists) * n_values, len(classes)
        holders = count_pairs(features[instances, places], instances, shape)
        samples = random.choice(len(classes), min(self.samples, len(classes)), replace=False)
        class_starts, weights = np.append(0, np.cumsum(lists[0].class_sizes)), np.zeros(shape[0])
        run_long(
            _add_differences, np.ascontiguousarray(features), holders.indptr, holders.indices,
            (features >= 0).sum(axis=1, dtype=np.int8), class_starts,
            samples, min(self.neighbours, len(classes)), weights,
        )  # fmt: skip
        return weights / len(samples)


@kernel
def _add_differences(
    features: Ints,
    holder_starts: Ints,
    holders: Ints,
    sizes: Ints,
    class_starts: Ints,
    samples: Ints,
    k: int,
    weights: Floats,
    stop: Bools,
) -> Iterator[int]:
    """features: (instances, places), by class, -1 for none. sizes: how many each instance has.

    holders: by feature, the instances that have it. Adds to weights: (features,).
    """
    distances = sizes.copy()  # less the sample's own size, which all of them share
    nearest = np.empty(k, dtype=np.int64)
    for sample in samples:
        _shift(features[sample], holder_starts, holders, distances, -2)
        own = np.searchsorted(class_starts, sample, side="right") - 1
        n_others = len(sizes) - (class_starts[own + 1] - class_starts[own])
        for c in range(len(class_starts) - 1):
            begin, end = class_starts[c], class_starts[c + 1]
            found = _nearest(distances, begin, end, sample, nearest)
            for other in nearest[:found]:
                weight = (-1.0 if c == own else (end - begin) / n_others) / found
                _add_unshared(features[sample], features[other], weight, weights)
                _add_unshared(features[other], features[sample], weight, weights)
        _shift(features[sample], holder_starts, holders, distances, 2)
        yield sample
        if stop[0]:
            return


@kernel
def _shift(features: Ints, holder_starts: Ints, holders: Ints, distances: Ints, step: int) -> None:
    for feature in features:
        if feature >= 0:
            for at in range(holder_starts[feature], holder_starts[feature + 1]):
                distances[holders[at]] += step


@kernel
def _nearest(distances: Ints, begin: int, end: int, sample: int, nearest: Ints) -> int:
    """Fills `nearest` from the instances `begin:end` but the sample. Returns how many it found."""
    found, limit = 0, 127
    for block in range(begin, end, 512):
        part = distances[block : min(block + 512, end)]
        least = np.int8(127)
        for i in range(len(part)):  # in vector instructions, to pass over most blocks
            least = min(least, part[i])
        for i in range(len(part) if least < limit else 0):
            if part[i] < limit and block + i != sample:
                found = min(found + 1, len(nearest))
                at = found - 1
                while at and distances[nearest[at - 1]] > part[i]:
                    nearest[at] = nearest[at - 1]
                    at -= 1
                nearest[at] = block + i
                if found == len(nearest):
                    limit = distances[nearest[found - 1]]
    return found


@kernel
def _add_unshared(ours: Ints, theirs: Ints, weight: float, weights: Floats) -> None:
    for feature in ours:
        shared = feature < 0
        for other in theirs:
            shared |= other == feature
        if not shared:
            weights[feature] += weight
