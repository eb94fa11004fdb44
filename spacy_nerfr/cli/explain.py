"""`nerfr explain`."""

from pathlib import Path
from typing import Annotated

import typer

from . import options
from .console import print_line, print_notice, print_table


def explain(
    model: options.Model,
    text: Annotated[
        str | None, typer.Argument(help="Text to tag. Without it, show what the model learned.")
    ] = None,
    top: Annotated[int, typer.Option(metavar="N", help="Rows to show in each table.")] = 10,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a web page instead.")
    ] = None,
    code: options.Code = None,
) -> None:
    """Show why a text got its entities, or what a model learned."""
    from spacy_nerfr.evaluation.explain.listings import show
    from spacy_nerfr.evaluation.explain.report import report

    options.import_code(code)
    tables = report(model, text, top, html)
    if html:
        print_notice(f"Wrote {html}.")
        return
    for number, table in enumerate(tables):
        print_line("\n" * bool(number) + "\n".join(filter(None, (table.title, table.note))))
        if table.rows:
            print_table(table.headers, [list(map(show, row)) for row in table.rows])
