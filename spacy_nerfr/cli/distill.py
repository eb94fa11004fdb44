"""`nerfr distill`."""

from pathlib import Path
from typing import Annotated

import typer

from . import options
from .console import print_table


def distill(
    teacher: Annotated[str, typer.Argument(help="Any spaCy pipeline that sets entities.")],
    text: Annotated[
        list[Path], typer.Argument(metavar="TEXT...", help="Unlabelled text, as for `nerfr tag`.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="Folder for the student.")],
    train: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Labelled data to learn from too.")
    ] = None,
    dev: Annotated[Path | None, typer.Option(help="Labelled file to score both on.")] = None,
    optimize: Annotated[
        str, typer.Option(help="The student's preset: efficiency, accuracy or size.")
    ] = "accuracy",
    format: Annotated[
        str | None, typer.Option(help="Of TEXT. By default, told from each file.")
    ] = None,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    device: options.Device = None,
    code: options.Code = None,
    encoding: options.Encoding = "utf-8",
    labels: options.Labels = None,
    skip_invalid: options.SkipInvalid = False,
) -> None:
    """Have a slow, accurate pipeline label raw text, and train a fast one on that."""
    from spacy_nerfr.api.distill import distill
    from spacy_nerfr.api.run import check_output
    from spacy_nerfr.bulk.reading import read_batches

    options.import_code(code)
    check_output(output, text)
    batches = read_batches(text, format, encoding, skip_invalid)
    reading = options.read_options(None, encoding, labels, skip_invalid)
    files = train or [], [dev] if dev else []
    both = distill(
        teacher, batches, output, *files, reading, optimize, jobs, scheduler, code, device
    )
    rows = [
        (name, f"{100 * scores.f1:.2f}" if scores else "–", f"{speed:,.0f}", f"{size / 1e6:,.2f}")
        for name, (scores, speed, size) in zip(("Teacher", "Student"), both, strict=True)
    ]
    against = f"on {dev}" if dev else "against the teacher's labels; give --dev for true scores"
    print_table(("Model", "F1", "Tokens a second", "MB"), rows, f"F1 is {against}.")
