"""Which full stops belong to the word before them: initials, acronyms and abbreviations."""

import re
from collections.abc import Callable, Container, Iterator
from functools import lru_cache

from spacy_nerfr.language.data import english
from spacy_nerfr.language.data.scripts import SCRIPTS
from spacy_nerfr.language.normalize import normalize

FULL_STOPS = ".۔"
LONGEST_ABBREVIATION = 8  # characters before a stop, of one that is learned

_MOST_PARTS = 6  # of a listed abbreviation
_PART = re.compile(f"([^{FULL_STOPS}]+)([{FULL_STOPS}]?)")


def _listed(field: str) -> frozenset[str]:
    return frozenset(normalize(" ".join(getattr(script, field) for script in SCRIPTS)).split())


def _in_every_block(first: int, last: int) -> str:
    """The nine Brahmic blocks, from Devanagari to Malayalam, are laid out alike."""
    return "".join(f"{chr(at + first)}-{chr(at + last)}" for at in range(0x900, 0xD80, 0x80))


_LETTERS, _FINALS = _listed("letters"), _listed("finals")
_TITLES = _listed("titles") | {word[:-1] for word in english.ABBREVIATIONS}
_CONSONANT = f"[{_in_every_block(0x15, 0x39)}\u09f0\u09f1\u0b5f\u0b71][{_in_every_block(60, 60)}]?"
_SYLLABLE = re.compile(
    f"(?:[{_in_every_block(0x05, 0x14)}]|(?:{_CONSONANT}[{_in_every_block(0x4D, 0x4D)}])*"
    f"{_CONSONANT}[{_in_every_block(0x3E, 0x4C)}]?)[{_in_every_block(1, 3)}\u0a70]?"
    "|[\u0621-\u064a\u0671-\u06d3]"  # an Urdu letter
)

# Letters that are taken for a word, unless an initial stands beside them.
DOUBTFUL_LETTERS = _LETTERS & _FINALS


def is_in_our_scripts(text: str, with_urdu: bool) -> bool:
    """Whether half of the text is. Other languages than Urdu share its script."""
    ours = "\u0900-\u0d7f" + ("\u0600-\u06ff" if with_urdu else "")
    return 2 * len(re.findall(f"[{ours}]", text)) > len(text) - text.count(" ")


def respelled_titles(spell: Callable[[str], str]) -> frozenset[str]:
    """The forms that `spell` gives the listed titles, where those are not listed too."""
    return frozenset(spell("\n".join(_TITLES)).split()) - _TITLES


@lru_cache(4096)
def key_of(word: str) -> str:
    """The form in which abbreviations are listed."""
    return normalize(word).replace("۔", ".").removesuffix(".")


def is_shortened(key: str, learned: Container[str] = ()) -> bool:
    """Whether a stop after this word alone is the word's own."""
    return key in _TITLES or key in learned or (key not in _FINALS and _is_short(key))


def cut_at_stops(run: str, learned: Container[str]) -> Iterator[str]:
    """The tokens of words that have only single stops between them, and perhaps one after."""
    parts = _PART.findall(run)
    keys = [key_of(word) for word, _ in parts]
    at = 0
    while at < len(parts):
        if count := _abbreviation(keys[at:], bool(parts[-1][1]), learned):
            yield "".join(word + stop for word, stop in parts[at : at + count])
        else:
            yield from filter(None, parts[at])
        at += count or 1


def _abbreviation(keys: list[str], ends_in_stop: bool, learned: Container[str]) -> int:
    """How many of the first words make one abbreviation."""
    for count in range(min(len(keys), _MOST_PARTS), 1, -1):
        if (joined := ".".join(keys[:count])) in _TITLES or joined in learned:
            return count
    stopped = len(keys) - (not ends_in_stop)
    if not stopped:
        return 0
    first = keys[0]
    if first in _TITLES and not _is_letter(first) and stopped > 1 and _is_letter(keys[1]):
        return 1  # डॉ. before ए.पी.जे.
    short = next((i for i, key in enumerate(keys) if not _is_short(key)), len(keys))
    # था.वे is two sentences, and बी.जे.पी an acronym that lacks its last stop.
    if short > stopped == 1 and first in _FINALS and not all(map(_is_letter, keys)):
        return 0
    return short if short > 1 else int(is_shortened(first, learned))


def _is_letter(key: str) -> bool:
    return key in _LETTERS or (len(key) == 1 and key.isupper())


def _is_short(key: str) -> bool:
    return _is_letter(key) or _SYLLABLE.fullmatch(key) is not None
