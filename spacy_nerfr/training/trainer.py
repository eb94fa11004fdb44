"""The one way from labelled Docs and settings to a tagger."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import chain, repeat
from operator import or_
from typing import NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from spacy_nerfr.decoding.models.base import Model
from spacy_nerfr.decoding.tagger import Tagger
from spacy_nerfr.decoding.tagset import TagSet
from spacy_nerfr.features.featurizer import Featurizer
from spacy_nerfr.features.fitting import fit_featurizer
from spacy_nerfr.features.gazetteer.names import Names
from spacy_nerfr.features.known_names import KnownNames
from spacy_nerfr.features.templates import Template
from spacy_nerfr.features.text.gold import UNKNOWN, Gold
from spacy_nerfr.features.text.layout import Text
from spacy_nerfr.features.training_text import TrainingText
from spacy_nerfr.features.windows import Window
from spacy_nerfr.learners.training_set import TrainingSet
from spacy_nerfr.support.arrays import Ints
from spacy_nerfr.support.errors import NerfrError
from spacy_nerfr.support.progress import logger

from .corpora import own_repeated, sources_of, with_open_types
from .levels import Levels
from .needs import usable
from .resumed import resumed
from .rules import helpful_rules
from .settings import Settings
from .template_sizes import report_sizes


class Featurized(NamedTuple):
    """features: (positions, slots), those to train on."""

    training: TrainingText
    featurizer: Featurizer
    features: Ints


Featurize = Callable[[Sequence[Template], Sequence[Doc], Language], Featurized]


def featurize(templates: Sequence[Template], docs: Sequence[Doc], nlp: Language) -> Featurized:
    """Fit the templates and their reductions."""
    training = read_training(templates, docs, nlp)
    return Featurized(training, *fit_featurizer(training, templates))


def fit(
    settings: Settings,
    docs: Sequence[Doc],
    dev: Sequence[Doc],
    nlp: Language,
    labels: Sequence[str] = (),
    old: Tagger | None = None,
    featurize: Featurize = featurize,
    also: Sequence[Sequence[Doc]] = (),
) -> Tagger:
    """The Docs carry whatever annotation the templates read. `labels` get tags in any case.

    `also` has further corpora, which count less than `docs`. Given an `old` tagger to go on from,
    only the learner and the selection come from `settings`.
    """
    if not any(len(doc) for doc in docs):
        raise NerfrError("The training data is empty.")
    if settings.nested:
        levels = Levels(docs, dev, also)
        olds = chain([old], old.inner if old else (), repeat(None))
        flat, labels = replace(settings, nested=False), [*labels, *levels.labels]
        outer, *inner = (
            fit(flat, own, own_dev, nlp, labels, before, featurize, others)
            for (own, own_dev, others), before in zip(levels, olds, strict=False)
        )
        names = (each.known_names for each in (outer, *inner))
        known = reduce(or_, filter(None, names)) if outer.known_names else None
        inner = [replace(each, known_names=None) for each in inner]
        return replace(outer, inner=inner, known_names=known)
    corpora = [docs, *also]
    every = [doc for corpus in corpora for doc in corpus]
    if old:
        lexicon, threshold = old.lexicon, old.threshold
        data, text = resumed(old, settings, every, labels)
    else:
        lexicon = settings.lexicon(docs, nlp) if settings.lexicon else None
        threshold, labels = settings.threshold, [*(lexicon.labels if lexicon else ()), *labels]
        data, text = encode(settings, every, nlp, labels, featurize)
    if dev:
        data = replace(data, dev=encode_more(data, dev))
    sources = sources_of(text, corpora)
    sentences: Ints = np.arange(data.n_sentences)
    if also:
        data = with_open_types(data, sources, corpora, settings.learner)
        sentences = own_repeated(data, sources)
    known = KnownNames.of(text, data.tagset.spans(data.tags)) if settings.keeps_names else None
    if known and old:
        known = known | old.known_names if old.known_names else None
    consistency = old.consistency if old else ()
    if settings.tries_rules and not old:
        consistency = helpful_rules(data, text, partial(learn, settings), threshold)
    before = (old.pretrained, old.model.tagset) if old and old.pretrained else None
    if before and not settings.encoder:
        raise NerfrError("The model has an encoder. To go on training it, name that as `encoder`.")
    if settings.encoder and (before or not old):
        from .mix import add_encoder  # its libraries are slow to import

        model, scorer = add_encoder(
            settings.encoder, data, text, sentences, sources == 0, partial(learn, settings), before
        )
        scorers = [scorer]
    else:
        del text  # its memory serves the learner
        model, scorers = learn(settings, data.take(sentences) if also else data), []
    tagger = compact(data.featurizer, model, lexicon, threshold)
    return replace(tagger, scorers=scorers, consistency=consistency, known_names=known)


def encode(
    settings: Settings,
    docs: Sequence[Doc],
    nlp: Language,
    labels: Sequence[str] = (),
    featurize: Featurize = featurize,
) -> tuple[TrainingSet, Text]:
    templates = usable(settings.templates, docs, settings.pos)
    training, featurizer, features = featurize(templates, docs, nlp)
    tagset = TagSet(list(dict.fromkeys([*training.gold.labels, *labels])), settings.scheme)
    report_sizes(featurizer)
    return TrainingSet.of(featurizer, tagset, features, training.text, training.gold), training.text


def read_training(windows: Sequence[Window], docs: Sequence[Doc], nlp: Language) -> TrainingText:
    """Refuses data that nothing can be learned from."""
    training = TrainingText(docs, windows, nlp)
    if not training.gold.labels:
        raise NerfrError(
            "The training data has no entities, so there is nothing to learn. Check the file "
            "and --labels; in Python, pass labelled examples to nlp.initialize."
        )
    TagSet(training.gold.labels, "BIO")  # refuses too many types before any reduction is fitted
    classes = training.gold.classes[~training.text.peeled]
    if classes.all() and UNKNOWN in classes:
        raise NerfrError(
            "No token of the training data is labelled O, so the model would take every word for "
            "a name. Label some sentences in full, or write O in place of the unknown tags."
        )
    return training


def encode_more(data: TrainingSet, docs: Sequence[Doc]) -> TrainingSet:
    """Other labelled Docs, encoded as `data` is. Entities of new types count as unknown."""
    text = data.featurizer.read(docs)
    gold = Gold.of(text, data.tagset.labels)
    return TrainingSet.of(data.featurizer, data.tagset, data.featurizer.encode(text), text, gold)


def learn(settings: Settings, data: TrainingSet) -> Model:
    learner, selection = settings.learner, settings.selection
    model = selection(learner, data) if selection else learner(data)
    if not isinstance(model, Model):
        raise NerfrError(f"The learner gave a {type(model).__name__}, not a model.")
    return model


def compact(
    featurizer: Featurizer,
    model: Model,
    lexicon: Names | None = None,
    threshold: float = 0.0,
) -> Tagger:
    """Forget the features, and the values, that the model does not use."""
    used = model.used_features(featurizer.n_features)
    logger.info("The model uses %s of %s features.", f"{used.sum() - 1:,}", f"{len(used) - 1:,}")
    return Tagger(featurizer.keeping(used), model.keeping(used), lexicon, threshold)
