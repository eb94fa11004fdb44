"""Trains an encoder's head, and chooses how much it counts beside the other features."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter

from spacy_nerfr.decoding.models.base import Model
from spacy_nerfr.decoding.models.chain import ChainModel
from spacy_nerfr.decoding.search.base import Evidence
from spacy_nerfr.decoding.tagger import Tagger
from spacy_nerfr.learners.training_set import TrainingSet
from spacy_nerfr.pretrained.encoder import Runtime
from spacy_nerfr.pretrained.head import Head
from spacy_nerfr.pretrained.projection import fit_projection
from spacy_nerfr.pretrained.scorer import EncoderScorer, encoder_scorer, mixed
from spacy_nerfr.support.arrays import Floats, Ints
from spacy_nerfr.support.progress import logger
from spacy_nerfr.support.tally import f1

from .trials import Encoded, learn

# Trial heads have less data, and ask for more weight than suits the real one: so none above 3.
_WEIGHTS = (0.25, 0.5, 1, 2, 3)
_PENALTIES = (0, 1, 2, 3, 4)  # on `O`, for each unit of weight
_TEMPERATURES = np.geomspace(0.5, 16, 16)
_FOLDS = 3
# With fewer held-out entities the choice would be chance; more do not improve it.
_TOO_FEW, _ENOUGH = 20, 1500
_USUAL = (2.0, 2.0, 5.0)  # weight, penalty, temperature


class _Trial:
    """Sentences, with the scores of a model and a head that were trained without them."""

    def __init__(self, held: TrainingSet, model: Model, logs: Floats) -> None:
        self.held, self.model, self.logs = held, model, logs
        self._evidence = model.evidence(held.features)

    def evidence(self, weight: float, penalty: float) -> Evidence:
        scores = self._evidence.scores.copy()
        scores[:, : len(self.held.tagset)] += mixed(self.logs, weight, penalty)
        return replace(self._evidence, scores=scores)

    def best(self, evidence: Evidence) -> Ints:
        return self.model.search.best(evidence, self.held.rules, self.held.starts)

    def surprise(self, evidence: Evidence, temperature: float) -> float:
        """The log loss of the scores of the entities that are found."""
        held, tags = self.held, self.best(evidence)
        assert isinstance(self.model, ChainModel)
        search, spans = replace(self.model.search, temperature=temperature), held.tagset.spans(tags)
        scores = search.confidence(evidence, held.rules, held.starts, spans)
        chances = np.where(held.are_right(tags), scores, 1 - scores)[held.are_counted(tags)]
        return float(-np.log(chances + 1e-4).sum())


def with_encoder(
    encoded: Encoded, runtime: Runtime, start: Tagger | None
) -> tuple[Model, EncoderScorer]:
    """Given a tagger to `start` from, its head goes on training, and keeps its share."""
    data, text, settings = encoded.data, encoded.text, encoded.settings.encoder
    assert settings
    old = encoder_scorer(start) if start else None
    encoder = replace(old.encoder if old else settings.encoder, runtime=runtime)
    encoder = encoder if old else encoder.pinned()
    logger.info("Encoding %s words with %s.", f"{len(text):,}", encoder.name)
    vectors = encoder.table(text.sentences)
    allowed, random = data.allowed_tags(), np.random.default_rng(settings.seed)

    def train_head(chosen: Ints) -> Head:
        rows = data.rows_of(chosen)
        rows = rows[~allowed[rows].all(axis=1)]
        if old and start:
            head = old.head.for_tags(start.model.tagset.names, data.tagset.names)
        else:
            how = settings.reduction, settings.dimensions
            projection = fit_projection(vectors, rows, data.tags, *how)
            head = Head.untrained(projection, len(data.tagset), random)
        return head.trained(vectors, data.starts, rows, allowed, random)

    def try_mixes() -> tuple[float, float, float]:
        trials = [
            _Trial(held, model, train_head(rest)(vectors, data.starts, rows))
            for rest, held, rows, model in encoded.trials(_FOLDS, _ENOUGH)
        ]
        n_held = sum(len(data.tagset.spans(each.held.tags).starts) for each in trials)
        return _choose(trials) if n_held >= _TOO_FEW else _USUAL

    logger.info("Training the encoder's head.")
    head, model = train_head(encoded.sentences), learn(encoded.settings, encoded.weighted)
    if old:
        return _at(model, data.initial), replace(old, encoder=encoder, head=head)
    weight, penalty, temperature = encoded.decided("mix", try_mixes)
    logger.debug("The encoder's scores count %g times, less %g for `O`.", weight, penalty)
    if isinstance(model, ChainModel):
        model = replace(model, temperature=temperature)
    return model, EncoderScorer(encoder, head, weight, penalty)


def _choose(trials: list[_Trial]) -> tuple[float, float, float]:
    """The weight and the penalty with the best F1, and the temperature that then suits best."""
    mixes = [(weight, weight * each) for weight, each in product(_WEIGHTS, _PENALTIES)]
    tallies = [[t.held.tally_of(t.best(t.evidence(*mix))) for t in trials] for mix in mixes]
    scores = f1(np.sum(tallies, axis=1)).reshape(len(_WEIGHTS), len(_PENALTIES))
    # On a few hundred entities, a mix's neighbours tell as much of it as it does itself.
    mix = mixes[int(gaussian_filter(scores, 0.8, mode="nearest").argmax())]
    if not isinstance(trials[0].model, ChainModel):
        return *mix, 1
    surprises = [sum(t.surprise(t.evidence(*mix), each) for t in trials) for each in _TEMPERATURES]
    return *mix, float(_TEMPERATURES[np.argmin(surprises)])


def _at(model: Model, before: Model | None) -> Model:
    """With the temperature that was chosen for the mix."""
    assert isinstance(model, ChainModel) and isinstance(before, ChainModel)
    return replace(model, temperature=before.temperature)
