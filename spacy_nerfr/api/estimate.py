"""How well a trained pipeline will do on text that it has not seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from spacy.tokens import Doc

from spacy_nerfr.corpus.counts import count, counted
from spacy_nerfr.corpus.passage import entities_of
from spacy_nerfr.evaluation.predictions import score
from spacy_nerfr.evaluation.scores import Scores
from spacy_nerfr.evaluation.splits import Units, hold_out
from spacy_nerfr.support.progress import logger, quietly

from .run import Trained, train

MAX_FOLDS = 100
# A tenth of fewer tokens than this gives a score that is mostly chance.
_SMALL = 50_000
FOLDS = 5


@dataclass(frozen=True)
class Estimate:
    """`account` says what the scores were measured on, or why there are none."""

    scores: Scores | None
    account: str


def estimate(trained: Trained, folds: int | None = None) -> Estimate:
    """On dev if there is any. Or else by trial models, each of which misses some of the data."""
    if trained.dev and not folds:
        tuned = " Training was tuned on it, so they may be a little optimistic."
        account = "Scores on the dev data." + tuned * trained.recognizer.settings.tunes_on_dev
        return Estimate(score(trained.nlp, trained.dev), account)
    docs = trained.docs
    folds = folds or (FOLDS if sum(map(len, docs)) < _SMALL else None)
    splits = list(cut_folds(docs, folds)) if folds else [hold_out(docs)]
    if not all(has_entities(rest) and held for rest, held in splits):
        return Estimate(None, "No scores: there are too few sentences to spare any. Give --dev.")
    if folds:
        account = f"Scores of {folds} trial models, each on the fold that it was not trained on."
    else:
        sentences = counted(count(splits[0][1]).sentences, "sentence")
        account = f"Scores of a trial model on {sentences} held out."
    account += " The saved model was trained on all the data."
    if trained.choices.resume:
        account += " They are optimistic if the resumed model had seen those sentences."
    parts = []
    for number, (rest, held) in enumerate(splits, start=1):
        logger.info("Trial model %d of %d, for the scores.", number, len(splits))
        parts.append(try_out(trained, rest, held))
    return Estimate(Scores.pooled(parts), account)


def cut_folds(docs: Sequence[Doc], folds: int) -> Iterator[tuple[list[Doc], list[Doc]]]:
    """For each fold, the Docs to train on and those to score on."""
    units = Units(docs)
    dealt = units.folds(folds)
    return ((units.take(dealt != fold), units.take(dealt == fold)) for fold in range(folds))


def try_out(trained: Trained, docs: Sequence[Doc], held: Sequence[Doc]) -> Scores:
    """Train the same again on `docs`, and score that on `held`."""
    # The real model has had its say, and a type that only `held` has is no news to it.
    with quietly():
        trial = train(trained.choices, docs, also=trained.also, vocab=docs[0].vocab)
        return score(trial.nlp, held)


def has_entities(docs: Sequence[Doc]) -> bool:
    return any(map(entities_of, docs))
