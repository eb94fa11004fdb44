"""Trains an encoder's head, and chooses how much it counts beside the other features."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter

from spacy_nerfr.decoding.models.base import Model
from spacy_nerfr.decoding.models.chain import ChainModel
from spacy_nerfr.decoding.search.base import Evidence
from spacy_nerfr.decoding.tagset import TagSet
from spacy_nerfr.features.text.folds import deal_folds
from spacy_nerfr.features.text.layout import Text
from spacy_nerfr.learners.training_set import TrainingSet
from spacy_nerfr.pretrained.cache import remembering
from spacy_nerfr.pretrained.head import Head
from spacy_nerfr.pretrained.projection import fit_projection
from spacy_nerfr.pretrained.registered import Pretrained
from spacy_nerfr.pretrained.scorer import EncoderScorer, mixed
from spacy_nerfr.support.arrays import Bools, Floats, Ints
from spacy_nerfr.support.progress import logger, quietly
from spacy_nerfr.support.tally import f1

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


def add_encoder(
    settings: Pretrained,
    data: TrainingSet,
    text: Text,
    sentences: Ints,
    own: Bools,
    learn: Callable[[TrainingSet], Model],
    old: tuple[EncoderScorer, TagSet] | None = None,
) -> tuple[Model, EncoderScorer]:
    """`sentences` are the numbers of those to train on. Only the user's `own` are held out.

    Given an `old` scorer and its tags, that one goes on training, and keeps its share.
    """
    encoder = old[0].encoder if old else settings.encoder.pinned()
    logger.info("Encoding %s words with %s.", f"{len(text):,}", encoder.name)
    with remembering():
        vectors = encoder.table(text.sentences)
    allowed, random = data.allowed_tags(), np.random.default_rng(settings.seed)

    def train_head(chosen: Ints) -> Head:
        rows = data.rows_of(chosen)
        rows = rows[~allowed[rows].all(axis=1)]
        if old:
            head = _widened(old[0].head, old[1], data.tagset)
        else:
            how = settings.reduction, settings.dimensions
            projection = fit_projection(vectors, rows, data.tags, *how)
            head = Head.untrained(projection, len(data.tagset), random)
        return head.trained(vectors, data.starts, rows, allowed, random)

    logger.info("Training the encoder's head.")
    head, model = train_head(sentences), learn(data.take(sentences))
    if old:
        return _at(model, data.initial), replace(old[0], head=head)

    folds, trials, n_held = deal_folds(text)[data.starts[:-1]] % _FOLDS, [], 0
    for fold in range(_FOLDS):
        is_held = own & (folds == fold)
        held, rest = data.subset(is_held), sentences[~is_held[sentences]]
        if n_held < _ENOUGH and is_held.any() and (data.tags[data.rows_of(rest)] > 0).any():
            logger.info("Trial %d, to choose how much the encoder counts.", fold + 1)
            logs = train_head(rest)(vectors, data.starts, data.rows_of(np.flatnonzero(is_held)))
            with quietly():
                trials.append(_Trial(held, learn(data.take(rest)), logs))
            n_held += len(data.tagset.spans(held.tags).starts)
    weight, penalty, temperature = _choose(trials) if n_held >= _TOO_FEW else _USUAL
    logger.info("The encoder's scores count %g times, less %g for `O`.", weight, penalty)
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


def _widened(head: Head, before: TagSet, after: TagSet) -> Head:
    """With zeros for the new tags."""
    places = np.equal.outer(after.names, before.names).astype(np.float32)
    return replace(head, weights=[*head.weights[:2], *(places @ w for w in head.weights[2:])])
