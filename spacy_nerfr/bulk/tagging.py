"""Runs an annotator over batches: here, on several cores, or on machines that share no disk."""

import threading
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any

from spacy import util
from spacy.language import Language
from thinc.api import Config

from spacy_nerfr.pipeline.loading import recognizers_of
from spacy_nerfr.support.checks import require_range
from spacy_nerfr.support.workers import check_workers, import_shipped, in_order, open_workers

from .annotator import Annotator, Settings
from .texts import Batch

_loading = threading.Lock()


def annotated(
    nlp: Language,
    batches: Iterable[Batch],
    settings: Settings,
    jobs: int = 1,
    scheduler: str | None = None,
    code: Path | None = None,
    kind: type[Annotator] = Annotator,
) -> Generator[Any, None, None]:
    """What an annotator makes of each batch, in order. `code` has been imported here already."""
    if scheduler is None and jobs == 1:
        yield from map(kind(nlp, settings), batches)
        return
    with open_workers(Shipment(nlp, settings, code, kind), jobs, scheduler) as workers:
        yield from in_order(workers, batches)


def check(settings: Settings, jobs: int, scheduler: str | None) -> None:
    check_workers(jobs, scheduler)
    if settings.threshold is not None:
        require_range("--threshold", settings.threshold, 0, 1)


class Shipment:
    """Each thread that calls it unpacks a pipeline of its own, as memory zones cannot be shared."""

    def __init__(
        self,
        nlp: Language,
        settings: Settings,
        code: Path | None,
        kind: type[Annotator] = Annotator,
    ) -> None:
        self.config, self.content = nlp.config.to_str(), nlp.to_bytes()
        self.settings, self.code, self.kind = settings, code.read_bytes() if code else b"", kind
        self.runtimes = [each.runtime for each in recognizers_of(nlp)]
        self._threads = threading.local()
        # Saves a forked process the unpacking.
        self._threads.annotator = kind(nlp, settings)

    def __call__(self, batch: Batch) -> Any:
        if not hasattr(self._threads, "annotator"):
            import_shipped(self.code)
            with _loading:
                nlp = util.load_model_from_config(Config().from_str(self.config))
            for recognizer, runtime in zip(recognizers_of(nlp), self.runtimes, strict=True):
                recognizer.run_on(runtime)
            self._threads.annotator = self.kind(nlp.from_bytes(self.content), self.settings)
        return self._threads.annotator(batch)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_threads": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _threads=threading.local())
