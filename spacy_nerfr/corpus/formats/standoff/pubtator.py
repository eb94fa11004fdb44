"""PubTator: a title, an abstract, and a line for each mention."""

import re
from collections.abc import Iterable, Iterator

from spacy_nerfr.corpus.formats.entry import Entry
from spacy_nerfr.corpus.formats.marked import Mark, Marked, passages_of
from spacy_nerfr.corpus.formats.source import Source
from spacy_nerfr.corpus.log import quoted
from spacy_nerfr.corpus.passage import Passage

from .naming import id_of, on_one_line

_TEXT = re.compile(r"([^|\t]+)\|([ta])\|(.*)")


def recognizes(source: Source) -> bool:
    return bool(re.match(r"[^|\s]+\|t\|", source.first_line))


def read(source: Source) -> Iterator[Passage]:
    return passages_of(_documents(source), lambda marked, _: marked, source)


def _documents(source: Source) -> Iterator[tuple[int, Marked]]:
    first, marked = 0, None
    for number, line in enumerate(source.each_line(), start=1):
        text, cells = _TEXT.match(line), line.split("\t")
        if text and text[2] == "t":
            if marked:
                yield first, marked
            first, marked = number, Marked(text[3], [], {"id": text[1]})
        elif not line.strip():
            continue
        elif not marked or (text[1] if text else cells[0]) != marked.fields["id"]:
            source.log.invalid(number, f"this line follows no title of its id: {quoted(line)}")
        elif text:
            if text[3]:  # offsets count one character between the two
                marked.fields["title"], marked.sentence_starts = marked.text, [len(marked.text) + 1]
                marked.text += " " + text[3]
        elif len(cells) >= 5 and cells[1].isdecimal() and cells[2].isdecimal() and cells[4].strip():
            link = "".join(cells[5:6]).replace("+", "|")
            marked.marks.append(
                Mark(int(cells[1]), int(cells[2]), cells[4].strip(), cells[3], link)
            )
        elif len(cells) >= 4 and not cells[1].isdecimal():
            marked.fields.setdefault("pubtator_relations", []).append(cells[1:])
        else:
            cause = f"expected an id, two offsets, a name and a type, between tabs: {quoted(line)}"
            source.log.invalid(number, cause)
    if marked:
        yield first, marked


def render(entries: Iterable[Entry]) -> bytes:
    lines = []
    for each in entries:
        name, text = id_of(each), on_one_line(each.text)
        title = on_one_line(str(each.record.get("title", text)))
        title = title if text.startswith(title + " ") and text != title + " " else text
        lines += [f"{name}|t|{title}", f"{name}|a|{text[len(title) + 1 :]}"]
        rows = [
            [e["start"], e["end"], text[e["start"] : e["end"]], e["label"], e.get("id") or "-"]
            for e in each.ents
        ]
        for row in (*rows, *each.record.get("pubtator_relations", ())):
            lines.append("\t".join(on_one_line(str(cell)) for cell in (name, *row)))
        lines.append("")
    return "".join(line + "\n" for line in lines).encode(errors="replace")
