"""Trains a student on what a teacher has labelled, and sets the two side by side."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from spacy_nerfr.corpus.counts import count
from spacy_nerfr.evaluation.predictions import predict, score
from spacy_nerfr.evaluation.scores import Scores
from spacy_nerfr.evaluation.splits import first_tokens, hold_out
from spacy_nerfr.pipeline.loading import recognizers_of
from spacy_nerfr.pretrained.scorer import encoder_scorer
from spacy_nerfr.support.errors import NerfrError
from spacy_nerfr.support.progress import logger, quietly
from spacy_nerfr.training.corpora import Corpus

from .estimate import has_entities
from .options import Options
from .run import Run

_LEAST_SECONDS = 0.2


class Standing(NamedTuple):
    scores: Scores | None
    words_a_second: float
    size: int  # bytes, with any encoder's weights


def train_student(options: Options, gold: Sequence[Doc], taught: Sequence[Doc]) -> Run:
    if not has_entities(taught):
        raise NerfrError("The teacher found no entity in the text. Check the two, and --format.")
    logger.info("The teacher labelled %s.", count(taught))
    return Run(options).fit([Corpus(gold), Corpus(taught, is_gold=False)])


def agreement(options: Options, gold: Sequence[Doc], taught: Sequence[Doc]) -> Scores | None:
    """A trial student against the teacher's labels, on a tenth of them that it has not seen."""
    rest, held = hold_out(taught)
    if not (has_entities(rest) and has_entities(held)):
        return None
    with quietly():
        return score(train_student(options, gold, rest).nlp, held)


def standing(nlp: Language, folder: Path, scores: Scores | None, text: Sequence[Doc]) -> Standing:
    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    scorers = filter(None, (encoder_scorer(each.tagger) for each in recognizers_of(nlp)))
    size += sum(each.encoder.network.n_bytes for each in scorers)
    return Standing(scores, _speed(nlp, text), size)


def _speed(nlp: Language, text: Sequence[Doc]) -> float:
    """Tokens a second, tokenizing included, on as much of the text as can be timed."""
    predict(nlp, first_tokens(text, 1))  # loads the kernels
    for size in (500, 5_000, 50_000):
        docs, start = first_tokens(text, size), time.perf_counter()
        predict(nlp, docs)
        if (seconds := time.perf_counter() - start) > _LEAST_SECONDS:
            break
    return sum(map(len, docs)) / seconds
