"""Where sentences start, in tokenized text of any language."""

import re
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
from spacy.strings import StringStore, get_string_id

from spacy_nerfr.support.arrays import Bools, Hashes, Ints

from .data import bengali, english, hindi
from .patterns import indic_abbreviation

# U+09F7 and the bar are what people type for a danda.
STOPS = frozenset([".", "?", "!", "।", "॥", "৷", "|", "||", "।।", "۔", "؟", "。", "！", "？"])
CLOSERS = frozenset([")", "]", "}", "”", "’", "»", "''"])
QUOTES = frozenset(['"', "'"])
CONTINUERS = frozenset([",", ";", ":", "."])

# A longer "sentence" in training data is a list, or text whose boundaries were lost.
LONGEST_TO_TRAIN_ON = 250

_LONGEST_ACRONYM = 32
_STOP_KEYS = np.sort(np.array([get_string_id(stop) for stop in STOPS], dtype=np.uint64))


def find_starts(
    words: Hashes,
    given: Hashes,
    blank: Bools,
    doc_starts: Ints,
    strings: StringStore,
    spell: Callable[[str], str] = str,
) -> Bools:
    """Mark the first token of each sentence. A boundary already set or ruled out stays so.

    words, given, blank: (tokens,), the ORTH, SENT_START and IS_SPACE of Docs laid end to end.
    doc_starts: (docs + 1,). spell: gives the words on either side of a stop their usual form.
    """
    starts = np.zeros(len(given) + 1, dtype=bool)
    starts[:-1] = given == 1
    starts[doc_starts] = True
    # Only a stop or a line break with undecided text after it needs a closer look.
    (candidates,) = ((given[1:] == 0) & ~starts[1:-1]).nonzero()
    keys = words[candidates]
    is_stop = _STOP_KEYS.take(_STOP_KEYS.searchsorted(keys), mode="clip") == keys
    candidates = candidates[is_stop | blank[candidates]]
    if not len(candidates):
        return starts[:-1]
    following = doc_starts.searchsorted(candidates, side="right")
    firsts, ends, passed = doc_starts[following - 1].tolist(), doc_starts[following].tolist(), 0
    for at, first, end in zip(candidates.tolist(), firsts, ends, strict=True):
        if at >= passed:
            passed, is_start = _next_sentence(words, at, first, end, starts, strings, spell)
            if is_start and given[passed] == 0:
                starts[passed] = True
    return starts[:-1]


def break_long(words: Hashes, starts: Bools, blank: Bools, strings: StringStore) -> Bools:
    """More starts in each overlong sentence: by the usual rule, and failing that at even steps."""
    firsts = np.append(np.flatnonzero(starts), len(starts))
    lengths = np.diff(firsts)
    if lengths.max(initial=0) <= LONGEST_TO_TRAIN_ON:
        return starts
    given = as_marks(starts) * ~np.repeat(lengths > LONGEST_TO_TRAIN_ON, lengths)
    starts = find_starts(words, given, blank, firsts, strings)
    tokens = np.arange(len(starts))
    return (tokens - np.maximum.accumulate(tokens * starts)) % LONGEST_TO_TRAIN_ON == 0


def as_marks(starts: Bools) -> Hashes:
    """The values of SENT_START: 1 and -1."""
    return np.where(starts, 1, -1).view(np.uint64)


def _next_sentence(
    words: Hashes,
    at: int,
    first: int,
    end: int,
    starts: Bools,
    strings: StringStore,
    spell: Callable[[str], str],
) -> tuple[int, bool]:
    """The first token after the closing marks at `at`, and whether it starts a sentence."""
    mark = strings[words.item(at)]
    if mark not in STOPS and not (mark.isspace() and mark.count("\n") > 1):
        return at + 1, False
    paragraph, quoted = False, False
    for after in range(at, end):
        word = strings[words.item(after)]
        if after > at and starts[after]:
            return after, False
        if word.isspace():
            paragraph = paragraph or word.count("\n") > 1
        elif paragraph:
            return after, not (starts[at] and mark.isspace())
        elif word in QUOTES and not quoted and _closes_quote(words[first:], after - first):
            quoted = True
        elif word not in STOPS and word not in CLOSERS:
            is_lower = mark in ".?!" and word.islower() and spell(word)[:1].islower()
            if is_lower or word in CONTINUERS:
                return after, False
            before = "" if starts[at] else strings[words.item(at - 1)]
            return after, not (mark == "." and _is_shortened(spell(before)))
    return end, False


def _closes_quote(words: Hashes, at: int, reach: int = 60) -> bool:
    """A straight quote closes if an odd number of its kind stand shortly before it in its Doc."""
    return bool(np.count_nonzero(words[max(0, at - reach) : at] == words[at]) % 2)


@lru_cache(4096)
def _is_shortened(word: str) -> bool:
    """Whether a full stop split off this word is an initial's or an abbreviation's."""
    if len(word) == 1 and word.isupper():
        return True
    if "\u0900" <= word[:1] <= "\u09ff":  # Devanagari and Bengali
        return len(word) <= _LONGEST_ACRONYM and bool(_indic_shortened().fullmatch(f"{word}."))
    return f"{word}." in english.ABBREVIATIONS


@cache
def _indic_shortened() -> re.Pattern[str]:
    return re.compile("|".join(map(indic_abbreviation, (hindi, bengali))))
