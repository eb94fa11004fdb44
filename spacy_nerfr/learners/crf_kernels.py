"""One pass of stochastic training for the CRF, in float32 vectors."""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..kernels import kernel
from ..simd import (
    LANES,
    add,
    divide,
    exp,
    lane_max,
    lane_sum,
    load,
    maximum,
    multiply,
    prefetch,
    splat,
    sqrt,
    store,
    subtract,
    zero_below,
)

# Floors that keep every product a normal float: denormal ones are very slow on some processors.
_LOWEST_SCORE = -30.0
_TINY = 1e-15

# The layers of the work space, each (longest sentence, width).
SCORES, POTENTIALS, FORWARD, BACKWARD, GRADIENT, N_LAYERS = range(6)


@kernel
def sum_forward(
    work: Floats, length: int, first: int, rules: Ints, costs: Floats, steps: Floats
) -> float:
    """Fills POTENTIALS and FORWARD from SCORES, and returns the log of the sum over all paths.

    costs: (rules, width), added to the scores. steps: as `Chain.steps`, exponentiated.
    """
    n_tags, width = len(steps) - 2, work.shape[2]
    layer = work.shape[1] * width
    log_sum, product = 0.0, 1.0
    for i in range(length):
        row, cost = i * width, rules[first + i] * width
        top = splat(-np.inf)
        for lane in range(0, width, LANES):
            top = maximum(top, add(load(work, row + lane), load(costs, cost + lane)))
        highest = lane_max(top)
        total = splat(0)
        for lane in range(0, width, LANES):
            score = subtract(add(load(work, row + lane), load(costs, cost + lane)), splat(highest))
            potential = exp(maximum(score, splat(_LOWEST_SCORE)))
            if i == length - 1:
                potential = multiply(potential, load(steps, (n_tags + 1) * width + lane))
            store(work, POTENTIALS * layer + row + lane, potential)
            if i == 0:
                arriving = load(steps, n_tags * width + lane)
            else:
                # Two sums, so that each addition need not wait for the last.
                arriving = multiply(splat(work[FORWARD, i - 1, 0]), load(steps, lane))
                other = splat(0)
                for before in range(1, n_tags, 2):  # the number of tags is odd
                    at = before * width + lane
                    one, two = work[FORWARD, i - 1, before], work[FORWARD, i - 1, before + 1]
                    other = add(other, multiply(splat(one), load(steps, at)))
                    arriving = add(arriving, multiply(splat(two), load(steps, at + width)))
                arriving = add(arriving, other)
            arriving = multiply(arriving, potential)
            store(work, FORWARD * layer + row + lane, arriving)
            total = add(total, arriving)
        scale = lane_sum(total)
        inverse = splat(np.float32(1) / scale)
        for lane in range(0, width, LANES):
            at = FORWARD * layer + row + lane
            store(work, at, maximum(multiply(load(work, at), inverse), splat(_TINY)))
            at = POTENTIALS * layer + row + lane
            store(work, at, multiply(load(work, at), inverse))
        log_sum += highest
        product *= scale
        if not 1e-200 < product < 1e200:
            log_sum, product = log_sum + math.log(product), 1.0
    return log_sum + math.log(product)


@kernel
def add_expectations(
    work: Floats, length: int, sign: float, reverse_steps: Floats, pairs: Floats
) -> None:
    """After `sum_forward`: adds each tag's probability, times `sign`, to GRADIENT.

    Adds to pairs: (tags, width) what, times the step between two tags, is their expected count.
    reverse_steps: (tags, width), the transposed steps.
    """
    n_tags, width = len(reverse_steps), work.shape[2]
    layer = work.shape[1] * width
    for i in range(length - 1, -1, -1):
        row = i * width
        for lane in range(0, width, LANES):
            leaving = splat(1)
            if i < length - 1:
                leaving = multiply(splat(work[BACKWARD, i + 1, 0]), load(reverse_steps, lane))
                other = splat(0)
                for after in range(1, n_tags, 2):
                    at = after * width + lane
                    one, two = work[BACKWARD, i + 1, after], work[BACKWARD, i + 1, after + 1]
                    other = add(other, multiply(splat(one), load(reverse_steps, at)))
                    leaving = add(leaving, multiply(splat(two), load(reverse_steps, at + width)))
                leaving = add(leaving, other)
            marginal = multiply(leaving, load(work, FORWARD * layer + row + lane))
            at = GRADIENT * layer + row + lane
            store(work, at, add(load(work, at), multiply(marginal, splat(sign))))
            # BACKWARD holds the sum from here on, this position's potential included.
            onward = multiply(leaving, load(work, POTENTIALS * layer + row + lane))
            onward = maximum(onward, splat(_TINY))
            onward = subtract(splat(0), maximum(subtract(splat(0), onward), splat(-1 / _TINY)))
            store(work, BACKWARD * layer + row + lane, onward)
    for before in range(n_tags):
        for lane in range(0, width, LANES):
            total = splat(0)
            for i in range(1, length):
                onward = load(work, BACKWARD * layer + i * width + lane)
                total = add(total, multiply(splat(work[FORWARD, i - 1, before]), onward))
            at = before * width + lane
            store(pairs, at, add(load(pairs, at), multiply(total, splat(sign))))


