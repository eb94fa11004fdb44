"""Multinomial logistic regression with an L1 penalty, by sparse proximal SAGA.

scikit-learn's SAGA replays every step that a weight has missed, which on a corpus takes minutes
an epoch. Here a weight moves only with the instances that hold its column, each of which carries
an equal share of its penalty and of its summed gradient. The optimum is the same, and on 10,000
Hindi tokens an epoch is over a hundred times as quick.
"""

import numpy as np

from spacy_nerfr.support.arrays import Floats, Ints
from spacy_nerfr.support.kernels import kernel
from spacy_nerfr.support.simd import (
    LANES,
    add,
    aligned_zeros,
    exp,
    lane_max,
    lane_sum,
    load,
    maximum,
    multiply,
    prefetch,
    splat,
    store,
    subtract,
)

from .instances import Instances

_STEPS_AT_ONCE = 10_000  # between two chances to interrupt


def fit_l1(
    instances: Instances,
    weights: Floats,
    l1: float,
    l2: float,
    epochs: int,
    tolerance: float,
    seed: int,
) -> bool:
    """Fills weights: (columns, width), zeros, with the bias in row 0. Says whether it converged."""
    columns, tags = instances.columns, instances.tags
    shares = (1 / np.maximum(instances.counts(), 1)).astype(np.float32)
    shares[0] = 1 / len(tags)
    absent = np.full(weights.shape[1], -1e30, dtype=np.float32)
    absent[tags] = 0
    gradients, summed = aligned_zeros(len(tags), weights.shape[1]), aligned_zeros(*weights.shape)
    step = 2 / (columns.shape[1] + 1)  # the inverse of the loss's greatest curvature
    random = np.random.default_rng(seed)
    for _ in range(epochs):
        before = weights.copy()
        order = random.integers(len(tags), size=len(tags))
        for part in np.array_split(order, len(order) // _STEPS_AT_ONCE + 1):
            _steps(columns, tags, part, shares, absent, weights, gradients, summed, step, l1, l2)
        if np.abs(weights - before).max() <= tolerance * np.abs(weights).max():
            return True
    return False


@kernel
def _steps(
    columns: Ints,
    tags: Ints,
    order: Ints,
    shares: Floats,
    absent: Floats,
    weights: Floats,
    gradients: Floats,
    summed: Floats,
    step: float,
    l1: float,
    l2: float,
) -> None:
    """gradients: (instances, width), each one's last. summed: (columns, width), their sums."""
    n_slots, width = columns.shape[1], weights.shape[1]
    work = np.empty(width, dtype=np.float32)
    for turn in range(len(order)):
        row, coming = order[turn], order[min(turn + 1, len(order) - 1)]
        prefetch(columns, order[min(turn + 3, len(order) - 1)] * n_slots)
        for slot in range(n_slots):
            prefetch(weights, columns[coming, slot] * width)
            prefetch(summed, columns[coming, slot] * width)
        top = splat(-np.inf)
        for lane in range(0, width, LANES):
            score = add(load(weights, lane), load(absent, lane))
            for slot in range(n_slots):
                if columns[row, slot]:
                    score = add(score, load(weights, columns[row, slot] * width + lane))
            store(work, lane, score)
            top = maximum(top, score)
        top, total = splat(lane_max(top)), splat(0)
        for lane in range(0, width, LANES):
            store(work, lane, exp(maximum(subtract(load(work, lane), top), splat(-30))))
            total = add(total, load(work, lane))
        whole = lane_sum(total)
        work[tags[row]] -= whole
        for lane in range(0, width, LANES):
            gradient = multiply(load(work, lane), splat(1 / whole))
            store(work, lane, subtract(gradient, load(gradients, row * width + lane)))
            store(gradients, row * width + lane, gradient)

        for slot in range(-1, n_slots):
            column = columns[row, slot] if slot >= 0 else 0
            if slot >= 0 and not column:
                continue
            penalised = step * shares[column] if column else 0.0
            limit, shrink = splat(penalised * l1), splat(1 / (1 + penalised * l2))
            for lane in range(0, width, LANES):
                at, change = column * width + lane, load(work, lane)
                direction = add(change, multiply(load(summed, at), splat(shares[column])))
                moved = subtract(load(weights, at), multiply(direction, splat(step)))
                above = maximum(subtract(moved, limit), splat(0))
                below = maximum(subtract(subtract(splat(0), moved), limit), splat(0))
                store(weights, at, multiply(subtract(above, below), shrink))
                store(summed, at, add(load(summed, at), change))
