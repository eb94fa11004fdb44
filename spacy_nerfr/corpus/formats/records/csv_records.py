"""CSV with a record or a span in each row, as Label Studio and pandas write it."""

import ast
import csv
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from spacy_nerfr.corpus.formats.entry import SPAN_KEYS
from spacy_nerfr.corpus.formats.marked import BadRecord
from spacy_nerfr.corpus.formats.source import Source
from spacy_nerfr.corpus.formats.streams import table_rows
from spacy_nerfr.corpus.log import quoted
from spacy_nerfr.corpus.passage import Passage
from spacy_nerfr.corpus.tags import is_clear_tag

from .collected import SPAN_ROLES, read_records
from .label_studio import ROW_KEY, read_tasks
from .shapes import TAG_KEYS, TEXT_KEYS, TOKEN_KEYS, Record, roles

# NumPy prints a list with no commas, which Python would read as one long string.
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|\d+""")
_MAX_TITLE_LINES = 10
_LABEL_KEYS = {*TAG_KEYS, *SPAN_KEYS}
_KNOWN_KEYS = {*_LABEL_KEYS, *TEXT_KEYS, *TOKEN_KEYS, ROW_KEY, "id", "annotator", "updated_at"}


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def recognizes(source: Source) -> bool:
    if not (header := _header(source)) or ROW_KEY in header.names:
        return bool(header)
    lines = islice(source.each_line(), header.line, header.line + 50)
    rows = []
    with suppress(csv.Error):
        for row in csv.reader(lines, delimiter=header.separator, skipinitialspace=True):
            rows.append(dict(zip(header.names, map(str.strip, row), strict=False)))
    cells = [row[key] for row in rows for key in _LABEL_KEYS & {*row}]
    if any(cell.startswith("[") or _are_tags(cell) for cell in cells):
        return True
    keys = roles(tuple(header.names))
    # With tags beside the offsets, each row is a token.
    labels = (row.get(keys.get("label", ""), "") for row in rows)
    return {*keys} >= SPAN_ROLES and not any(map(is_clear_tag, labels))


def read(source: Source) -> Iterator[Passage]:
    if not (header := _header(source) or _header(source, labelled=False)):
        raise source.log.error(1, "found no header that names columns such as 'text' and 'label'.")
    if ROW_KEY in header.names:
        return read_tasks(_rows(source, header), source)
    return read_records(_rows(source, header), source)


def _header(source: Source, labelled: bool = True) -> _Header | None:
    for number, line in enumerate(islice(source.each_line(), _MAX_TITLE_LINES), start=1):
        separator = max(",\t;", key=line.count)
        names = [_name(cell) for cell in line.split(separator)]
        has_text = not {*TEXT_KEYS, *TOKEN_KEYS}.isdisjoint(names)
        has_spans = len(line) < 1000 and {*roles(tuple(names))} >= SPAN_ROLES
        if (
            (ROW_KEY in names and len(names) > 2)
            or has_spans
            or (has_text and (_LABEL_KEYS & {*names} or not labelled))
        ):
            return _Header(number, separator, names)
    return None


def _name(cell: str) -> str:
    usual = "_".join(cell.strip(' "').lower().split())
    return usual if usual in _KNOWN_KEYS else cell.strip(' "')


def _rows(source: Source, header: _Header) -> Iterator[tuple[int, Record]]:
    lines = islice(enumerate(source.each_line(keep_ends=True), start=1), header.line, None)
    # A space after a separator is no part of a cell if the header has one too.
    is_spaced = header.separator + " " in source.lines[header.line - 1]
    for line, row in table_rows(lines, header.separator, is_spaced, len(header.names), source.log):
        if any(map(str.strip, row)) and list(map(_name, row)) != header.names:
            try:
                yield line, _record(dict(zip(header.names, row, strict=False)))
            except BadRecord as error:
                source.log.invalid(line, str(error))


def _record(row: dict[str, str]) -> Record:
    record: Record = {key: _value(cell, key) for key, cell in row.items() if key and cell != ""}
    if not any(record.get(key) for key in (*TEXT_KEYS, *TOKEN_KEYS)):
        record |= {key: "" for key in TEXT_KEYS if key in row}
    if {*roles(tuple(row))} >= SPAN_ROLES:
        return record
    for key in [key for key in TAG_KEYS if isinstance(record.get(key), str)]:
        if _are_tags(record[key]) or is_clear_tag(record[key]):
            record[key] = record[key].split()
            words: Any = next((record[k] for k in (*TOKEN_KEYS, *TEXT_KEYS) if record.get(k)), [])
            record["tokens"] = words.split() if isinstance(words, str) else words
    return record


def _are_tags(cell: str) -> bool:
    return len(tags := cell.split()) > 1 and all(map(is_clear_tag, tags))


def _value(cell: str, key: str) -> Any:
    if key in TEXT_KEYS or not cell.lstrip().startswith("["):
        return cell
    whole, cell = cell, cell.strip()
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        if not _QUOTED.sub("", cell[1:-1]).strip():
            return [ast.literal_eval(item) for item in _QUOTED.findall(cell)]
        return json.loads(json.dumps(ast.literal_eval(cell)))  # tuples become lists
    if key in _KNOWN_KEYS or cell.startswith("[{"):
        raise BadRecord(f"cannot read the list in the column {quoted(key)}: {quoted(cell)}")
    return whole
