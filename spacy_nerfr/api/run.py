"""The one way from labelled data to a trained pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_nerfr.corpus.log import Flaw
from spacy_nerfr.corpus.offsets import retokenized
from spacy_nerfr.corpus.reading import DEFAULT_OPTIONS, ReadOptions
from spacy_nerfr.pipeline.upstream import pool_strings
from spacy_nerfr.training.tokenizer import fit_tokenizer
from spacy_nerfr.training.trainer import Featurize, featurize

from .options import Choices
from .sources import Source, read_source
from .untrained import Built, build_pipeline


@dataclass(frozen=True)
class Trained(Built):
    """The Docs are as they were read. `strings` are the pipeline's, less the data's."""

    choices: Choices
    docs: list[Doc]
    dev: list[Doc]
    also: list[list[Doc]]
    strings: set[str]


def train(
    choices: Choices,
    data: Source,
    dev: Source = (),
    reading: ReadOptions = DEFAULT_OPTIONS,
    *,
    also: Sequence[Source] = (),
    vocab: Vocab | None = None,
    featurize: Featurize = featurize,
) -> Trained:
    """Build the pipeline, read the data, fit the tokenizer, align spans to it, and fit the model.

    `also` has further corpora, which count less and have no say in the tokenizer.
    Whoever trains many models on the same Docs saves time by giving their `vocab`, and a
    `featurize` that remembers.
    """
    built = build_pipeline(choices, vocab)
    nlp, strings = built.nlp, set() if vocab else set(built.nlp.vocab.strings)
    # A tokenizer that is fitted reports for itself how many names it can reach.
    harmless = {Flaw.MISALIGNED_SPAN} if built.tokenizer_is_open else set()
    harmless |= {Flaw.OVERLAPPING_SPAN} if built.recognizer.settings.nested else set()
    reading = replace(reading, harmless=frozenset(harmless))
    docs, dev_docs, *others = (read_source(each, nlp, reading) for each in (data, dev, *also))
    aligned = fit_tokenizer(nlp, pool_strings(docs), built.tokenizer_is_open)
    to_tune_on = retokenized(dev_docs, nlp) if built.recognizer.settings.tunes_on_dev else ()
    borrowed = [retokenized(each, nlp) for each in others]
    built.recognizer.refit(aligned, to_tune_on, bool(choices.resume), featurize, borrowed)
    return Trained(nlp, built.recognizer, False, choices, docs, dev_docs, others, strings)
