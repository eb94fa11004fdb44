"""Finds where a text defines an abbreviation, by the method of Schwartz and Hearst (2003)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from spacy.strings import get_string_id

from spacy_nerfr.features.text.layout import Text

_OPENING = get_string_id("(")
_ENDS = (")", ";", ",")
_MOST_CHARACTERS, _MOST_TOKENS = 10, 7  # of a short form


class Definition(NamedTuple):
    """By position. The long form ends at a bracket, and the short form follows that."""

    start: int
    end: int
    length: int  # of the short form
    uses: list[int]  # each place in the Doc where the short form starts


def definitions_in(text: Text, plurals: bool = False) -> list[Definition]:
    """Only the first of each short form in a Doc. With `plurals`, `MIs` and `MI` are one."""
    if not len(brackets := np.flatnonzero(text.orths == _OPENING)):
        return []
    orths = np.where(text.peeled, 0, text.orths[text.tokens])
    doc_starts = text.tokens.searchsorted(text.doc_starts)
    found: dict[tuple[int, bytes], Definition] = {}
    for at, start, length in _candidates(text, orths, text.tokens.searchsorted(brackets)):
        doc, short = int(doc_starts.searchsorted(at, side="right")), orths[at + 1 : at + 1 + length]
        lasts = [short[-1]] * 2
        if plurals and (stem := text.strings[int(short[-1])].removesuffix("s")) != stem.lower():
            lasts = [np.uint64(get_string_id(form)) for form in (stem, stem + "s")]
        if (key := (doc, short[:-1].tobytes() + lasts[0].tobytes())) not in found:
            first, end = doc_starts[doc - 1 : doc + 1]
            endings = orths[first + length - 1 : end]
            uses = first + np.flatnonzero((endings == lasts[0]) | (endings == lasts[1]))
            for step in range(length - 1):
                uses = uses[orths[uses + step] == short[step]]
            found[key] = Definition(start, at, length, uses.tolist())
    return list(found.values())


def _candidates(text: Text, orths: np.ndarray, brackets: np.ndarray) -> Iterator[tuple[int, ...]]:
    """The bracket, the start of the long form, and the length of the short one."""

    def words(start: int, end: int) -> list[str]:
        return [text.strings[orth] for orth in orths[start:end].tolist()]

    sentences = text.starts.searchsorted(brackets, side="right")
    columns = (brackets, text.starts[sentences - 1], text.starts[sentences])
    for at, first, end in zip(*(each.tolist() for each in columns), strict=True):
        after = words(at + 1, min(at + 2 + _MOST_TOKENS, end))
        length = next((i for i, word in enumerate(after) if word in _ENDS), 0)
        short = "".join(after[:length])
        if is_short_form(short):
            before = words(max(first, at - 3 * len(short) - 5), at)
            if count := long_form(short, before):
                yield at, at - count, length


def is_short_form(word: str) -> bool:
    return 2 <= len(word) <= _MOST_CHARACTERS and word[0].isalnum() and word != word.lower()


def long_form(short: str, words: Sequence[str]) -> int:
    """How many of the last `words` spell out `short`, or 0.

    They must have its letters and digits in order, with the first at the start of a word.
    """
    letters = [letter for letter in short.lower() if letter.isalnum()]
    room = min(len(short) + 5, 2 * len(short))
    for count, word in enumerate(reversed(words), start=1):
        room -= word[:1].isalnum()
        if room < 0 or word == short:
            break
        word = word.lower()
        for at in reversed(range(len(word))):
            is_initial = not (at and word[at - 1].isalnum())
            if word[at] == letters[-1] and (len(letters) > 1 or is_initial):
                letters.pop()
                if not letters:
                    return count
    return 0