@kernel
def exponentiate(transitions: Floats, legal: Floats, steps: Floats, reverse_steps: Floats) -> None:
    """Bring `steps` and `reverse_steps` up to date. legal: (tags + 2, width), 1 or 0."""
    n_tags, width = reverse_steps.shape
    for at in range(0, n_tags * width, LANES):
        step = exp(maximum(load(transitions, at), splat(_LOWEST_SCORE / 2)))
        store(steps, at, multiply(step, load(legal, at)))
    for before in range(n_tags):
        for after in range(n_tags):
            reverse_steps[after, before] = steps[before, after]


@kernel
def train_epoch(
    features: Ints,
    tags: Ints,
    starts: Ints,
    order: Ints,
    open_rules: Ints,
    gold_rules: Ints,
    costs: Floats,
    legal: Floats,
    weights: Floats,
    squares: Floats,
    transitions: Floats,
    transition_squares: Floats,
    work: Floats,
    rate: float,
    damping: float,
    dropout: float,
    negligible: float,
    seed: np.uint64,
    losses: Floats,
) -> None:
    """An AdaGrad step for each sentence in `order`, whose loss goes into losses: (sentences,).

    The loss is log Z under `open_rules`, less log Z under `gold_rules`; for a fully labelled
    sentence the latter is the score of `tags`. `squares` sums each weight's squared gradients.
    """
    n_slots, width = features.shape[1], weights.shape[1]
    n_tags, layer = len(legal) - 2, work.shape[1] * width
    steps = legal.copy()
    reverse_steps = np.zeros((n_tags, width), dtype=np.float32)
    pairs = np.zeros((n_tags, width), dtype=np.float32)
    counts = np.zeros((n_tags, width), dtype=np.float32)
    active = np.zeros((work.shape[1], n_slots), dtype=np.int32)
    exponentiate(transitions, legal, steps, reverse_steps)
    threshold = np.uint32(dropout * 2.0**32)
    boost, step_size, floor = splat(1 / (1 - dropout)), splat(rate), splat(damping)
    unapplied = 0

    for turn in range(len(order)):
        sentence = order[turn]
        first, length = (
            np.int64(starts[sentence]),
            np.int64(starts[sentence + 1] - starts[sentence]),
        )
        partial = False
        for i in range(length):
            partial |= tags[first + i] < 0
            seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            draw = np.uint32(seed >> np.uint64(32))
            for slot in range(n_slots):
                chance = np.uint32((draw ^ np.uint32(slot * 0x9E3779B9)) * np.uint32(0x85EBCA6B))
                chance = np.uint32((chance ^ (chance >> np.uint32(15))) * np.uint32(0xC2B2AE35))
                active[i, slot] = features[np.uint64(first + i), slot] * (chance >= threshold)
        for i in range(length):
            for lane in range(0, width, LANES):
                total = splat(0)
                for slot in range(n_slots):
                    if i + 2 < length:
                        prefetch(weights, active[i + 2, slot] * width + lane)
                    total = add(total, load(weights, active[i, slot] * width + lane))
                store(work, i * width + lane, multiply(total, boost))
                store(work, GRADIENT * layer + i * width + lane, splat(0))

        loss = 0.0
        if partial:
            loss -= sum_forward(work, length, first, gold_rules, costs, steps)
            add_expectations(work, length, -1.0, reverse_steps, pairs)
        else:
            for i in range(length):
                loss -= work[SCORES, i, tags[first + i]]
                if i:
                    loss -= transitions[tags[first + i - 1], tags[first + i]]
        loss += sum_forward(work, length, first, open_rules, costs, steps)
        losses[sentence] = loss
        if partial or loss > negligible:
            add_expectations(work, length, 1.0, reverse_steps, pairs)
            for i in range(0 if partial else length):
                work[GRADIENT, i, tags[first + i]] -= 1
                if i:
                    counts[tags[first + i - 1], tags[first + i]] += 1
            unapplied += length
            for i in range(length):
                for lane in range(0, width, LANES):
                    gradient = load(work, GRADIENT * layer + i * width + lane)
                    gradient = zero_below(gradient, splat(negligible))
                    square = multiply(gradient, gradient)
                    if lane_max(square) == 0:
                        continue
                    gradient = multiply(gradient, step_size)
                    for slot in range(n_slots):
                        at = active[i, slot] * width + lane
                        summed = add(load(squares, at), square)
                        store(squares, at, summed)
                        change = divide(gradient, sqrt(add(summed, floor)))
                        store(weights, at, subtract(load(weights, at), change))
                    # Undoing the step for absent features is cheaper than testing for them.
                    store(weights, lane, splat(0))

        # The transitions move in steps of several sentences: each costs tags squared.
        if unapplied >= 4 * n_tags or turn == len(order) - 1:
            unapplied = 0
            for at in range(0, n_tags * width, LANES):
                gradient = subtract(multiply(load(pairs, at), load(steps, at)), load(counts, at))
                summed = add(load(transition_squares, at), multiply(gradient, gradient))
                change = divide(multiply(gradient, step_size), sqrt(add(summed, floor)))
                store(transition_squares, at, summed)
                store(transitions, at, subtract(load(transitions, at), change))
                store(pairs, at, splat(0))
                store(counts, at, splat(0))
            exponentiate(transitions, legal, steps, reverse_steps)
