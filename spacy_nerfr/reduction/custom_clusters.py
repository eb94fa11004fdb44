"""Makes a reduction of a user's clustering function."""

from dataclasses import dataclass

from ..errors import NerfrError
from ..features.tables import Observations, Table
from .clustering import Clustering
from .neighbours import Neighbours
from .plugins import find_function
from .raw_text import RawText


@dataclass(frozen=True)
class CustomClusters:
    """`registered.custom_clusters` explains the settings."""

    clusterer: str
    contexts: int
    min_count: int
    raw_text: RawText

    def check(self) -> None:
        find_function("clusterer", self.clusterer)
        self.raw_text.check()

    def __call__(self, observations: Observations) -> list[Table]:
        neighbours = Neighbours.count(observations, self.raw_text)
        values = neighbours.frequent(self.min_count)
        names = find_function("clusterer", self.clusterer)(
            observations.vocabulary.names(values), neighbours.vectors(values, self.contexts)
        )
        if not hasattr(names, "__len__") or len(names) != len(values):
            raise NerfrError(f"The clusterer {self.clusterer} must list a cluster for each value.")
        placed = [at for at, name in enumerate(names) if name is not None]
        clustering = Clustering.named(
            len(neighbours.counts), values[placed], [str(names[at]) for at in placed]
        )
        return clustering.tables(observations.offsets, self.clusterer)
