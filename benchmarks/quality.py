"""Sections on the presets' F1 from raw text, and on how far their scores can be trusted."""

import numpy as np

import spacy_nerfr
from spacy_nerfr.evaluation.predictions import score
from spacy_nerfr.pipeline.upstream import bare
from spacy_nerfr.support.arrays import Bools, Floats

from .corpora import Corpus
from .page import table
from .run import Run
from .systems import PRESETS, System

_BINS = 10


def raw_text(run: Run) -> str:
    def cell(system: System, corpus: Corpus) -> str:
        nlp = spacy_nerfr.train(corpus.train, corpus.lang, optimize=system.optimize)
        scores = (score(nlp, corpus.test, raw).f1 for raw in (True, False))
        return "{:.2f} ({:.2f})".format(*(100 * each for each in scores))

    # Raw text has no POS tags.
    corpora = [corpus for corpus in run.corpora() if not corpus.pos]
    return table(
        ["Preset", *(corpus.name for corpus in corpora)],
        [[system.name, *(cell(system, corpus) for corpus in corpora)] for system in PRESETS],
        "Test F1 of the first seed from raw text, and in brackets on the file's own tokens:",
    )


def calibration(run: Run) -> str:
    corpora = run.corpora("hi", "es")
    return table(
        ["Preset", *(corpus.name for corpus in corpora)],
        [[each.name, *(f"{_error(run, each, c):.3f}" for c in corpora)] for each in PRESETS],
        f"Expected calibration error of the entities found on dev, over {_BINS} bins:",
    )


def calibration_error(scores: Floats, right: Bools) -> float:
    """The gap between mean score and precision in each bin, weighted by its share of entities."""
    bins = np.minimum(scores * _BINS, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, weights=scores - right)).sum() / len(scores))


def _error(run: Run, system: System, corpus: Corpus) -> float:
    recognizer = run.loaded(system, corpus).recognizer
    recognizer.spans_key = "found"
    docs = [bare(doc, doc.vocab) for doc in corpus.dev]
    if corpus.pos:
        for doc, gold in zip(docs, corpus.dev, strict=True):
            doc.from_array(["TAG"], gold.to_array("TAG"))
    scores, right = [], []
    for doc, gold in zip(recognizer.pipe(docs), corpus.dev, strict=True):
        expected = {(span.start, span.end, span.label) for span in gold.ents}
        scores += doc.spans["found"].attrs["scores"].tolist()
        right += [(span.start, span.end, span.label) in expected for span in doc.ents]
    return calibration_error(np.array(scores), np.array(right))
