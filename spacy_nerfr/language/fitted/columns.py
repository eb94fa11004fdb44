"""Cuts many texts into tokens and sentences at once, as arrays and with no Doc."""

import re
import struct
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from spacy.attrs import IDX, LENGTH, ORTH, SENT_START
from spacy.strings import StringStore
from spacy.tokens import Doc

from spacy_nerfr.language.linear import MAX_STRETCH
from spacy_nerfr.language.sentences import as_marks, find_starts
from spacy_nerfr.support.arrays import Bools, Hashes, Ints

from .boundaries import known_boundaries, unbroken
from .cutter import Cutter

# As in spaCy, one space after a token belongs to it, and other white space is a token.
_STRETCHES = re.compile(r"\S+ ?|\s+")
# A token's key, its length, that with its space, and whether it is white space.
_TOKEN = struct.Struct("=4Q")
# About 250 bytes each. Languages with many endings have many forms of each word.
_MOST_REMEMBERED = 200_000


class Columns(NamedTuple):
    """The tokens of some texts, end to end. All but the last two have the shape (tokens,)."""

    orths: Hashes  # keys in `strings`
    starts: Ints  # the first character, counted within the token's own text
    lengths: Ints
    blank: Bools
    sentence_marks: Hashes  # SENT_START, as the tokenizer leaves it
    doc_starts: Ints  # (texts + 1,), the first token of each
    strings: StringStore

    @classmethod
    def of_docs(cls, docs: Sequence[Doc], strings: StringStore) -> Self:
        arrays = [doc.to_array([ORTH, IDX, LENGTH, SENT_START]) for doc in docs]
        orths, starts, lengths, marks = np.concatenate([np.empty((0, 4), np.uint64), *arrays]).T
        # Not IS_SPACE, which a bare vocabulary leaves unset.
        keys = [key for key in np.unique(orths).tolist() if strings[key].isspace()]
        blank = np.isin(orths, np.array(keys, dtype=np.uint64))
        bounds = np.cumsum([0, *map(len, arrays)])
        return cls(orths, starts.astype(int), lengths.astype(int), blank, marks, bounds, strings)

    def sentence_starts(self) -> Bools:
        """(tokens,): the first of each sentence."""
        marks = self.sentence_marks
        return find_starts(self.orths, marks, self.blank, self.doc_starts, self.strings)


class ColumnCutter:
    """Cuts each distinct stretch between spaces once. Its memory is bounded."""

    def __init__(self, cutter: Cutter) -> None:
        self._known = _Stretches(cutter)

    def __call__(self, texts: Sequence[str]) -> Columns:
        known = self._known
        if known.load > _MOST_REMEMBERED:
            known = self._known = _Stretches(known.cutter)
        whole = (unbroken(text, known.cutter) if "\n" in text else text for text in texts)
        stretches = chain.from_iterable(map(_STRETCHES.findall, whole))
        packed = np.frombuffer(b"".join(map(known.__getitem__, stretches)), dtype=np.int64)
        orths, lengths, widths, blank = packed.reshape(-1, 4).T.copy()
        places, firsts = np.cumsum(widths) - widths, np.cumsum([0, *map(len, texts)])
        doc_starts = places.searchsorted(firsts)
        starts = places - np.repeat(firsts[:-1], np.diff(doc_starts))

        boundaries = {
            first + at: is_start
            for first, text in zip(firsts.tolist(), texts, strict=False)
            for at, is_start in known_boundaries(text, known.cutter).items()
        }
        marks = np.zeros(len(places), dtype=np.uint64)
        marks[doc_starts[doc_starts < len(marks)]] = 1
        mark_boundaries(marks, places, boundaries)
        keys = orths.view(np.uint64)
        return Columns(keys, starts, lengths, blank == 1, marks, doc_starts, known.strings)


def mark_boundaries(marks: Hashes, places: Ints, boundaries: dict[int, bool]) -> None:
    """Write to SENT_START. places: (tokens,), the first character of each."""
    if boundaries:
        tokens = places.searchsorted(list(boundaries))
        is_exact = places.take(tokens, mode="clip") == list(boundaries)
        marks[tokens[is_exact]] = as_marks(np.array(list(boundaries.values())))[is_exact]


class _Stretches(dict[str, bytes]):
    """The packed tokens of each stretch."""

    def __init__(self, cutter: Cutter) -> None:
        self.cutter, self.strings, self.load = cutter, StringStore(), 0

    def __missing__(self, stretch: str) -> bytes:
        pack, add = _TOKEN.pack, self.strings.add
        if stretch[0].isspace():
            packed = pack(add(stretch), len(stretch), len(stretch), True)
        else:
            *words, last = self.cutter.split(stretch.rstrip(" "))
            packed = pack(add(last), len(last), len(last) + (stretch[-1] == " "), False)
            if words:
                packed = b"".join([pack(add(w), len(w), len(w), False) for w in words]) + packed
        self.load += 1 if len(stretch) <= MAX_STRETCH else len(stretch)
        self[stretch] = packed
        return packed
