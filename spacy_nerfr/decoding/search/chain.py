"""The exact search, for scores that are normalised over whole sentences."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spacy_nerfr.features.text.gold import Spans
from spacy_nerfr.support.arrays import Floats, Ints

from .base import Evidence, Search
from .marginals import Paths
from .viterbi import Chain, viterbi


@dataclass(frozen=True, eq=False)
class ChainSearch(Search):
    """Probabilities divide all scores by `temperature`."""

    chain: Chain
    temperature: float

    def best(self, evidence: Evidence, rules: Ints, starts: Ints) -> Ints:
        return viterbi(evidence.scores, rules, starts, self.masks, self.chain)

    @cached_property
    def paths(self) -> Paths:
        return Paths.of(self.chain.steps[:, : len(self.tagset)], self.masks, self.temperature)

    def marginals(self, evidence: Evidence, rules: Ints, starts: Ints) -> Floats:
        none = np.zeros(0, dtype=np.int32)
        return self._sums(evidence, rules, starts, none, Spans(none, none, none), True)[0]

    def posterior(
        self, evidence: Evidence, rules: Ints, starts: Ints, tags: Ints
    ) -> tuple[Floats, Floats]:
        return self._sums(
            evidence, rules, starts, tags, Spans(starts[:-1], starts[1:], tags[:0]), True
        )

    def confidence(self, evidence: Evidence, rules: Ints, starts: Ints, spans: Spans) -> Floats:
        tags = np.zeros(len(rules), dtype=np.int32)
        self.tagset.write(spans, tags)
        return self._sums(evidence, rules, starts, tags, spans, False)[1]

    def _sums(
        self,
        evidence: Evidence,
        rules: Ints,
        starts: Ints,
        tags: Ints,
        runs: Spans,
        with_marginals: bool,
    ) -> tuple[Floats, Floats]:
        # In BIO no tag says that an entity ends, so the next must not go on with it.
        opens = self.tagset.opens
        return self.paths.sums(evidence.scores, rules, starts, tags, runs, opens, with_marginals)

    def n_best(self, evidence: Evidence, rules: Ints, n: int) -> list[tuple[Ints, float]]:
        n_tags = len(self.tagset)
        scores = (evidence.scores + self.masks[rules])[:, :n_tags].astype(np.float64)
        steps = self.chain.steps[:, :n_tags].astype(np.float64)
        # Viterbi that keeps the n best ways into each tag. A state is rank * tags + tag.
        totals = (steps[n_tags] + scores[0])[None]
        pointers = []
        for row in scores[1:]:
            ways = (totals[:, :, None] + steps[:n_tags]).reshape(-1, n_tags)
            pointers.append(np.argsort(-ways, axis=0, kind="stable")[:n].astype(np.int32))
            totals = np.take_along_axis(ways, pointers[-1], axis=0) + row
        finals = (totals + steps[n_tags + 1]).ravel()
        states = np.argsort(-finals, kind="stable")[:n]
        path = [states[finals[states] > -1e20]]
        for back in reversed(pointers):
            path.append(back.ravel()[path[-1]])
        whole = np.array([0, len(rules)], dtype=np.int32)
        sentence = Spans(whole[:1], whole[1:], whole[:0])
        return [
            (tags, self._sums(evidence, rules, whole, tags, sentence, False)[1].item())
            for tags in np.ascontiguousarray(np.array(path[::-1]).T % n_tags, dtype=np.int32)
        ]
