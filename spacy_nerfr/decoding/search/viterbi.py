"""The best tag sequence of a linear chain."""

from typing import NamedTuple

import numpy as np

from spacy_nerfr.decoding.constraints import FORBIDDEN
from spacy_nerfr.decoding.tagset import TagSet
from spacy_nerfr.support.arrays import Floats, Ints
from spacy_nerfr.support.kernels import kernel
from spacy_nerfr.support.simd import (
    LANES,
    add,
    aligned_zeros,
    lane_max,
    load,
    maximum,
    splat,
    store,
    subtract,
)


class Chain(NamedTuple):
    """Transition scores, with the illegal ones FORBIDDEN, and lists of the legal ones.

    steps    (tags + 2, width)    from each tag; then from the start; then to the end
    senders  (vectors, tags + 1)  for each vector of tags: a count, then the tags that reach it
    sources  (tags, tags + 1)     the same for each single tag
    """

    steps: Floats
    senders: Ints
    sources: Ints

    @classmethod
    def of(cls, transitions: Floats, tagset: TagSet) -> "Chain":
        """transitions: (tags + 1, width), the last row being from the start."""
        n_tags = len(tagset)
        legal = np.zeros((n_tags + 2, tagset.width), dtype=bool)
        legal[:, :n_tags] = np.vstack([tagset.follows, tagset.closes])
        steps = aligned_zeros(*legal.shape)
        steps[:-1] = transitions
        steps[~legal] = FORBIDDEN
        return cls(steps, senders_of(legal[:n_tags]), member_lists(legal[:n_tags, :n_tags].T))


def senders_of(legal: np.ndarray) -> Ints:
    """legal: (tags, width). For each vector of columns, lists the rows with a step into it."""
    return member_lists(np.asarray(legal.reshape(len(legal), -1, LANES).any(axis=2)).T)


def member_lists(marked: np.ndarray) -> Ints:
    """For each row: how many of its columns are marked, and then which."""
    members = np.argsort(~marked, axis=1, kind="stable")
    return np.ascontiguousarray(np.column_stack([marked.sum(axis=1), members]), dtype=np.uint32)


def viterbi(scores: Floats, rules: Ints, starts: Ints, masks: Floats, chain: Chain) -> Ints:
    """scores: (positions, width). Returns the best tags that the rules and the chain allow."""
    tags = np.empty(len(scores), dtype=np.int32)
    longest = int(np.diff(starts).max(initial=0))
    best = np.empty((longest, scores.shape[1]), dtype=np.float32)
    _viterbi(scores, rules, starts, masks, *chain, best, tags)
    return tags


@kernel
def _viterbi(
    scores: Floats,
    rules: Ints,
    starts: Ints,
    masks: Floats,
    steps: Floats,
    senders: Ints,
    sources: Ints,
    best: Floats,
    tags: Ints,
) -> None:
    """Keeps no back pointers: finding the few on the best path again costs less."""
    n_tags, width = len(sources), scores.shape[1]
    for sentence in range(len(starts) - 1):
        first, length = starts[sentence], starts[sentence + 1] - starts[sentence]
        for i in range(length):
            for lane in range(0, width, LANES):
                if i == 0:
                    top = load(steps, n_tags * width + lane)
                else:
                    top = splat(FORBIDDEN)
                    vector = lane // LANES
                    for k in range(1, senders[vector, 0] + 1):
                        before = senders[vector, k]
                        step = load(steps, before * width + lane)
                        top = maximum(top, add(splat(best[i - 1, before]), step))
                allowed = load(masks, rules[first + i] * width + lane)
                own = add(load(scores, (first + i) * width + lane), allowed)
                store(best, i * width + lane, add(top, own))
            if i % 32 == 31:  # keep sums small, or a long sentence would lose float32's digits
                top = splat(FORBIDDEN)
                for lane in range(0, width, LANES):
                    top = maximum(top, load(best, i * width + lane))
                top = splat(lane_max(top))
                for lane in range(0, width, LANES):
                    store(best, i * width + lane, subtract(load(best, i * width + lane), top))

        tag, highest = 0, -np.inf
        for last in range(n_tags):
            score = best[length - 1, last] + steps[n_tags + 1, last]
            if score > highest:
                tag, highest = last, score
        tags[first + length - 1] = tag
        for i in range(length - 2, -1, -1):
            after, highest = tag, -np.inf
            for k in range(1, sources[after, 0] + 1):
                before = sources[after, k]
                score = best[i, before] + steps[before, after]
                if score > highest:
                    tag, highest = before, score
            tags[first + i] = tag
