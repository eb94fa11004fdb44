"""What `nerfr distill` does."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from spacy_nerfr.bulk.reading import Batch
from spacy_nerfr.corpus.reading import ReadOptions
from spacy_nerfr.evaluation.predictions import score
from spacy_nerfr.pipeline.loading import open_pipeline, run_on
from spacy_nerfr.pretrained.encoder import Runtime

from .options import Options
from .run import check_output
from .sources import read_source
from .student import Standing, agreement, standing, train_student
from .teacher import label
from .untrained import build_pipeline


def distill(
    model: str,
    batches: Iterable[Batch],
    output: Path,
    train: Sequence[Path],
    dev: Sequence[Path],
    reading: ReadOptions,
    optimize: str | None,
    jobs: int,
    scheduler: str | None,
    code: Path | None,
    device: str | None,
) -> tuple[Standing, Standing]:
    """Save a student. Gives the teacher's standing and the student's."""
    check_output(output, [*train, *dev, Path(model)])
    teacher = run_on(open_pipeline(model), Runtime(device or "cpu"))
    options = Options(lang=teacher.lang, optimize=optimize)
    build_pipeline(options)  # a wrong option must not wait for the labelling
    gold, dev_docs = (read_source(files, teacher, reading) for files in (train, dev))
    work = output.resolve().with_name(f"{output.resolve().name}.labelled")
    taught = label(teacher, batches, work, jobs, scheduler, code)
    student = train_student(options, gold, taught)
    theirs, ours = (score(nlp, dev_docs) if dev else None for nlp in (teacher, student.nlp))
    student.finish(ours, output)
    for file in work.glob("[0-9a-f]" * 32 + ".spacy"):
        file.unlink()
    with suppress(OSError):  # it holds something of the user's
        work.rmdir()
    ours = ours or agreement(options, gold, taught)
    return (
        standing(teacher, teacher.path or Path(model), theirs, taught),
        standing(student.nlp, output, ours, taught),
    )
