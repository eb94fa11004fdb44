"""What `nerfr tag` does."""

import sys
from collections.abc import Generator, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from spacy.language import Language

from spacy_nerfr.corpus.writing import write_pieces
from spacy_nerfr.pipeline.loading import load_pipeline
from spacy_nerfr.support.checks import require_range
from spacy_nerfr.support.errors import NerfrError

from .annotator import Annotator, Settings
from .shipping import Shipment
from .texts import Batch
from .uncertainty import choose
from .workers import map_on_cluster, map_on_processes

# Windows cannot wait on more processes at once.
MAX_JOBS = 61 if sys.platform == "win32" else 256


def tag_batches(
    model: str,
    batches: Iterable[Batch],
    output: Path | None,
    settings: Settings,
    jobs: int = 1,
    scheduler: str | None = None,
    code: Path | None = None,
) -> None:
    """Write to `output`, or to standard output. `code` has been imported here already."""
    check(settings, jobs, scheduler)

    def pieces() -> Generator[bytes, None, None]:
        nlp = load_pipeline(model)
        with closing(annotated(nlp, batches, settings, jobs, scheduler, code)) as results:
            if settings.uncertain:
                yield from (each.content for each in choose(results, settings.uncertain))
            else:
                yield from results

    with closing(pieces()) as rendered:
        write_pieces(rendered, settings.to, output)


def annotated(
    nlp: Language,
    batches: Iterable[Batch],
    settings: Settings,
    jobs: int,
    scheduler: str | None,
    code: Path | None,
) -> Generator[Any, None, None]:
    """What an `Annotator` makes of each batch, in order."""
    if scheduler is not None:
        return map_on_cluster(Shipment(nlp, settings, code), batches, scheduler)
    if jobs > 1:
        return map_on_processes(Shipment(nlp, settings, code), batches, jobs)
    annotate = Annotator(nlp, settings)
    return (annotate(batch) for batch in batches)


def check(settings: Settings, jobs: int, scheduler: str | None) -> None:
    require_range("--jobs", jobs, 1, MAX_JOBS, whole=True)
    if settings.threshold is not None:
        require_range("--threshold", settings.threshold, 0, 1)
    if settings.uncertain is not None:
        require_range("--uncertain", settings.uncertain, 1, whole=True)
    if scheduler is not None and jobs > 1:
        raise NerfrError("With --scheduler, the cluster's workers do the work. Leave out --jobs.")
