"""The benchmark's corpora, as Docs."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from spacy.tokens import Doc

from spacy_nerfr.corpus.catalog import find_corpus, load_splits
from spacy_nerfr.corpus.fetching import fetch_corpus
from spacy_nerfr.corpus.reading import read_docs
from spacy_nerfr.language.blank import blank_pipeline

ROOT = Path(__file__).resolve().parent.parent
NAMES = ("hi", "bn", "jnlpba", "es", "nl")
SAMPLE = "sample"  # ships with the project, and only shows that the benchmark runs


@dataclass(frozen=True, eq=False)
class Corpus:
    name: str
    lang: str
    tokenizer: str
    train: list[Doc]
    dev: list[Doc]
    test: list[Doc]

    @property
    def pos(self) -> bool:
        return self.train[0].has_annotation("TAG")

    @property
    def docs(self) -> list[Doc]:
        return self.train + self.dev + self.test


def corpora_folder(name: str) -> Path:
    """`corpora` in $NERFR_SHARED or in ../shared, or else a folder that `name` is fetched into."""
    folder = Path(os.environ.get("NERFR_SHARED", ROOT.parent / "shared")) / "corpora"
    if not folder.is_dir():
        folder = ROOT / "build" / "corpora"
        fetch_corpus(name, folder)
    return folder


@cache
def load(name: str) -> Corpus:
    if name == SAMPLE:
        nlp, folder = blank_pipeline("hi"), ROOT / "assets" / "sample" / "hi"
        splits = (read_docs(folder / f"{part}.conll", nlp) for part in ("train", "dev", "test"))
        return Corpus(name, "hi", "auto", *splits)
    lang, tokenizer = find_corpus(name).lang, "biomedical" if name == "jnlpba" else "auto"
    nlp = blank_pipeline(lang, tokenizer)
    return Corpus(name, lang, tokenizer, *load_splits(name, corpora_folder(name), nlp))
