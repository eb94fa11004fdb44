"""Plain text, a document a line. Entities are written into it, for a person to read."""

from collections.abc import Iterable

from spacy_nerfr.support.escaping import plain

from .entry import Entry, edges


def render(entries: Iterable[Entry]) -> bytes:
    lines = []
    for each in entries:
        text, line, done = each.record["text"], [], 0
        for place, entity, opens in edges(each.mentions):
            label = f"{entity.label} {entity.id}".strip()
            line += [text[done:place], "[" if opens else f"]({label})"]
            done = place
        lines.append(plain("".join(line) + text[done:]).replace("\n", "\\n") + "\n")
    return "".join(lines).encode()
