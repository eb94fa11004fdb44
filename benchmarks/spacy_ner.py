"""spaCy's own `ner` as a peer: its efficiency config, with no vectors."""

import spacy
from spacy.cli.init_config import init_config
from spacy.cli.train import train
from spacy.tokens import DocBin

from spacy_nerfr.evaluation.predictions import score

from .comparison import compare
from .corpora import Corpus
from .run import Result, Run
from .timing import cpu_seconds, seconds_to_drain


def spacy_ner(run: Run) -> str:
    corpora = run.corpora("hi", "bn")
    name = f"spaCy's ner ({', '.join(corpus.name for corpus in corpora)})"
    tables = compare(run, "spacy", corpora, {name: [_measure(run, each) for each in corpora]})
    return f"At most {run.spacy_steps:,} steps; the best model on dev is kept.\n\n{tables}"


def _measure(run: Run, corpus: Corpus) -> Result:
    folder = run.scratch / f"{corpus.name}-spacy"
    folder.mkdir()
    config = init_config(lang=corpus.lang, pipeline=["ner"], optimize="efficiency")
    config["training"]["max_steps"] = run.spacy_steps
    for part, docs in (("train", corpus.train), ("dev", corpus.dev)):
        config["paths"][part] = str(folder / f"{part}.spacy")
        DocBin(docs=docs).to_disk(config["paths"][part])
    config.to_disk(folder / "config.cfg")
    training = cpu_seconds(train, folder / "config.cfg", folder)
    best = folder / "model-best"
    # The corpus's Docs must be the model's own, since it looks up their attributes there.
    nlp = spacy.load(best, vocab=corpus.train[0].vocab)
    tagging = seconds_to_drain(nlp.pipe(corpus.untagged_sentences()))
    size = sum(file.stat().st_size for name in nlp.pipe_names for file in (best / name).iterdir())
    return Result([100 * score(nlp, corpus.test).f1], training, tagging, size)
