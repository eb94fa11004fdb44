"""What every search is given, and what it answers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from spacy_nerfr.decoding.constraints import rule_masks
from spacy_nerfr.decoding.tagset import TagSet
from spacy_nerfr.features.text.gold import Spans
from spacy_nerfr.support.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is known of each position before any tag is chosen.

    scores    (positions, width)  float32: the sum of all scorers' rows
    features  (positions, slots)  only for a tree, whose leaf depends on the tags before too
    """

    scores: Floats
    features: Ints | None = None

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(self.scores[rows], None if self.features is None else self.features[rows])


@dataclass(frozen=True, eq=False)
class Search(ABC):
    """`rules` is (positions,), as in `constraints`, and `starts` is (sentences + 1,)."""

    tagset: TagSet

    @cached_property
    def masks(self) -> Floats:
        return rule_masks(self.tagset)

    @abstractmethod
    def best(self, evidence: Evidence, rules: Ints, starts: Ints) -> Ints:
        """(positions,): the best legal tags."""

    @abstractmethod
    def marginals(self, evidence: Evidence, rules: Ints, starts: Ints) -> Floats:
        """(positions, tags): the probability of each tag."""

    @abstractmethod
    def posterior(
        self, evidence: Evidence, rules: Ints, starts: Ints, tags: Ints
    ) -> tuple[Floats, Floats]:
        """`marginals`, and from the same sums the probability of each sentence's `tags`."""

    @abstractmethod
    def confidence(self, evidence: Evidence, rules: Ints, starts: Ints, spans: Spans) -> Floats:
        """(spans,): the probability of each span, with its edges and its label."""

    @abstractmethod
    def n_best(self, evidence: Evidence, rules: Ints, n: int) -> list[tuple[Ints, float]]:
        """For one sentence: up to `n` legal sequences with their probabilities, best first."""
