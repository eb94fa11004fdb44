"""Reads the names of an ontology in the OBO format, versions 1.0 to 1.4."""

import re
from collections.abc import Iterable, Iterator

from spacy_nerfr.corpus.log import Log, quoted
from spacy_nerfr.support.lines import Line

Row = tuple[int, str, str, str]  # a line's number, a name, its label and its id

FIRST_LINE = re.compile(r"(format-version|data-version|ontology):|\[(Term|Typedef)\]\s*$")
_QUOTED = re.compile(r'"((?:\\.|[^"\\])*)"\s*(\w*)')
# A comment follows `!`, and modifiers are in braces. Chemical names have braces of their own.
_AFTER_VALUE = re.compile(r"(?<!\S)(\{[\w:./#-]+ ?=.*\}\s*(!.*)?|!.*)$")
_ESCAPE = re.compile(r"\\(.)")
# A broad synonym is the name of something else.
_SYNONYMS = ("synonym", "exact_synonym", "narrow_synonym", "related_synonym")


def obo_rows(lines: Iterable[Line], log: Log) -> Iterator[Row]:
    """Each term's name, then its synonyms. Their label is the id's prefix, such as `DOID`."""
    for first, tags in _terms(lines):
        values = {tag: _plain(value) for _, tag, value in tags if tag in ("id", "is_obsolete")}
        if values.get("is_obsolete") == "true":
            continue
        if not (id := values.get("id")):
            log.invalid(first, "this term has no id", "Give it one")
            continue
        label = id.partition(":")[0] if ":" in id else "TERM"
        yield from ((n, _plain(value), label, id) for n, tag, value in tags if tag == "name")
        for number, _, value in (each for each in tags if each[1] in _SYNONYMS):
            if not (synonym := _QUOTED.match(value)):
                log.invalid(number, f"the synonym is not in quotation marks: {quoted(value)}")
            elif synonym[2] != "BROAD":
                yield number, _unescaped(synonym[1]), label, id


def _terms(lines: Iterable[Line]) -> Iterator[tuple[int, list[tuple[int, str, str]]]]:
    first, tags = 0, list[tuple[int, str, str]]()
    for number, line in lines:
        if line.lstrip().startswith("["):
            if first:
                yield first, tags
            first, tags = number * line.lstrip().startswith("[Term]"), []
        else:
            tag, _, value = line.partition(":")
            tags.append((number, tag.strip(), value.strip()))
    if first:
        yield first, tags


def _plain(value: str) -> str:
    return _unescaped(_AFTER_VALUE.sub("", value)).strip()


def _unescaped(value: str) -> str:
    return _ESCAPE.sub(lambda escape: " " if escape[1] in "nWt" else escape[1], value)
