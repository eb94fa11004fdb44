"""One run of the benchmark. It trains and measures nothing twice, whichever sections ask."""

import gc
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple

from spacy_nerfr.api.untrained import Built
from spacy_nerfr.evaluation.predictions import score

from . import baseline
from .corpora import SAMPLE, Corpus, load
from .systems import System
from .timing import cpu_seconds, seconds_to_drain, settle


class Result(NamedTuple):
    """One system on one corpus. Times and size are the medians over its seeds."""

    f1s: list[float]  # on test, in percent
    train_seconds: float
    tag_seconds: float
    model_bytes: float


class Fitted(NamedTuple):
    content: bytes
    seconds: float


# The caches are meant to live as long as the run does.
# ruff: noqa: B019
@dataclass(frozen=True)
class Run:
    names: tuple[str, ...]
    seeds: int
    page: Path
    scratch: Path
    spacy_steps: int | None

    def corpora(self, *wanted: str) -> list[Corpus]:
        """The run's corpora; or those of `wanted` among them, and failing that the sample."""
        chosen = [name for name in self.names if not wanted or name in wanted]
        return [load(name) for name in chosen or [SAMPLE]]

    @cache
    def crfsuite(self, corpus: Corpus, trainer: str = "lbfgs") -> Result:
        """With the default trainer, the baseline."""
        print(f"{corpus.name}: sklearn-crfsuite, {trainer}", flush=True)
        settle()
        model = baseline.fit(corpus.train, baseline.TRAINERS[trainer])
        f1s = [100 * model.f1(corpus.test)]
        return Result(f1s, model.train_seconds, model.tag_seconds(corpus.test), model.model_bytes)

    @cache
    def result(self, system: System, corpus: Corpus) -> Result:
        gc.unfreeze()  # or the pipelines that `settle` froze would never be collected
        f1s, measures = [], []
        for seed in range(self.seeds if system.optimize else 1):
            fitted, built = self.fitted(system, corpus, seed), self.loaded(system, corpus, seed)
            tagging = seconds_to_drain(built.recognizer.pipe(corpus.untagged_sentences()))
            measures.append((fitted.seconds, tagging, len(fitted.content)))
            f1s.append(100 * score(built.nlp, corpus.test).f1)
        return Result(f1s, *map(median, zip(*measures, strict=True)))

    def loaded(self, system: System, corpus: Corpus, seed: int = 0) -> Built:
        """A pipeline that has tagged nothing yet."""
        built = system.build(corpus, seed)
        built.recognizer.from_bytes(self.fitted(system, corpus, seed).content)
        return built

    @cache
    def saved(self, system: System, corpus: Corpus) -> Path:
        folder = self.scratch / f"{corpus.name}-{system.name}"
        self.loaded(system, corpus).nlp.to_disk(folder)
        return folder

    @cache
    def fitted(self, system: System, corpus: Corpus, seed: int, /) -> Fitted:
        print(f"{corpus.name}: {system.name}, seed {seed}", flush=True)
        warm_up(system)
        recognizer = system.build(corpus, seed).recognizer
        docs = corpus.train + corpus.dev if system.with_dev else corpus.train
        seconds = cpu_seconds(recognizer.fit, docs)
        return Fitted(recognizer.to_bytes(), seconds)


@cache
def warm_up(system: System) -> None:
    """Import the system's libraries, and compile or load its kernels."""
    sample = load(SAMPLE)
    recognizer = system.build(sample).recognizer.fit(sample.train)
    list(recognizer.from_bytes(recognizer.to_bytes()).pipe(sample.untagged_sentences()))
