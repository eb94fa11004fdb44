"""Chinese Whispers over a graph that joins values with similar neighbours."""

from typing import Any

import numpy as np

from spacy_nerfr.features.tables import Table
from spacy_nerfr.features.templates import Reduction
from spacy_nerfr.features.training_text import Observations
from spacy_nerfr.reduction.neighbours import Neighbours
from spacy_nerfr.reduction.raw_text import ReadsRawText
from spacy_nerfr.reduction.settings import WhispersSettings
from spacy_nerfr.support.arrays import Floats, Ints
from spacy_nerfr.support.kernels import kernel
from spacy_nerfr.support.progress import tracked

from .clusters import NO_CLUSTER, Clustering, fitting_count
from .kmeans import unit_rows

_MOST_ROUNDS = 30
_SETTLED = 0.001  # the share of nodes that may still change in the last round


class Whispers(WhispersSettings, ReadsRawText, Reduction):
    def __call__(self, observations: Observations) -> list[Table]:
        clustering = self.cluster(observations, Neighbours.count(observations, self))
        return clustering.tables(observations.offsets, "whispers")

    def cluster(self, observations: Observations, neighbours: Neighbours) -> Clustering:
        """Clusters are named by binary numbers of one length, so that a cluster file holds them."""
        values = neighbours.frequent(self.min_count)
        if not fitting_count(1, len(values), self.strict, observations):
            return Clustering.named(len(neighbours.counts), values, [])
        vectors = unit_rows(neighbours.vectors(values, self.contexts).log1p())
        n_nodes = min(self.nodes, len(values))
        links = self._links(vectors, n_nodes)
        graph = links[:n_nodes].maximum(links[:n_nodes].T).tocsr()
        classes = np.full(len(values), NO_CLUSTER)
        classes[:n_nodes] = whisper(graph, self.seed)
        # Rarer values listen to the graph once, and have no say in it.
        _listen(links.indptr, links.indices, links.data, np.arange(n_nodes, len(values)), classes)
        placed = classes != NO_CLUSTER
        distinct, numbers = np.unique(classes[placed], return_inverse=True)
        width = (len(distinct) - 1).bit_length()
        names = [f"{number:0{width}b}" for number in numbers.tolist()]
        return Clustering.named(len(neighbours.counts), values[placed], names)

    def _links(self, vectors: Any, n_nodes: int) -> Any:
        """CSR (values, nodes): each value's cosine with the nodes most like it."""
        from scipy import sparse

        n_values, edges = vectors.shape[0], min(self.edges, n_nodes)
        nodes = np.ascontiguousarray(vectors[:n_nodes].astype(np.float32).toarray().T)
        nearest = np.zeros((n_values, edges), dtype=np.int32)
        cosines = np.zeros((n_values, edges), dtype=np.float32)
        rows = vectors.indptr, vectors.indices, vectors.data.astype(np.float32)
        # Each step is a chance to interrupt.
        for first in tracked("Chinese Whispers", range(0, n_values, 1000)):
            _find_nearest(*rows, nodes, first, min(first + 1000, n_values), nearest, cosines)
        starts = np.arange(n_values + 1, dtype=np.int32) * edges
        links = sparse.csr_array((cosines.ravel(), nearest.ravel(), starts), (n_values, n_nodes))
        links.eliminate_zeros()
        return links


def whisper(graph: Any, seed: int) -> Ints:
    """(nodes,): the class of each node of a symmetric CSR graph."""
    classes, random = np.arange(graph.shape[0]), np.random.default_rng(seed)
    for _ in range(_MOST_ROUNDS):
        order = random.permutation(len(classes))
        if _listen(graph.indptr, graph.indices, graph.data, order, classes) <= _SETTLED * len(
            order
        ):
            break
    return classes


@kernel
def _listen(starts: Ints, others: Ints, weights: Floats, order: Ints, classes: Ints) -> int:
    """Each node in `order` takes the class that weighs most around it. Returns how many changed."""
    votes, changed = np.zeros(len(classes)), 0
    for node in order:
        for at in range(starts[node], starts[node + 1]):
            votes[classes[others[at]]] += weights[at]
        before, most = classes[node], 0.0
        for at in range(starts[node], starts[node + 1]):
            voted = classes[others[at]]
            if votes[voted] > most:
                classes[node], most = voted, votes[voted]
            votes[voted] = 0
        changed += classes[node] != before
    return changed


@kernel
def _find_nearest(
    starts: Ints,
    contexts: Ints,
    weights: Floats,
    nodes: Floats,
    begin: int,
    end: int,
    nearest: Ints,
    cosines: Floats,
) -> None:
    """nodes: (contexts, nodes). Fills rows of nearest and cosines: (values, edges), best first."""
    products, last = np.empty(nodes.shape[1], dtype=np.float32), nearest.shape[1] - 1
    for value in range(begin, end):
        products[:] = 0
        for at in range(starts[value], starts[value + 1]):
            weight, line = weights[at], nodes[contexts[at]]
            for node in range(len(products)):
                products[node] += weight * line[node]
        least = np.float32(0)
        for node in range(len(products)):
            if products[node] > least and node != value:
                at = last
                while at and cosines[value, at - 1] < products[node]:
                    cosines[value, at] = cosines[value, at - 1]
                    nearest[value, at] = nearest[value, at - 1]
                    at -= 1
                cosines[value, at], nearest[value, at] = products[node], node
                least = cosines[value, last]
