"""Options that several commands share. Each command gives the default."""

import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spacy_nerfr.corpus.formats.listing import LABELLED, spelled
from spacy_nerfr.support.errors import NerfrError

if TYPE_CHECKING:
    from spacy_nerfr.corpus.reading import ReadOptions

_READING, _TEXTS = "Reading labelled files", "Reading texts"

Lang = Annotated[str, typer.Option("--lang", "-l", help="spaCy language code, such as hi or bn.")]
Model = Annotated[str, typer.Argument(help="Folder of a trained pipeline, or its package name.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Code = Annotated[
    Path | None, typer.Option("--code", help="Python file that registers your own functions.")
]
Jobs = Annotated[int, typer.Option("--jobs", "-j", help="Number of processes.")]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Tag on this Dask cluster.")
]
Device = Annotated[
    str | None, typer.Option("--device", help="Where an encoder runs: cpu, cuda or mps.")
]
TextField = Annotated[
    list[str] | None,
    typer.Option(
        "--text-field",
        metavar="NAME",
        help="Column or JSON key with the text. Repeat it to join several.",
        rich_help_panel=_TEXTS,
    ),
]
IdField = Annotated[
    str | None,
    typer.Option(
        "--id-field",
        metavar="NAME",
        help="Column or JSON key with each text's id. By default, id or pmid.",
        rich_help_panel=_TEXTS,
    ),
]
TextFormat = Annotated[
    str | None,
    typer.Option(
        "--format",
        help="text, csv, tsv, jsonl, pubmed, medline, or a format of labelled files. "
        "By default, told from the file.",
        rich_help_panel=_TEXTS,
    ),
]
Format = Annotated[
    str | None,
    typer.Option(
        "--format",
        help=f"{spelled(LABELLED)}. By default, told from the file.",
        rich_help_panel=_READING,
    ),
]
Encoding = Annotated[
    str,
    typer.Option(
        "--encoding", help="Encoding of all the labelled files.", rich_help_panel=_READING
    ),
]
Labels = Annotated[
    str | None,
    typer.Option(
        "--labels",
        metavar="OLD=NEW,KEEP,...",
        help="Entity types to rename or keep; the rest are dropped.",
        rich_help_panel=_READING,
    ),
]
SkipInvalid = Annotated[
    bool,
    typer.Option(
        "--skip-invalid", help="Count and skip bad lines, and go on.", rich_help_panel=_READING
    ),
]


def read_options(
    format: str | None, encoding: str, labels: str | None, skip_invalid: bool
) -> "ReadOptions":
    from spacy_nerfr.api import read

    return read.read_options(format, encoding, labels, skip_invalid)


def import_code(path: Path | None) -> None:
    """Run the file given with --code."""
    if path is None:
        return
    from spacy.util import import_file

    if not path.is_file() or path.suffix != ".py":
        raise NerfrError(f"--code: {path} is not a Python file.")
    try:
        import_file("python_code", path)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [each.lineno for each in frames if Path(each.filename).resolve() == path.resolve()]
        place = f"{path}:{lines[-1]}" if lines else path
        raise NerfrError(f"--code: {place} failed with {type(error).__name__}: {error}") from error
