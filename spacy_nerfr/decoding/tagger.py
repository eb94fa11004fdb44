"""A trained featurizer and model, at work on Docs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from spacy.tokens import Doc

from spacy_nerfr.decoding.models.base import LinearModel, Model
from spacy_nerfr.decoding.scorers.base import Scorer
from spacy_nerfr.decoding.scorers.word_scores import WordScores
from spacy_nerfr.decoding.search.base import Evidence
from spacy_nerfr.features.attributes.lookup import find_attribute
from spacy_nerfr.features.featurizer import Featurizer
from spacy_nerfr.features.gazetteer.names import Names
from spacy_nerfr.features.known_names import KnownNames
from spacy_nerfr.features.text.layout import Text
from spacy_nerfr.language.fitted.columns import Columns

from .analysis import Analysis
from .constraints import free_rules, require_given
from .levels import Found, flat, nested
from .lexicon import require_names


@dataclass(eq=False)
class Tagger:
    """Safe to share between threads.

    threshold    the score that its entities should reach
    consistency  the names of the rules that revise its first tags
    inner        the taggers of further levels of nested entities, as `levels.nested` takes them
    """

    featurizer: Featurizer
    model: Model
    lexicon: Names | None = None
    threshold: float = 0.0
    scorers: Sequence[Scorer] = ()
    consistency: Sequence[str] = ()
    inner: Sequence["Tagger"] = ()
    known_names: KnownNames | None = None

    def __post_init__(self) -> None:
        own = self.featurizer
        if self.lexicon and (form := self.lexicon.trie.form) not in own.attributes:
            attributes = {**own.attributes, form: find_attribute(form)}
            self.featurizer = Featurizer(attributes, own.vocabularies, own.slots, own.spelling)
        # A call takes a cache out and puts it back, so no lock is needed, and none can be
        # left held by a fork. A call that fails takes its half-filled cache with it.
        self._idle: list[WordScores] = []

    @property
    def encoder(self) -> Featurizer:
        """The released name of `featurizer`."""
        return self.featurizer

    @property
    def parts(self) -> list["Tagger"]:
        """Itself, and every tagger that it holds."""
        return [self, *(part for each in self.inner for part in each.parts)]

    def find(
        self, docs: Sequence[Doc] | Columns, keep_entities: bool, threshold: float, scored: bool
    ) -> Found:
        """The entities of every level."""
        analyses = [each.analyse(docs, keep_entities) for each in (self, *self.inner)]
        return nested(analyses, threshold) if self.inner else flat(analyses[0], threshold, scored)

    def analyse(self, docs: Sequence[Doc] | Columns, keep_entities: bool = True) -> Analysis:
        """With `keep_entities`, those already on the Docs constrain the rest."""
        text, evidence = self._read(docs, keep_entities)
        added = tuple((scorer.kind, scorer(text)) for scorer in self.scorers if len(text))
        for _, rows in added:
            evidence.scores[:, : len(self.model.tagset)] += rows
        rules = free_rules(text)
        if keep_entities and text.is_annotated and text.taken.any():
            require_given(rules, text, self.model.tagset)
        if self.lexicon:
            require_names(rules, text, self.lexicon, self.model.tagset)
        analysis = Analysis.of(self.model, text, evidence, rules)
        analysis = replace(analysis, added=added) if added else analysis
        return analysis.revised(self.consistency) if self.consistency else analysis

    def _read(self, docs: Sequence[Doc] | Columns, keep_entities: bool) -> tuple[Text, Evidence]:
        featurizer = self.featurizer
        if not isinstance(self.model, LinearModel):
            text = Text(docs, featurizer.word_table(), featurizer.reach, keep_entities)
            return text, self.model.evidence(featurizer.encode(text))
        try:
            cache = self._idle.pop()
        except IndexError:
            cache = WordScores(featurizer, self.model.weights)
        cache.make_room()
        text = Text(docs, cache.table, featurizer.reach, keep_entities)
        evidence = Evidence(cache(text))
        self._idle.append(cache)
        return text, evidence
