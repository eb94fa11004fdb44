"""Brown clustering: a hierarchy of classes that keeps adjacent tokens most informative."""

import numpy as np

from spacy_nerfr.features.tables import Table
from spacy_nerfr.features.templates import Reduction
from spacy_nerfr.features.training_text import Observations
from spacy_nerfr.reduction.neighbours import Neighbours
from spacy_nerfr.reduction.raw_text import ReadsRawText
from spacy_nerfr.reduction.settings import BrownSettings

from .brown_merges import find_merges
from .clusters import Clustering, fitting_count


class Brown(BrownSettings, ReadsRawText, Reduction):
    def __call__(self, observations: Observations) -> list[Table]:
        clustering = self.cluster(observations, Neighbours.count(observations, self))
        return clustering.tables(observations.offsets, "brown", self.prefixes or ())

    def cluster(self, observations: Observations, neighbours: Neighbours) -> Clustering:
        """Clusters are named by their bit paths."""
        values = neighbours.frequent(self.min_count)
        count = fitting_count(self.clusters, len(values), self.strict, observations)
        merges = find_merges(neighbours.pairs[values][:, values], neighbours.counts[values], count)
        # Undo the merges from the root down. Only the last `count - 1` are forks of the tree.
        paths = np.full(len(values), "" if count > 1 else "0", dtype=object)
        for depth, (kept, merged) in enumerate(merges[::-1].tolist()):
            if depth < count - 1:
                paths[kept], paths[merged] = paths[kept] + "0", paths[kept] + "1"
            else:
                paths[merged] = paths[kept]
        return Clustering.named(len(neighbours.counts), values, paths.tolist())
