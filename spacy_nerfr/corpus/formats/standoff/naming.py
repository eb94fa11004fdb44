"""What formats need that give each document an id, and keep spans on lines."""

import re
from collections import Counter

from spacy_nerfr.corpus.formats.entry import Entry
from spacy_nerfr.support.store import digest

_LINE_BREAKS = re.compile("[\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029\0]")


def id_of(entry: Entry) -> str:
    """Its own, or one from its text, which is the same in whichever process it is made."""
    own = re.sub(r"[\s|]+", "_", entry.id)
    origin = entry.record.get("origin")
    if own and isinstance(origin, dict) and origin.get("start"):  # a later sentence of that text
        return f"{own}-{re.sub('[^0-9]', '', str(origin['start']))}"
    return own or str(int(digest(entry.text.encode(errors="replace"))[:12], 16))


def on_one_line(text: str) -> str:
    """With the same offsets."""
    return _LINE_BREAKS.sub(" ", text)


def unique(name: str, seen: Counter[str]) -> str:
    """Some file systems ignore case."""
    while seen[name.lower()]:
        seen[name.lower()] += 1
        name = f"{name}-{seen[name.lower()]}"
    seen[name.lower()] += 1
    return name
