"""BRAT: for each document a .txt file, and its spans in an .ann file beside it."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from spacy_nerfr.corpus.formats.entry import Entry
from spacy_nerfr.corpus.formats.marked import Mark, Marked, joined, passages_of
from spacy_nerfr.corpus.formats.records.values import json_lines
from spacy_nerfr.corpus.formats.source import Source
from spacy_nerfr.corpus.log import quoted
from spacy_nerfr.corpus.passage import Passage
from spacy_nerfr.support.errors import NerfrError
from spacy_nerfr.support.output import new_folder

from .naming import id_of, on_one_line, unique

_SPAN = re.compile(r"(T\S*)\s+(\S+) (\d{1,12} \d{1,12}(?:;\d{1,12} \d{1,12})*)(?:\s(.*))?")
_LINK = re.compile(r"N\S*\s+Reference (T\S*) (\S+)")
_OTHER = re.compile(r"[REAMN#*]\S*\s")  # relations, events, attributes and notes


def recognizes(source: Source) -> bool:
    path = Path(source.log.name)
    return path.is_dir() or (path.suffix in (".ann", ".txt") and path.with_suffix(".ann").is_file())


def read(source: Source) -> Iterator[Passage]:
    path = Path(source.log.name)
    if not path.is_dir():
        yield from _read_pair(path.with_suffix(".ann"), path.stem, source)
        return
    files = [file for file in sorted(path.rglob("*.ann")) if not file.name.startswith("._")]
    if not files:
        raise NerfrError(f"{path} is a folder with none of BRAT's .ann files. Name a file in it.")
    for file in files:
        yield from _read_pair(file, file.relative_to(path).with_suffix("").as_posix(), source)


def _read_pair(path: Path, name: str, whole: Source) -> Iterator[Passage]:
    if not (text_path := path.with_suffix(".txt")).is_file():
        raise NerfrError(f"{path} has no text: put {text_path.name} beside it.")
    text, source = whole.of(text_path).text, whole.of(path)
    links = {match[1]: match[2] for line in source.lines if (match := _LINK.match(line))}
    marks: list[Mark] = []
    for number, line in enumerate(source.lines, start=1):
        if span := _SPAN.fullmatch(line):
            places = [tuple(map(int, piece.split())) for piece in span[3].split(";")]
            said, link = span[4] if len(places) == 1 else None, links.get(span[1], "")
            pieces = [Mark(start, end, span[2], said, link) for start, end in places]
            marks += joined(pieces, text, number, source)
        # A span's text may go on after a line break.
        elif line.strip() and not _OTHER.match(line):
            if marks and marks[-1].said and "\n" in text[marks[-1].start : marks[-1].end]:
                marks[-1] = marks[-1]._replace(said=None)
            else:
                source.log.invalid(
                    number, f"expected a span, as in 'T1 PER 0 4 Mira': {quoted(line)}"
                )
    yield from passages_of([(1, Marked(text, marks, {"id": name}))], lambda each, _: each, source)
    whole.log.take(source.log)


def render(entries: Iterable[Entry]) -> bytes:
    """Not yet BRAT: for each document, what `save` makes its two files of."""
    return json_lines([id_of(each), each.text, each.ents] for each in entries)


def save(pieces: Iterable[bytes], path: Path | None) -> None:
    if path is None:
        raise NerfrError("BRAT is a folder of files. Name a new one with --output.")
    records = (json.loads(line) for piece in pieces for line in piece.splitlines())
    seen, labels = Counter[str](), set[str]()
    with new_folder(path.with_suffix("") if path.suffix == ".ann" else path) as folder:
        for name, text, ents in records:
            name = unique(re.sub(r"[^\w-]", "_", name)[:60], seen)
            labels.update(_label(each["label"]) for each in ents)
            lines = (line for n, each in enumerate(ents, 1) for line in _lines(n, each, text))
            (folder / f"{name}.txt").write_bytes(text.encode(errors="replace"))
            (folder / f"{name}.ann").write_bytes("".join(lines).encode(errors="replace"))
        sections = ["[entities]", *sorted(labels), "[relations]", "[events]", "[attributes]"]
        (folder / "annotation.conf").write_text("\n".join(sections) + "\n", "utf-8")


def _lines(number: int, entity: dict[str, Any], text: str) -> Iterator[str]:
    """BRAT wants a span that crosses a line break in pieces."""
    pieces = list(re.compile(r"\S(?:[^\r\n]*\S)?").finditer(text, entity["start"], entity["end"]))
    places = ";".join(f"{piece.start()} {piece.end()}" for piece in pieces)
    said = on_one_line(" ".join(piece[0] for piece in pieces))
    yield f"T{number}\t{_label(entity['label'])} {places}\t{said}\n"
    if link := "".join(entity.get("id", "").split()):
        yield f"N{number}\tReference T{number} {link if ':' in link else f'ID:{link}'}\t{said}\n"


def _label(label: str) -> str:
    return "_".join(label.split())
