"""doccano's JSON Lines. Its offsets are the browser's, which count UTF-16 units."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import Any

from spacy_nerfr.corpus.formats.entry import Entry
from spacy_nerfr.corpus.formats.marked import Marked, count_empty, passages_of
from spacy_nerfr.corpus.formats.source import Source
from spacy_nerfr.corpus.passage import Passage

from .collected import records_of
from .record import read_record
from .values import first_has, first_value, json_lines


def recognizes(source: Source) -> bool:
    match first_value(source):
        case (
            {"text": str(), "label": [] | [[_, _, _], *_]}
            | {"id": int(), "data": str(), "label": [] | [[_, _, _], *_]}
            | {"text": str(), "entities": list(), "Comments": list()}
        ) as record:
            return "tokens" not in record
    return False


def read(source: Source) -> Iterator[Passage]:
    def made(record: Any, line: int) -> Marked | Passage | None:
        if isinstance(result := read_record(record, line, source), Marked):
            result.is_utf16 = True
        return result

    # Other programs write this shape too, and half of a corpus's sentences may have no names.
    least = 0.1 if first_has(source, "Comments") else 0.5
    remedy = "tick 'Export only approved documents' in doccano"
    return iter(
        count_empty(passages_of(records_of(source), made, source), least, remedy, source.log)
    )


def render(entries: Iterable[Entry]) -> bytes:
    return json_lines(each.fields | {"text": each.text, "label": _spans(each)} for each in entries)


def _spans(entry: Entry) -> list[list[Any]]:
    wide = [at for at, each in enumerate(entry.text) if each > "\uffff"]
    return [
        [*(at + bisect_left(wide, at) for at in (m.start, m.end)), m.label] for m in entry.mentions
    ]
