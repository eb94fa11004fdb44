"""The encoder in 8-bit integers against the same in float32."""

import os
from unittest.mock import patch

import spacy_nerfr
from spacy_nerfr.pipeline.upstream import bare

from .corpora import draw, load, sentences
from .encoder import ENCODER
from .page import table
from .run import Run
from .timing import seconds_to_drain

_TIMED = 150  # sentences


def precision(run: Run) -> str:
    corpus = load("bn")
    train, test = draw(corpus, 0)[0], sentences(corpus.test)
    results = {}
    for each in ("float32", "int8"):
        config = {"encoder": {"name": ENCODER, "precision": each}}
        with patch.dict(os.environ, NERFR_VECTORS=""):  # or tagging would only look vectors up
            nlp = spacy_nerfr.train(train, corpus.lang, config=config)
        seconds = seconds_to_drain(nlp.pipe([bare(doc, nlp.vocab) for doc in test[:_TIMED]]))
        results[each] = 100 * spacy_nerfr.evaluate(nlp, test).f1, seconds
    rows = [
        [each, f"{f1:.1f}", f"{results['float32'][1] / seconds:.1f}×"]
        for each, (f1, seconds) in results.items()
    ]
    return table(["Precision, 300 Bengali sentences", "Test F1", "Tagging speed"], rows)
