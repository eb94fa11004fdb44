"""What `nerfr distill` does."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from spacy_nerfr.bulk.reading import Batch
from spacy_nerfr.corpus.reading import ReadOptions
from spacy_nerfr.evaluation.predictions import score
from spacy_nerfr.pipeline.loading import open_pipeline

from .options import Choices
from .output import check_output, describe, save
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
) -> tuple[Standing, Standing]:
    """Save a student. Gives the teacher's standing and the student's."""
    check_output(output, [*train, *dev, Path(model)])
    teacher = open_pipeline(model)
    choices = Choices(teacher.lang, optimize=optimize)
    build_pipeline(choices)  # a wrong option must not wait for the labelling
    gold, dev_docs = (read_source(files, teacher, reading) for files in (train, dev))
    work = output.resolve().with_name(f"{output.resolve().name}.labelled")
    taught = label(teacher, batches, work, jobs, scheduler, code)
    student = train_student(choices, gold, taught)
    theirs, ours = (score(nlp, dev_docs) if dev else None for nlp in (teacher, student.nlp))
    describe(student, ours)
    save(student, output)
    for file in work.glob("[0-9a-f]" * 32 + ".spacy"):
        file.unlink()
    with suppress(OSError):  # it holds something of the user's
        work.rmdir()
    ours = ours or agreement(choices, gold, taught)
    return (
        standing(teacher, teacher.path or Path(model), theirs, taught),
        standing(student.nlp, output, ours, taught),
    )
