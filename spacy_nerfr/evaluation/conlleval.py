"""Expected and found entities side by side, in the columns that conlleval reads."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import IO

from spacy_nerfr.corpus.formats.tables.tsv import inert
from spacy_nerfr.corpus.offsets import found_sentences
from spacy_nerfr.support.escaping import plain

from .mistakes import by_doc
from .scores import Mention, Scores


def write_predictions(scores: Scores, stream: IO[str], path: Path) -> None:
    """The tokens are exact, unless a terminal or a spreadsheet would act on them."""
    lines = _lines(scores)
    if path.suffix.lower() in (".tsv", ".csv"):
        lines = map(inert, lines)
    stream.writelines(map(plain, lines) if stream.isatty() else lines)


def _lines(scores: Scores) -> Iterator[str]:
    """A token is cut where an entity ends inside it. Tags can show only the outermost entities."""
    expected, found = by_doc(scores.expected), by_doc(scores.found)
    for number, (doc, text) in enumerate(zip(scores.docs, scores.texts, strict=True)):
        sides = [_tags(each[number], len(text)) for each in (expected, found)]
        edges = {at for each in (*expected[number], *found[number]) for at in each[1:3]}
        for first, end in found_sentences(doc):
            rows = [
                ("_".join(text[a:b].split()), *(tags[a] for tags in sides))
                for token in doc[first:end]
                for start, stop in [(token.idx, token.idx + len(token))]
                for a, b in pairwise(
                    [start, *(i for i in range(start + 1, stop) if i in edges), stop]
                )
                if text[a:b].strip()
            ]
            # An empty line would cut an entity that runs on from the sentence before.
            if rows and (number or first) and not any(tag[0] == "I" for tag in rows[0][1:]):
                yield "\n"
            yield from (" ".join(row) + "\n" for row in rows)


def _tags(mentions: Sequence[Mention], length: int) -> list[str]:
    """By character."""
    tags = ["O"] * length
    for _, start, end, label in sorted(mentions, key=lambda each: each.start - each.end):
        if tags[start] == tags[end - 1] == "O":
            label = "_".join(label.split())
            tags[start:end] = [f"B-{label}"] + [f"I-{label}"] * (end - start - 1)
    return tags
