"""`nerfr distill`."""

from pathlib import Path
from typing import Annotated

import typer

from . import options
from .console import print_line, print_table

_STUDENT = "The student"


def distill(
    teacher: Annotated[
        str,
        typer.Argument(
            help="A spaCy pipeline that sets entities, or a Hugging Face model that tags tokens."
        ),
    ],
    text: Annotated[
        list[Path], typer.Argument(metavar="TEXT...", help="Unlabelled text, as for `nerfr tag`.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="Folder for the student.")],
    lang: Annotated[
        str | None,
        typer.Option("--lang", "-l", help="spaCy language code. A Hugging Face model needs it."),
    ] = None,
    budget: Annotated[
        int | None,
        typer.Option(
            metavar="WORDS", help="Label only so much: what the student is least sure of."
        ),
    ] = None,
    train: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Labelled data to learn from too.")
    ] = None,
    dev: Annotated[Path | None, typer.Option(help="Labelled file to score both on.")] = None,
    optimize: Annotated[
        str | None,
        typer.Option(
            help="The preset: efficiency, accuracy or size. By default accuracy, or the config's.",
            rich_help_panel=_STUDENT,
        ),
    ] = None,
    gazetteer: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[LABEL=]FILE",
            help="List of known names, to use as features.",
            rich_help_panel=_STUDENT,
        ),
    ] = None,
    nested: Annotated[
        bool,
        typer.Option(
            "--nested", help="Also learn the entities inside others.", rich_help_panel=_STUDENT
        ),
    ] = False,
    seed: Annotated[
        int | None, typer.Option(help="Seed for the learner.", rich_help_panel=_STUDENT)
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(help="spaCy config, as for `nerfr train`.", rich_help_panel=_STUDENT),
    ] = None,
    text_fields: options.TextField = None,
    id_field: options.IdField = None,
    format: options.TextFormat = None,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    device: options.Device = None,
    code: options.Code = None,
    encoding: options.Encoding = "utf-8",
    labels: options.Labels = None,
    skip_invalid: options.SkipInvalid = False,
) -> None:
    """Have a slow, accurate model label raw text, and train a fast one on that.

    nerfr distill teacher news.txt --train train.conll --output student

    nerfr distill dslim/bert-base-NER news.txt --lang en --budget 50000 --output student
    """
    from spacy_nerfr.api.distill import Course
    from spacy_nerfr.api.options import Options
    from spacy_nerfr.bulk.texts import TextOptions

    options.import_code(code)
    course = Course(teacher, Options.among(locals()), train or [], dev, jobs, scheduler, code)
    how = TextOptions(format, encoding, skip_invalid, text_fields or (), id_field)
    course.teach(text, how, budget)
    taught = course.agreement_on_taught_text().f1
    print_line(f"On the text that it was taught, the student agrees at F1 {100 * taught:.2f}.")
    rows = [
        (
            name,
            f"{100 * scores.f1:.2f}" if scores else "–",
            f"{speed:,.0f}" if speed else "–",
            f"{size / 1e6:,.2f}",
        )
        for name, (scores, speed, size) in zip(
            ("Teacher", "Student"), course.standings(), strict=True
        )
    ]
    against = "on new text, against the teacher's labels; give --dev for true scores"
    title = f"Below, F1 is {f'on {dev}' if dev else against}."
    print_table(("Model", "F1", "Tokens a second", "MB"), rows, title)
