"""A batch of text with one model's best tags."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from spacy_nerfr.features.text.gold import Spans
from spacy_nerfr.features.text.layout import Text
from spacy_nerfr.support.arrays import Floats, Ints

from .consistency import Demand, revise
from .models.base import Model
from .search.base import Evidence


@dataclass(frozen=True, eq=False)
class Analysis:
    """By position. If rules revised the tags, `first` is the analysis before their `demands`."""

    model: Model
    text: Text
    evidence: Evidence
    rules: Ints
    tags: Ints
    spans: Spans
    added: tuple[tuple[str, Floats], ...] = ()  # each further scorer's name and rows
    first: "Analysis | None" = None
    demands: Sequence[Demand] = ()

    @classmethod
    def of(cls, model: Model, text: Text, evidence: Evidence, rules: Ints) -> Self:
        tags = model.search.best(evidence, rules, text.starts)
        return cls(model, text, evidence, rules, tags, model.tagset.spans(tags))

    def revised(self, names: Sequence[str]) -> Self:
        """By the named rules of `consistency`."""
        rules = self.rules.copy()
        if not (demands := revise(names, rules, self.text, self.spans, self.model.tagset)):
            return self
        again = self.of(self.model, self.text, self.evidence, rules)
        return replace(again, added=self.added, first=self, demands=demands)

    def marginals(self) -> Floats:
        """(positions, tags): the probability of each tag."""
        return self.model.search.marginals(self.evidence, self.rules, self.text.starts)

    def confidence(self) -> Floats:
        """(spans,). One that a rule demanded is only as sure as the span that it came from."""
        scores = self.model.search.confidence(
            self.evidence, self.rules, self.text.starts, self.spans
        )
        if self.first:
            starts, _, labels, sources = np.array(self.demands).T
            own = self.spans.starts.searchsorted(starts[labels >= 0])
            scores[own] = self.first.confidence()[sources[labels >= 0]]
        return scores

    def certainty(self) -> tuple[Floats, Floats]:
        """The chance that each position's likeliest tag is wrong, and `sentence_confidence`."""
        if not len(self.text):
            return np.zeros(0), np.zeros(0)
        search, starts = self.model.search, self.text.starts
        marginals, sentences = search.posterior(self.evidence, self.rules, starts, self.tags)
        return 1 - marginals[np.arange(len(marginals)), marginals.argmax(axis=1)], sentences

    def sentence_confidence(self) -> Floats:
        """(sentences,): the probability that all its tags are right."""
        return self.certainty()[1]

    def document_confidence(self) -> Floats:
        """(documents,): the same."""
        text, chances = self.text, np.ones(len(self.text.doc_starts) - 1)
        owners = text.doc_of(text.tokens[text.starts[:-1]])
        np.multiply.at(chances, owners, self.sentence_confidence())
        return chances

    def by_token(self, spans: Spans) -> Spans:
        """The same spans over the batch's tokens."""
        tokens, lasts = self.text.tokens, spans.ends - 1
        # BIO cannot forbid an entity to end on a peeled mark, which may be the next word's.
        while np.count_nonzero(on_mark := self.text.peeled[lasts]):
            lasts = lasts - on_mark
        return Spans(tokens[spans.starts], tokens[lasts] + 1, spans.labels)
