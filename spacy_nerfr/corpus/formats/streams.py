"""JSON, XML and tables of any size, as they arrive.

A block has the items that the bytes so far complete, each with its line.
"""

import csv
import json
import re
from collections import deque
from collections.abc import Container, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from spacy_nerfr.corpus.log import Log
from spacy_nerfr.support.lines import MAX_LINE_LENGTH, Line, decoded, looking_ahead, read_blocks

Block = list[tuple[int, Any]]

_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
# One that opens with a string is a record itself: a text and its spans.
_LIST_OF_RECORDS = re.compile(r'\[(?!\s*")')
# The decoder's complaint about a value that is only cut short is this near the cut.
_NEAR_THE_END = 16
MAX_TITLE_LINES = 10  # above a table's header
_NO_SEPARATOR = "\x1f"  # a table of one column has none, so its commas are text
_DOUBLE = "Close it, and write each one inside the cell twice"
_TOO_LARGE = "it is nested too deeply, or a number is too long"


def json_blocks(chunks: Iterable[bytes], encoding: str, log: Log) -> Iterator[Block]:
    """The records of JSON Lines, of an array, or of objects that follow each other."""
    start, chunks = looking_ahead(chunks)
    if _has_a_value_a_line(decoded(start, log.name, encoding)):
        return (list(_by_line(block, log)) for block in read_blocks(chunks, log.name, encoding))
    return _across_lines(decoded(chunks, log.name, encoding), log)


def _has_a_value_a_line(pieces: Iterator[str]) -> bool:
    text = ""
    for piece in pieces:
        text = (text + piece).lstrip("\ufeff").lstrip()
        if len(text) > MAX_LINE_LENGTH:
            return False
        if "\n" not in text and "\r" not in text:  # far quicker than a split that finds none
            continue
        first, *rest = re.split("[\r\n]", text, maxsplit=1)
        first, following = first.rstrip(), "".join(rest).lstrip()
        if rest and first[0] + first[-1] == "{}":
            return True
        if following:
            return first[-1] not in "[{,:" and following[0] not in ",]}"
    return not text.startswith("[")


def _by_line(lines: list[Line], log: Log) -> Iterator[tuple[int, Any]]:
    for number, line in lines:
        if line and not line.isspace():
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError) as error:
                detail = getattr(error, "msg", _TOO_LARGE)
                cause = f"this is not JSON Lines, as the line is not valid JSON ({detail})"
                log.invalid(number, cause, "Put one whole record on each line")


def _across_lines(pieces: Iterator[str], log: Log) -> Iterator[Block]:
    decode = json.JSONDecoder().raw_decode
    text, line, in_list, ended = "", 1, False, False
    while not ended:
        # Twice as much, so that a value longer than a piece is not decoded over and over.
        wanted = 2 * len(text)
        while len(text) <= wanted and not ended:
            text += (piece := next(pieces, ""))
            ended = not piece
        block, done, at = Block(), 0, 0
        while True:
            at = _BETWEEN_VALUES.match(text, at).end()  # type: ignore[union-attr]
            line, done = line + text.count("\n", done, at), at
            if at == len(text) or not (ended or text[at + 1 : at + 1000].strip()):
                break
            if text[at] == "]" if in_list else _LIST_OF_RECORDS.match(text, at):
                in_list, at = not in_list, at + 1
                continue
            try:
                value, at = decode(text, at)
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", _TOO_LARGE)
                place = getattr(error, "pos", at)
                if not ended and (place > len(text) - _NEAR_THE_END or "Unterminated" in cause):
                    break
                line += text.count("\n", done, place)
                raise log.error(line, f"this is not valid JSON: {cause}.") from None
            if at == len(text) and not ended:  # a number may go on
                break
            block.append((line, value))
        text = text[done:]
        yield block
    if in_list:
        raise log.error(line, "this is not valid JSON: the file ends before its list does.")


