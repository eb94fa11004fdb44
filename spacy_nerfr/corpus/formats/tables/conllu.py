"""CoNLL-U, the format of Universal Dependencies."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from spacy.parts_of_speech import IDS

from spacy_nerfr.corpus.formats.source import Source
from spacy_nerfr.corpus.log import Flaw, Log, quoted
from spacy_nerfr.corpus.passage import Entity, Passage
from spacy_nerfr.corpus.spans import outermost
from spacy_nerfr.corpus.tags import UNKNOWN_TAG, is_clear_tag

from .layout import holds_phrases

_NAMES = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_COLUMNS = len(_NAMES)
_PLUS = "# global.columns ="
_ID, _FORM, _LEMMA, _UPOS, _XPOS, _MISC = 0, 1, 2, 3, 4, 9
_KNOWN_KEYS = ("ner", "ne", "name")
_RANGE = re.compile(r"(\d{1,9})-(\d{1,9})")
# As in Entity=(PER and Entity=PER). Numbered ones are mentions for coreference, and no names.
_BRACKET = re.compile(r"\(([^\W\d]+)(\))?|([^\W\d]+)\)")
_BRACKETS = "entity"
_EMPTY_NODE = re.compile(r"\d+\.\d+")

_Token = tuple[list[str], int, str]  # its cells, its line and its tag


def recognizes(source: Source) -> bool:
    cells = source.first_line.split("\t")
    if source.head and source.head[0].startswith(_PLUS) and "FORM" in source.head[0].split():
        return True
    return (
        len(cells) == _COLUMNS
        and cells[_UPOS] in (*IDS, "_")
        and (bool(re.search("^_$|=", cells[_MISC])) or cells[_ID] == "1")
    )


def read(source: Source) -> Iterator[Passage]:
    lines, log = _with_usual_columns(source), source.log
    key = _entity_key(lines)
    spaced = any(line.startswith("# text =") or "SpaceAfter=No" in line for line in lines)
    rows: list[list[str]] = []
    numbers: list[int] = []
    starts_document = False
    for number, line in enumerate([*lines, ""], start=1):
        cells = [cell.strip() for cell in line.strip().split("\t")]
        if cells == [""] or line.startswith("# newdoc"):
            if rows:
                passage = _passage(rows, numbers, source, key, spaced)
                passage.starts_document = starts_document
                yield passage
                rows, numbers, starts_document = [], [], False
            starts_document = starts_document or cells != [""]
        elif cells[_ID].startswith("#") or _EMPTY_NODE.fullmatch(cells[_ID]):
            continue
        elif (
            len(cells) != _COLUMNS
            or not cells[_ID].replace("-", "").isdecimal()
            or not cells[_FORM]
        ):
            cause = f"expected a number, a token and 8 more tab-separated columns: {quoted(line)}"
            log.invalid(number, cause)
        else:
            rows.append(cells)
            numbers.append(number)


def _with_usual_columns(source: Source) -> list[str]:
    """CoNLL-U Plus names its columns. Those that it adds become items of the last."""
    if not (source.head and source.head[0].startswith(_PLUS)):
        return source.lines
    names = source.head[0].removeprefix(_PLUS).split()

    def usual(line: str) -> str:
        if line.startswith("# ") or len(cells := line.strip().split("\t")) != len(names):
            return line
        row = dict(zip(names, cells, strict=True))
        added = (f"{name}={row[name]}" for name in names if name not in _NAMES and row[name] != "*")
        row = {"ID": "1"} | row | {"MISC": "|".join([row.get("MISC", "_"), *added])}
        return "\t".join(row.get(name, "_") for name in _NAMES)

    return list(map(usual, source.lines))


def _items(misc: str) -> dict[str, str]:
    """By key in lower case. A tag with no key has an empty one."""
    pairs = (item.rpartition("=") for item in misc.strip().split("|"))
    return {key.lower(): value for key, _, value in pairs if value not in ("", "_")}


def _entity_key(lines: list[str]) -> str | None:
    """The key in MISC whose values are entity tags. A treebank has none."""
    values = defaultdict(list)
    for line in (line for line in lines if line.count("\t") >= _MISC):
        for key, value in _items(line.split("\t")[_MISC]).items():
            values[key].append(value)
    tagged = (
        key
        for key, own in values.items()
        if 2 * sum(map(is_clear_tag, own)) > len(own) and not holds_phrases(own)
        if any(value[1:2] in ("-", "_") for value in own) or set(own) == {"O"}
    )
    if values.get(_BRACKETS) and not any(_BRACKET.sub("", each) for each in values[_BRACKETS]):
        return _BRACKETS
    return next((key for key in _KNOWN_KEYS if key in values), next(tagged, None))


def _as_written(
    rows: list[list[str]], numbers: list[int], key: str | None, log: Log
) -> Iterator[_Token]:
    """A token of several words stays whole, unless they spell it and a name ends inside it."""
    skipped = 0
    for i, (row, number) in enumerate(zip(rows, numbers, strict=True)):
        if i >= skipped:
            last = int(match[2]) if (match := _RANGE.fullmatch(row[_ID])) else 0
            parts = rows[i + 1 : i + 2 + last - int(match[1])] if match else []
            skipped = i + 1 + len(parts)
            tags = [_items(each[_MISC]).get(key or "", "O") for each in (row, *parts)]
            tag = next((tag for tag in tags if tag != "O"), "O")
            if tags[0] == "O" and tag != "O" and "O" in tags[1:]:
                if "".join(part[_FORM] for part in parts) == row[_FORM]:
                    miscs = [*["SpaceAfter=No"] * (len(parts) - 1), row[_MISC]]
                    for part, misc, own in zip(parts, miscs, tags[1:], strict=True):
                        yield [*part[:_MISC], misc], number, own
                    continue
                log.note(Flaw.MISALIGNED_SPAN, number, f"a name ends inside {quoted(row[_FORM])}")
            cells = [*row[:_LEMMA], *(parts or [row])[0][_LEMMA:_MISC], row[_MISC]]
            yield cells, number, UNKNOWN_TAG if key is None else tag


def _bracketed(cells: Sequence[str], lines: Sequence[int], log: Log) -> list[Entity]:
    spans, opened = [], list[tuple[int, str]]()
    for i, cell in enumerate(cells):
        for opens, closes_too, closes in _BRACKET.findall(cell):
            opened += [(i, opens)] if opens else []
            if (closes or closes_too) and opened:
                start, label = opened.pop()
                spans.append((start, i + 1, label))
            elif closes:
                log.invalid(lines[i], f"{quoted(cell)} closes nothing")
    for start, label in opened:
        log.invalid(lines[start], "this bracket is never closed", f"Add its Entity={label})")
    return spans


def _passage(
    words: list[list[str]], lines: list[int], source: Source, key: str | None, spaced: bool
) -> Passage:
    def column(index: int) -> list[str]:
        return ["" if row[index] == "_" else row[index] for row in rows]

    rows, numbers, tags = zip(*_as_written(words, lines, key, source.log), strict=True)
    spans, unknown = [], list[int]()
    if key == _BRACKETS and not all(map(is_clear_tag, tags)):
        spans = source.labeller.keep(_bracketed(tags, numbers, source.log))
        entities = outermost(spans, [row[_FORM] for row in rows], numbers[0], source.log)
    else:
        entities, unknown = source.labeller.decode(tags, numbers)
    return Passage(
        [row[_FORM] for row in rows],
        numbers,
        entities,
        unknown,
        spaces=["SpaceAfter=No" not in row[_MISC] for row in rows] if spaced else None,
        pos=[own or universal for own, universal in zip(column(_XPOS), column(_UPOS), strict=True)],
        universal_pos=[pos if pos in IDS else "" for pos in column(_UPOS)],
        lemmas=column(_LEMMA),
        inner=sorted({*spans} - {*entities}),
    )
