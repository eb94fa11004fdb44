"""`nerfr label`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from spacy_nerfr.support.errors import NerfrError

from . import options
from .console import print_line, print_notice

_FIRST_GUESSES = "Where the first guesses come from"


def label(
    text: Annotated[
        list[Path], typer.Argument(metavar="TEXT...", help="Unlabelled text, as for `nerfr tag`.")
    ],
    lang: options.Lang,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="DIR", help="Folder for labels.jsonl and the model."
        ),
    ],
    types: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="The types to label. By default, those of the first guesses, or PER,LOC,ORG.",
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="Of the page. 0 takes any free port."),
    ] = None,
    label_studio: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Label as a team, there. The token is in LABEL_STUDIO_API_KEY."
        ),
    ] = None,
    starter: Annotated[
        bool,
        typer.Option(
            "--starter",
            help="Start from a model that knows PER, LOC and ORG.",
            rich_help_panel=_FIRST_GUESSES,
        ),
    ] = False,
    encoder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME_OR_FOLDER",
            help="A pretrained transformer, to learn from fewer answers.",
            rich_help_panel=_FIRST_GUESSES,
        ),
    ] = None,
    train: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="Labelled data to learn from too.", rich_help_panel=_FIRST_GUESSES
        ),
    ] = None,
    gazetteer: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[LABEL=]FILE", help="List of known names.", rich_help_panel=_FIRST_GUESSES
        ),
    ] = None,
    device: options.Device = None,
    format: options.TextFormat = None,
    text_field: options.TextField = None,
    id_field: options.IdField = None,
    encoding: options.Encoding = "utf-8",
    skip_invalid: options.SkipInvalid = False,
) -> None:
    """Correct the model's guesses in a browser, while it learns from every answer.

    nerfr label news.txt --lang bn --types PER,LOC,ORG --starter --output work
    """
    try:
        from spacy_nerfr.labelling.job import running
    except ModuleNotFoundError as error:
        raise NerfrError(
            f"Labelling needs {error.name}. Run: pip install 'spacy-nerfr[label]'"
        ) from None
    from spacy_nerfr.api.options import Options
    from spacy_nerfr.bulk.texts import TextOptions

    chosen = Options.among(locals() | {"format": None})
    reading = TextOptions(format, encoding, skip_invalid, text_field or (), id_field)
    names = [each.strip() for each in (types or "").split(",") if each.strip()]
    with running(text, reading, chosen, train or [], names, port, label_studio) as job:
        print_line(f"Label at {job.address}")
        sys.stdout.flush()
        print_notice(f"Each answer is saved in {output} at once. Press Ctrl+C to stop.")
        job.serve()