def xml_blocks(
    chunks: Iterable[bytes], encoding: str, log: Log, names: Container[str]
) -> Iterator[list[tuple[int, Element]]]:
    """The elements with these names. No DTD is fetched, and no entity is expanded.

    expat itself, since ElementTree gives no lines and expands entities.
    """
    parser, builder, found = expat.ParserCreate(), TreeBuilder(), []
    root: Element | None = None

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal root
        element = builder.start(name, attributes)
        if name in names:
            found.append((parser.CurrentLineNumber, element))
        if root is None:
            root = element

    def refuse(name: str, *_: object) -> None:
        message = f"XML entities such as {name!r} are not expanded. Write out their text."
        raise log.error(parser.CurrentLineNumber, message)

    parser.StartElementHandler, parser.EndElementHandler = start, builder.end
    parser.CharacterDataHandler, parser.buffer_text = builder.data, True
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    try:
        for piece in decoded(chunks, log.name, encoding):
            parser.Parse(piece.lstrip("\ufeff").lstrip() if root is None else piece)
            if len(found) > 1 and root is not None:  # the last may be unfinished
                yield found[:-1]
                del found[:-1], root[:-1]
        parser.Parse("", True)
    except expat.ExpatError as error:
        message = f"this is not valid XML ({expat.ErrorString(error.code)}). Export it again."
        raise log.error(error.lineno, message) from None
    yield found


def headings_of(header: str) -> tuple[str, list[str]]:
    """A table's separator, and the names of its columns."""
    header = re.sub("[\r\n]+", " ", header[:100_000].strip("\r\n"))
    bare = re.sub('"[^"]*"', "", header)
    separator = "\t" if "\t" in bare else max(",;|", key=bare.count)
    separator = separator if separator in bare else _NO_SEPARATOR
    cells = next(csv.reader([header], delimiter=separator, skipinitialspace=True))
    return separator, [" ".join(cell.split()) for cell in cells]


def rows_under(header: str, lines: Iterator[Line], log: Log) -> Iterator[tuple[int, list[str]]]:
    """An empty row counts if another follows: spreadsheets save empty ones after the last."""
    separator, headings = headings_of(header)
    # A space after a separator is no part of a cell if the header has one too.
    is_spaced, width, empty = f"{separator} " in header, len(headings), list[int]()
    for number, cells in table_rows(lines, separator, is_spaced, width, log):
        if width > 1 and list(map(str.strip, cells)) == headings:  # files were joined
            empty.clear()
        elif any(map(str.strip, cells)) or len(cells) == width == 1:
            yield from ((each, [""] * width) for each in empty)
            yield number, cells
            empty.clear()
        elif cells or width == 1:
            empty.append(number)


def table_rows(
    lines: Iterator[Line], separator: str, is_spaced: bool, width: int, log: Log
) -> Iterator[tuple[int, list[str]]]:
    """The rows under a header of `width` cells. `lines` have their ends. A blank one has no cells.

    Many programs write tabs between cells and quote nothing. So a line that has the right number
    of cells is a row, unless its quotation marks make sense as a spreadsheet's.
    """
    csv.field_size_limit(MAX_LINE_LENGTH)
    read = partial(csv.reader, delimiter=separator, skipinitialspace=is_spaced, strict=True)
    again, further = deque[Line](), list[Line]()

    def following() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, None):
            further.append(line)
            yield line[1]

    while first := again.popleft() if again else next(lines, None):
        number, line = first
        cells = line.rstrip("\r\n").split(separator)
        if '"' in line or is_spaced:
            further.clear()
            try:
                row = next(read(chain([line], following())))
            except csv.Error:
                row = None
            rows_below = (text.count("\t") == width - 1 for _, text in further)
            if row is not None and not (
                separator == "\t" and len(cells) == width and any(rows_below)
            ):
                cells = row
            else:
                again.extendleft(reversed(further))
                if len(cells) != width or (further and separator in ",;|"):
                    log.invalid(
                        number, "a quotation mark opens a cell, and none closes it", _DOUBLE
                    )
                    continue
        if any(cell.strip() for cell in cells[width:]):
            remedy = f"Put quotation marks around a cell that holds {separator!r}"
            log.invalid(number, f"found {len(cells)} cells under {width} headings", remedy)
        else:
            yield number, cells[:width] if line.strip() or separator in line else []
