"""A text with spans by offset, as most annotation tools keep it, and how it becomes a Passage."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from spacy_nerfr.corpus.log import Flaw, quoted
from spacy_nerfr.corpus.passage import Linked, Passage
from spacy_nerfr.corpus.spans import align_words, snap_spans, token_starts
from spacy_nerfr.language.fitted.cutter import LETTER

from .source import Source

_INSIDE_A_WORD = re.compile(f"(?<={LETTER}){LETTER}")
_NOT_A_LETTER = re.compile(r"\\n|[\W_]")
_NO_ID = ("", "-", "-1")


def _utf16(text: str) -> Iterator[int]:
    return (1 + (character > "\uffff") for character in text)


def _but_crlf(widths: Iterable[int], text: str) -> Iterator[int]:
    return (width * (text[i - 1 : i + 1] != "\r\n") for i, width in enumerate(widths))


# The other ways in which tools count: what each character of a text adds to an offset.
_UNITS: dict[str, Callable[[str], Iterable[int]]] = {
    "UTF-16 units": _utf16,
    "a Windows line end as one character": lambda text: _but_crlf([1] * len(text), text),
    "UTF-16 units, and a Windows line end as one": lambda text: _but_crlf(_utf16(text), text),
    "a line end as two characters": lambda text: (1 + (each == "\n") for each in text),
    "UTF-8 bytes": lambda text: (len(character.encode()) for character in text),
}


class BadRecord(Exception):
    """Its text completes a message that names the file and the line."""


class Mark(NamedTuple):
    """One with no `label` only says that its words are unknown. `said` is its text, if given."""

    start: int
    end: int
    label: str
    said: str | None = None
    id: str = ""  # in a knowledge base


@dataclass
class Marked:
    text: str
    marks: list[Mark]
    fields: dict[str, Any] = field(default_factory=dict)
    is_complete: bool = True  # the words outside the marks are known to be no names
    tokens: Sequence[str] = ()
    sentence_starts: Sequence[int] = ()  # by character
    user_data: dict[str, Any] = field(default_factory=dict)


def passage_of(marked: Marked, line: int, source: Source) -> Passage:
    text, log = marked.text, source.log
    unit, marks = _by_character(text, marked.marks)
    if unit:
        log.note(Flaw.OTHER_OFFSETS, line, f"they count {unit}")
    marks = [_trimmed(mark, text) for mark in marks]
    if marked.tokens:
        if not (aligned := align_words(marked.tokens, text)):
            raise BadRecord("the tokens do not spell the text")
        words, spaces = aligned
    else:
        doc = source.nlp.tokenizer(text)
        words, spaces = [token.text for token in doc], [bool(token.whitespace_) for token in doc]
    starts = token_starts(words, spaces)
    ids: dict[tuple[int, int, str], list[str]] = {}  # a span may be given once for each id
    for start, end, label, _, id in source.labeller.keep([mark for mark in marks if mark.label]):
        ids.setdefault((start, end, label), []).extend(map(str.strip, id.split("|")))
    spans = [
        Linked(*span, "|".join(dict.fromkeys(id for id in ids[span] if id not in _NO_ID)))
        for span in sorted(ids)
    ]
    unknown = [
        token
        for start, end, *_ in (mark for mark in marks if not mark.label)
        for token in range(bisect_right(starts, start) - 1, bisect_left(starts, end))
    ]
    firsts = {0, *(bisect_left(starts, start) for start in marked.sentence_starts)}
    return Passage(
        words,
        [line] * len(words),
        snap_spans(spans, text, words, starts, line, log),
        unknown if marked.is_complete else range(len(words)),
        spaces,
        sentence_starts=sorted(firsts - {len(words)}),
        spans=spans,
        as_text=not marked.tokens,
        fields=marked.fields,
        user_data=marked.user_data,
    )


def passages_of(
    items: Iterable[tuple[int, Any]], make: Callable[[Any, int], Any], source: Source
) -> Iterator[Passage]:
    """`make` takes an item and its line, and gives a Marked, a Passage or None."""
    for line, item in items:
        try:
            made = make(item, line)
            passage = passage_of(made, line, source) if isinstance(made, Marked) else made
        except (BadRecord, RecursionError) as error:
            source.log.invalid(line, str(error), holds_data=isinstance(error, _Shifted))
        # A tool's own structure is taken on trust, so a file of another shape fails in any way.
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            cause = f"this record does not follow its format ({type(error).__name__}: {error})"
            source.log.invalid(line, cause, "Check --format, fix the record")
        else:
            if passage and passage.words:
                yield passage


def joined(pieces: Sequence[Mark], text: str, line: int, source: Source) -> list[Mark]:
    """A span that is given in pieces: whole if only white space parts them, or else unknown."""
    pieces = sorted(pieces, key=lambda piece: piece.start)
    if len(pieces) == 1:
        return pieces
    gaps = (text[one.end : other.start] for one, other in pairwise(pieces))
    if not "".join(gaps).strip():
        return [pieces[0]._replace(end=pieces[-1].end)]
    shown = " … ".join(text[piece.start : piece.end] for piece in pieces)
    source.log.note(Flaw.DISCONTINUOUS_SPAN, line, f"{pieces[0].label} on {quoted(shown)}")
    return [Mark(piece.start, piece.end, "") for piece in pieces]


class _Shifted(BadRecord):
    pass


def _by_character(text: str, marks: list[Mark]) -> tuple[str, list[Mark]]:
    """Offsets count characters, unless another way of counting makes all the marks fit."""
    if not all(_fits(mark, text) for mark in marks):
        for unit, widths in _UNITS.items():
            places = list(accumulate(widths(text), initial=0))
            moved = [
                mark._replace(start=_place(places, mark.start), end=_place(places, mark.end))
                for mark in marks
            ]
            # With no text to check against, only a tool's known habits are credible.
            is_credible = unit.startswith(("UTF-16", "a Windows")) or all(m.said for m in marks)
            if is_credible and all(_fits(mark, text) for mark in moved):
                return unit, moved
    return "", marks


def _place(places: list[int], offset: int) -> int:
    at = bisect_right(places, offset) - 1
    return at if places[at] == offset else -1


def _fits(mark: Mark, text: str) -> bool:
    start, end, piece = mark.start, mark.end, text[mark.start : mark.end]
    if not 0 <= start < end <= len(text):
        return False
    if mark.said is not None:
        return piece.split() == mark.said.split()
    cuts_a_word = any(_INSIDE_A_WORD.match(text, at) for at in (start, end))
    return piece == piece.strip() and not cuts_a_word


def _trimmed(mark: Mark, text: str) -> Mark:
    start, end = mark.start, mark.end
    if not 0 <= start < end <= len(text):
        raise BadRecord(f"the span {start}-{end} does not fit a text of {len(text)} characters")
    if not (piece := text[start:end].strip()):
        raise BadRecord(f"the span {start}-{end} holds only white space")
    # Some exports drop quotation marks from a span's text, or write a line break as \n.
    if mark.said is not None and _NOT_A_LETTER.sub("", piece) != _NOT_A_LETTER.sub("", mark.said):
        raise _Shifted(
            f"the span {start}-{end} is {quoted(piece)} and not {quoted(mark.said)}; "
            "offsets must count Unicode code points"
        )
    start = text.index(piece, start)
    return mark._replace(start=start, end=start + len(piece))
