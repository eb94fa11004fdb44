"""Terminal output in which users' text is only ever text: never markup or an escape sequence."""

import logging
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from spacy_nerfr.support.escaping import plain, plain_json

_NUMBER = re.compile(r"[-+]?[\d,.]+%?|[-–]?")
_BAR_WIDTH = 20
_SECONDS_A_LINE = 15  # where there is no terminal to draw a bar on


class Progress(logging.Handler):
    """Prints the log. A terminal gets a bar for long work, until the next line takes its place."""

    drawn = 0  # its width
    _last_line = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        share = getattr(record, "share", None)
        if share is None:
            print_notice(record.getMessage())
        elif sys.stderr.isatty():
            bar = f"[{'#' * int(share * _BAR_WIDTH):{_BAR_WIDTH}}] {plain(record.getMessage())}"
            bar = bar[: shutil.get_terminal_size().columns - 1]
            print(bar.ljust(Progress.drawn), end="\r", file=sys.stderr, flush=True)
            Progress.drawn = len(bar)
        elif record.created > self._last_line + _SECONDS_A_LINE:
            self._last_line = record.created
            print_notice(record.getMessage())


def erase_bar() -> None:
    if Progress.drawn:
        print(" " * Progress.drawn, end="\r", file=sys.stderr, flush=True)
        Progress.drawn = 0


def print_line(text: object = "") -> None:
    """A result, on standard output."""
    erase_bar()
    print(plain(text))


def print_notice(text: object) -> None:
    """Progress, a warning or an error, on standard error."""
    erase_bar()
    print(plain(text), file=sys.stderr, flush=True)


def print_json(value: Any) -> None:
    erase_bar()
    print(plain_json(value, indent=2))


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    """A table on standard output. Columns of numbers are aligned to the right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[plain(cell).replace("\n", "\\n") for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for i, header in enumerate(headers):
        numeric = all(_NUMBER.fullmatch(row[i]) for row in cells)
        table.add_column(
            Text(plain(header)), justify="right" if numeric else "left", overflow="fold"
        )
    for row in cells:
        table.add_row(*map(Text, row))
    erase_bar()
    if title:
        print_line(title)
    # A file or a pipe has no width to fold to.
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)
