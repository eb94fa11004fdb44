"""`nerfr tag`."""

from pathlib import Path
from typing import Annotated

import typer

from spacy_nerfr.corpus.formats.listing import WRITTEN, spelled, to_write
from spacy_nerfr.support.device import using_device
from spacy_nerfr.support.output import STANDARD_OUTPUT, refuse_to_replace

from . import options


def tag(
    model: options.Model,
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FILE]...",
            help="Text, CSV, JSON, PubMed files or folders of .txt. By default, standard input.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="File to write, once all is tagged. By default, or as -, standard output.",
        ),
    ] = None,
    to: Annotated[
        str | None,
        typer.Option(help=f"{spelled(WRITTEN)}. By default, told from --output."),
    ] = None,
    format: options.TextFormat = None,
    text_field: options.TextField = None,
    id_field: options.IdField = None,
    encoding: Annotated[str, typer.Option(help="Encoding of the input.")] = "utf-8",
    threshold: Annotated[
        float | None, typer.Option(help="Drop entities that score less than this, from 0 to 1.")
    ] = None,
    uncertain: Annotated[
        int | None,
        typer.Option(metavar="N", help="List only the N sentences that would teach most."),
    ] = None,
    skip_invalid: options.SkipInvalid = False,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    device: options.Device = None,
    code: options.Code = None,
) -> None:
    """Find the names in texts."""
    from spacy_nerfr.bulk.annotator import Settings
    from spacy_nerfr.bulk.tagging import tag_batches
    from spacy_nerfr.bulk.texts import STANDARD_INPUT, TextOptions, read_texts

    output = None if output == STANDARD_OUTPUT else output
    refuse_to_replace(output, files or [])
    reading = TextOptions(format, encoding, skip_invalid, text_field or (), id_field)
    batches = read_texts(files or [STANDARD_INPUT], reading)
    settings = Settings(to_write(to, output) or "jsonl", threshold, uncertain)
    options.import_code(code)
    with using_device(device):
        tag_batches(model, batches, output, settings, jobs, scheduler, code)
