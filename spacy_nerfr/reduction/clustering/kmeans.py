"""scikit-learn's k-means, with cosine distance too, and the same result on any number of threads.

Vectors are the rows of a float array or of a SciPy CSR array.
"""

import warnings
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from spacy_nerfr.reduction.settings import (
    ClassProfileSettings,
    ProximalSettings,
    VectorClustersSettings,
)
from spacy_nerfr.support.arrays import Floats, Ints

_MOST_ITERATIONS = 30
_DISTANCES_AT_ONCE = 1 << 18


def kmeans(
    settings: ClassProfileSettings | ProximalSettings | VectorClustersSettings,
    vectors: Any,
    weights: Ints | None = None,
) -> "Centroids":
    """There are fewer than `clusters` centroids if there are fewer distinct vectors."""
    from sklearn import cluster
    from sklearn.exceptions import ConvergenceWarning

    cosine = settings.distance == "cosine"
    vectors = unit_rows(vectors) if cosine else vectors
    count = min(settings.clusters, vectors.shape[0])
    if not count:
        return Centroids(np.zeros((0, vectors.shape[1])), cosine)
    model = cluster.KMeans(count, n_init=1, max_iter=_MOST_ITERATIONS, random_state=settings.seed)
    with one_thread(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # about the clusters left empty
        model.fit(vectors, sample_weight=weights)
    centres = model.cluster_centers_[np.unique(model.labels_)]
    return Centroids(unit_rows(centres) if cosine else centres, cosine)


@dataclass(frozen=True, eq=False)
class Centroids:
    centres: Floats
    cosine: bool

    def __len__(self) -> int:
        return len(self.centres)

    def nearest(self, vectors: Any) -> Ints:
        nearest = np.empty(vectors.shape[0], dtype=np.int32)
        halves = 0 if self.cosine else (self.centres**2).sum(axis=1) / 2
        across = np.ascontiguousarray(self.centres.T)
        step = _DISTANCES_AT_ONCE // (len(self) + 1) + 1
        with one_thread():
            for at in range(0, len(nearest), step):
                nearest[at : at + step] = (vectors[at : at + step] @ across - halves).argmax(axis=1)
        return nearest


def unit_rows(vectors: Any) -> Any:
    from sklearn.preprocessing import normalize

    return normalize(vectors) if vectors.shape[0] else vectors


def one_thread() -> AbstractContextManager[Any]:
    """Threads add up floats in an order of their own, which can move a value to another cluster."""
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> Any:
    import sklearn.cluster  # noqa: F401  (loads the libraries that the controller looks for)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
