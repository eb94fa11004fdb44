"""MaxEnt: multinomial logistic regression for each position, given the tags before it."""

import warnings
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..decoding.local import LocalModel
from ..errors import NerfrWarning
from ..progress import logger
from .instances import NEVER, Instances, split_weights, weights_by_test
from .maxent_l1 import fit_l1
from .training_set import TrainingSet


@dataclass(frozen=True)
class MaxEnt:
    """`registered.maxent` explains the settings."""

    l1: float
    l2: float
    previous: int
    min_count: int
    epochs: int
    tolerance: float
    beam: int
    seed: int

    def __call__(self, data: TrainingSet) -> LocalModel:
        instances, n_tags = Instances.of(data, self.previous, self.min_count), len(data.tagset)
        logger.info("Fitting MaxEnt to %s features.", f"{len(instances.tests) - 1:,}")
        table = weights_by_test(data, self.previous)
        # Moving what the rows of a layer share into the bias spares it the penalty.
        first_layer = table[data.n_features : data.n_features + n_tags + 1]
        old_bias = np.median(first_layer, axis=0)
        first_layer -= old_bias
        weights = table[instances.tests]
        weights[0] = np.where(old_bias > NEVER / 2, old_bias, 0)

        seen = np.unique(instances.tags)
        if len(seen) == 1:
            converged = True
        elif self.l1:
            settings = self.l1, self.l2, self.epochs, self.tolerance, self.seed
            converged = fit_l1(instances, weights, *settings)
        else:
            converged = self._fit_l2(instances, weights)
        if not converged:
            warnings.warn(
                f"MaxEnt did not converge in {self.epochs} epochs. The model works, but may gain "
                "from more `epochs` or a larger penalty.",
                NerfrWarning,
                stacklevel=1,
            )
        bias = np.where(np.isin(np.arange(n_tags), seen), weights[0, :n_tags], NEVER)
        table[instances.tests[1:, None], seen] = weights[1:, seen]
        return LocalModel(data.tagset, *split_weights(data, table, bias), self.beam)

    def _fit_l2(self, instances: Instances, weights: Floats) -> bool:
        """As `fit_l1`. SAG needs far less memory than L-BFGS, and fewer passes."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        seen = np.unique(instances.tags)
        # For two classes scikit-learn fits only their difference, whose penalty is twice theirs.
        binary = len(seen) == 2
        model = LogisticRegression(
            C=(1 + binary) / self.l2, solver="sag", max_iter=self.epochs, tol=self.tolerance,
            random_state=self.seed, warm_start=True,
        )  # fmt: skip
        start = np.diff(weights[:, seen]) if binary else weights[:, seen]
        model.intercept_, model.coef_ = start[0].copy(), start.T
        start[0] = 0
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(instances.matrix(), instances.tags)
        fitted = model.coef_.T
        fitted[0] = model.intercept_
        weights[:, seen] = fitted * [-0.5, 0.5] if binary else fitted
        return bool(model.n_iter_.max() < self.epochs)
