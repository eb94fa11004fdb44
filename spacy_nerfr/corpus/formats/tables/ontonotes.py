"""Columns in which brackets mark the entities, as in OntoNotes: `(PER*`, `*`, `*)`, `(LOC)`."""

import re
from collections.abc import Iterator
from itertools import groupby
from statistics import mode

from spacy_nerfr.corpus.formats.source import Source
from spacy_nerfr.corpus.log import quoted
from spacy_nerfr.corpus.passage import Passage
from spacy_nerfr.corpus.spans import outermost

_CELL = re.compile(r"((?:\([^\s()*]+)*)(\*?)(\)*)")
# Where CoNLL-2012 has the word, its POS and its entities.
_WORD, _POS, _NAMES = 3, 4, 10


def recognizes(source: Source) -> bool:
    """Running text may end in `(AP)` or `*` too, but its lines are not of one width."""
    rows = [line.split() for line in source.head if not line.startswith("#")]
    width = mode([min(len(row), _NAMES + 1) for row in rows] or [0])
    cells = [_names(row) for row in rows if min(len(row), _NAMES + 1) == width > 1]
    fitting = sum(bool(_CELL.fullmatch(cell)) for cell in cells)
    stars = sum("*" in _names(row) and row[0] != "*" for row in rows)
    return "*" in cells and 3 * stars >= len(rows) and 10 * fitting > 9 * len(rows)


def _names(row: list[str]) -> str:
    return row[_NAMES] if len(row) > _NAMES else row[-1]


def read(source: Source) -> Iterator[Passage]:
    def is_token(item: tuple[int, str]) -> bool:
        return bool(item[1].strip()) and not item[1].startswith(("#begin", "#end"))

    starts_document = False
    for are_tokens, group in groupby(enumerate(source.each_line(), start=1), is_token):
        if not are_tokens:
            starts_document = any(line.startswith("#begin") for _, line in group)
        elif (passage := _passage(list(group), source)).words:
            passage.starts_document = starts_document
            yield passage


def _passage(lines: list[tuple[int, str]], source: Source) -> Passage:
    words, pos, numbers, spans = list[str](), [], [], []
    opened: list[tuple[int, str]] = []
    for number, line in lines:
        row = line.split()
        cell = _CELL.fullmatch(_names(row)) if len(row) > 1 else None
        if not cell or len(cell[3]) > len(opened) + cell[1].count("("):
            source.log.invalid(number, f"expected a token, and brackets that pair: {quoted(line)}")
            continue
        opened += [(len(words), label) for label in cell[1].split("(")[1:]]
        words.append(row[_WORD] if len(row) > _NAMES else row[0])
        pos.append(row[_POS] if len(row) > _NAMES else "")
        numbers.append(number)
        spans += [(start, len(words), label) for _ in cell[3] for start, label in [opened.pop()]]
    if opened:
        source.log.invalid(numbers[opened[0][0]], "this bracket is never closed", "Add its '*)'")
    spans = source.labeller.keep(spans)
    entities = outermost(spans, words, lines[0][0], source.log)
    unknown = range(opened[0][0], len(words)) if opened else ()
    return Passage(words, numbers, entities, unknown, pos=pos, inner=[*{*spans} - {*entities}])
