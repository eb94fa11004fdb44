"""What formats need that give each document an id, and keep spans on lines."""

import re
from collections import Counter

from spacy_nerfr.corpus.formats.entry import Entry
from spacy_nerfr.support.store import digest

BREAKS = "\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029\0"
_LINE_BREAKS = re.compile(f"[{BREAKS}]")
_ID_KEYS = ("id", "pmid", "PMID", "Pmid", "pubmed_id", "document_id", "doc_id")


def id_of(entry: Entry) -> str:
    """Its own, or else its number."""
    keys = (key for key in _ID_KEYS if entry.record.get(key) not in (None, ""))
    given = next(map(entry.record.get, keys), entry.number or "")
    given = int(given) if isinstance(given, float) and given.is_integer() else given  # from pandas
    own = re.sub(r"[\s|\0]+", "_", str(given))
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
