"""Our CRF trainer: AdaGrad on shuffled sentences, with feature dropout and a margin."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..decoding.chain import ChainModel
from ..decoding.constraints import ONLY, PEELED, rule_masks
from ..decoding.tagset import TagSet
from ..features.gold import UNKNOWN
from ..progress import logger
from ..simd import aligned_zeros
from .crf_kernels import N_LAYERS, train_epoch
from .training_set import TrainingSet


@dataclass(frozen=True)
class CRF:
    """`registered.crf` explains the settings."""

    epochs: int
    rate: float
    dropout: float
    margin: float
    seed: int
    damping: float = 0.01
    negligible: float = 0.01
    cost: float = 0.0
    average: int = 1

    def __call__(self, data: TrainingSet) -> ChainModel:
        tagset = data.tagset
        weights, squares = (aligned_zeros(data.n_features, tagset.width) for _ in range(2))
        history, history_squares = (
            aligned_zeros(1, len(tagset) + 1, tagset.width) for _ in range(2)
        )
        costs, open_rules, gold_rules = margin_rules(data, self.margin, self.cost)
        legal = legal_steps(tagset)
        work = aligned_zeros(N_LAYERS, int(np.diff(data.starts).max()), tagset.width)
        losses = np.zeros(data.n_sentences)
        random = np.random.default_rng(self.seed)
        mean = None
        for epoch in range(1, self.epochs + 1):
            train_epoch(
                data.features, data.tags, data.starts, random.permutation(data.n_sentences),
                open_rules, gold_rules, costs, legal,
                weights, squares, history[0], history_squares[0], work,
                self.rate, self.damping, self.dropout, self.negligible,
                random.integers(1 << 63, dtype=np.uint64), losses,
            )  # fmt: skip
            logger.info("Epoch %d of %d: loss %.1f", epoch, self.epochs, losses.sum())
            if epoch > self.epochs - self.average:
                mean = (
                    (weights.copy(), history.copy())
                    if mean is None
                    else (np.add(mean[0], weights, out=mean[0]), mean[1] + history)
                )
        weights[:] = mean[0] / self.average
        history[:] = mean[1] / self.average
        return ChainModel(tagset, weights, history)


def legal_steps(tagset: TagSet) -> Floats:
    legal = aligned_zeros(len(tagset) + 2, tagset.width)
    legal[:, : len(tagset)] = np.vstack([tagset.follows, tagset.closes])
    return legal


def margin_rules(data: TrainingSet, margin: float, cost: float) -> tuple[Floats, Ints, Ints]:
    masks = rule_masks(data.tagset)
    n = len(data.tagset)
    wrong = np.zeros((n, masks.shape[1]), np.float32)
    wrong[:, :n] = cost * (1 - np.eye(n))
    wrong[1:, 0] += margin
    costs = np.vstack([masks, masks[0] + wrong, masks[PEELED] + wrong])
    known = data.tags != UNKNOWN
    open_rules = np.where(known, len(masks) + data.rules * n + data.tags, data.rules)
    gold_rules = np.where(known, ONLY + data.tags, data.rules)
    return costs, open_rules.astype(np.int32), gold_rules.astype(np.int32)
