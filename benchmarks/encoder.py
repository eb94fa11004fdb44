"""The sections on the encoder, which run only if they are named, or with --encoder."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from statistics import mean
from typing import Any

from spacy.tokens import Doc

import spacy_nerfr
from spacy_nerfr.pretrained.scorer import encoder_scorer

from .corpora import Corpus, draw, load, raw_lines, sentences
from .keeping import kept
from .page import table
from .plot import plot_costs
from .run import Run

ENCODER, ENGLISH = "FacebookAI/xlm-roberta-base", "FacebookAI/roberta-base"
DRAWS, UNLABELLED = range(3), 5000
_SYSTEMS = {
    "baseline": "sklearn-crfsuite",
    "size": "size",
    "efficiency": "efficiency",
    "accuracy": "accuracy",
    "student": "student of --encoder",
    "encoder": "--encoder",
    "fine-tuned": "fine-tuned XLM-R",
}


def _f1(nlp: Any, corpus: Corpus) -> float:
    test = corpus.test if corpus.is_text else sentences(corpus.test)
    return 100 * spacy_nerfr.evaluate(nlp, test).f1


def student(teacher: Any, gold: Sequence[Doc], lines: Sequence[str]) -> Any:
    return spacy_nerfr.distill(teacher, lines, train=gold)


@kept
def few(name: str, seed: int) -> list[float]:
    """F1 with no encoder, with it, and of its student."""
    corpus = load(name)
    train, rest = draw(corpus, seed)
    plain = spacy_nerfr.train(train, corpus.lang, optimize="accuracy")
    teacher = spacy_nerfr.train(train, corpus.lang, encoder=ENCODER)
    scores = [_f1(plain, corpus), _f1(teacher, corpus)]
    return [*scores, _f1(student(teacher, train, raw_lines(rest[:UNLABELLED])), corpus)]


@kept
def whole(name: str, encoder: str | None) -> float:
    corpus = load(name)
    train = sentences(corpus.train)
    return _f1(spacy_nerfr.train(train, corpus.lang, optimize="accuracy", encoder=encoder), corpus)


@kept
def specialised(name: str, encoder: str | None) -> float:
    corpus = load(name)
    train = corpus.train[:30] if corpus.is_text else draw(corpus, 0)[0]
    return _f1(spacy_nerfr.train(train, corpus.lang, optimize="accuracy", encoder=encoder), corpus)


@kept
def student_of_whole() -> float:
    corpus = load("hi")
    train, text = sentences(corpus.train), raw_lines(load("ilner").train)
    teacher = spacy_nerfr.train(train, "hi", encoder=ENCODER)
    return _f1(student(teacher, train, text[:UNLABELLED]), corpus)


@kept
def borrowed(name: str, encoder: str | None, hindi: int) -> float:
    corpus = load(name)
    train, also = draw(corpus, 0, 100)[0], draw(load("hi"), 0, hindi)[0]
    nlp = spacy_nerfr.train(train, corpus.lang, also=also, optimize="accuracy", encoder=encoder)
    return _f1(nlp, corpus)


@kept
def reduced(name: str, reduction: str | None) -> list[float]:
    """F1, the numbers that the head reads for a word, and the head's size in kB."""
    corpus = load(name)
    config = {"encoder": {"name": ENCODER, "reduction": reduction}}
    nlp: Any = spacy_nerfr.train(draw(corpus, 0)[0], corpus.lang, config=config)
    head = encoder_scorer(nlp.get_pipe("nerfr").tagger).head
    size = sum(each.nbytes for each in (*head.weights, *head.projection))
    return [_f1(nlp, corpus), head.projection.dimensions, size / 1000]


@kept
def timed(system: str, name: str) -> list[float]:
    command = [sys.executable, "-m", "benchmarks.against_fine_tuning", system, name]
    fresh = {key: value for key, value in os.environ.items() if key != "NERFR_VECTORS"}
    output = subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, env=fresh
    ).stdout
    return json.loads(output.splitlines()[-1])


def accuracy(run: Run) -> str:
    names = ("hi", "bn", "es")
    draws = [[few(name, seed) for seed in DRAWS] for name in names]
    titles = ("300 sentences: `accuracy`", "with the encoder", "its student")
    rows = [
        [title, *(f"{mean(each[i] for each in own):.1f}" for own in draws), "", ""]
        for i, title in enumerate(titles)
    ]
    names += ("nl", "jnlpba")
    for title, encoder in (("all the data: `accuracy`", None), ("with the encoder", ENCODER)):
        rows.append([title, *(f"{whole(name, encoder):.1f}" for name in names)])
    rows.append(["its student", f"{student_of_whole():.1f}", "", "", "", ""])
    return table(["Test F1, no POS", *names], rows)


def biomedical(run: Run) -> str:
    names, encoders = ("jnlpba", "bc5cdr"), (None, ENCODER, ENGLISH)
    rows = [
        [each or "none", *(f"{specialised(name, each):.1f}" for name in names)] for each in encoders
    ]
    return table(["Test F1, by encoder", "jnlpba, 300 sentences", "bc5cdr, 30 abstracts"], rows)


def borrowing(run: Run) -> str:
    names = ("mr", "te", "bn")
    rows = [
        [title + also, *(f"{borrowed(name, encoder, hindi):.1f}" for name in names)]
        for title, encoder in (("`accuracy`", None), ("with the encoder", ENCODER))
        for also, hindi in (("", 0), (", `--also` 3,000 of Hindi", 3000))
    ]
    return table(["Test F1 from 100 sentences", *names], rows)


def reductions(run: Run) -> str:
    rows = []
    for reduction in (None, "pca", "lda"):
        own = [reduced(name, reduction) for name in ("hi", "bn", "es")]
        sizes = (f"{each:,.0f}" for each in own[0][1:])
        rows.append([(reduction or "none"), *(f"{each[0]:.1f}" for each in own), *sizes])
    return table(["Reduction", "hi", "bn", "es", "Dimensions, hi", "Head, kB"], rows)


def peer(run: Run) -> str:
    """On Bengali alone, since fine-tuning takes a quarter of an hour for each language."""
    results = {title: timed(system, "bn") for system, title in _SYSTEMS.items()}
    _, training, tagging = timed("fine-tuned", "bn")
    plot_costs(run.page.with_name("costs.svg"), results, load("bn").n_tokens)
    rows = [
        [
            title,
            f"{f1:.1f}",
            f"{trains:,.1f}",
            f"{training / trains:,.0f}×",
            f"{tagging / tags:,.1f}×",
        ]
        for title, (f1, trains, tags) in results.items()
    ]
    headers = ["300 Bengali sentences", "Test F1", "Training, s", "Training speed", "Tagging speed"]
    return table(headers, rows)
