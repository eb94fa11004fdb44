"""How well a trained pipeline will do on text that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

from spacy.tokens import Doc

from spacy_nerfr.corpus.counts import count, counted
from spacy_nerfr.corpus.passage import entities_of
from spacy_nerfr.evaluation.predictions import score
from spacy_nerfr.evaluation.scores import Scores
from spacy_nerfr.evaluation.splits import cut_folds, hold_out
from spacy_nerfr.support.progress import quietly, tracked
from spacy_nerfr.training.corpora import Corpus, gold_of

from .run import Run

# A tenth of fewer tokens than this gives a score that is mostly chance.
_SMALL = 50_000
FOLDS = 5
_NO_LABELS = (
    "No scores: only labelled names of your own can say how well the starter suits your text. "
    "To measure and improve it, correct its guesses with `nerfr label FILE --starter`."
)


@dataclass(frozen=True)
class Estimate:
    """`account` says what the scores were measured on, or why there are none."""

    scores: Scores | None
    account: str


def estimate(run: Run) -> Estimate:
    """On dev if there is any. Or else by trial models, each of which misses some of the gold."""
    docs, folds = gold_of(run.corpora), run.options.folds
    if run.dev and not folds:
        tuned = " Training was tuned on it, so they may be a little optimistic."
        account = "Scores on the dev data." + tuned * run.recognizer.settings.tunes_on_dev
        return Estimate(score(run.nlp, run.dev), account)
    if run.recognizer.settings.starter and not has_entities(docs):
        return Estimate(None, _NO_LABELS)
    folds = folds or (FOLDS if sum(map(len, docs)) < _SMALL else None)
    splits = cut_folds(docs, folds) if folds else [hold_out(docs)]
    if not all(has_entities(rest) and held for rest, held in splits):
        return Estimate(None, "No scores: there are too few sentences to spare any. Give --dev.")
    if folds:
        account = f"Scores of {len(splits)} trial models, each on a fold that it had not seen."
    else:
        sentences = counted(count(splits[0][1]).sentences, "sentence")
        account = f"Scores of a trial model on {sentences} held out."
    account += " The saved model was trained on all the data."
    if run.options.resume:
        account += " They are optimistic if the resumed model had seen those sentences."
    parts = [try_out(run, *each) for each in tracked("Scoring", splits)]
    return Estimate(Scores.pooled(parts), account)


def try_out(run: Run, docs: Sequence[Doc], held: Sequence[Doc]) -> Scores:
    """Train the same again with `docs` as the gold, and score that on `held`."""
    corpora = [Corpus(docs), *(each for each in run.corpora if not each.is_gold)]
    # The real model has had its say, and a type that only `held` has is no news to it.
    with quietly():
        return score(run.another().fit(corpora).nlp, held)


def has_entities(docs: Sequence[Doc]) -> bool:
    return any(map(entities_of, docs))
