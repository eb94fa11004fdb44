"""Case endings that are written joined to a name, and are no part of it."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property

# If fewer names than this have an ending outside them, those are slips of the annotators.
LEAST_SHARE_OF_NAMES = 0.02
SHORTEST_STEM = 2
_MOST_ENDINGS = 3  # on one word
_JOINERS = "\u200c\u200d"
_VIRAMA = 9  # its combining class


@dataclass(frozen=True)
class Endings:
    """sure: cut off any word. unsure: cut off only a word of `stems`. Those are never cut."""

    sure: frozenset[str] = frozenset()
    unsure: frozenset[str] = frozenset()
    stems: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.sure or self.unsure)

    def split(self, word: str) -> list[str]:
        """The stem and its endings, which together spell the word."""
        if word[-1] not in self._by_last_letter:
            return [word]
        if known := self._down_to_a_stem(word, _MOST_ENDINGS):
            return known
        for stem, ending in self._cuts(word):
            # A virama binds two consonants: शर्मा has no ending मा.
            if ending in self.sure and unicodedata.combining(stem[-1]) != _VIRAMA:
                bare = stem.rstrip(_JOINERS) or stem
                return [bare, word[len(bare) :]]
        return [word]

    def _down_to_a_stem(self, word: str, most: int) -> list[str] | None:
        if word in self.stems:
            return [word]
        cuts = self._cuts(word) if most else []
        for stem, _ in reversed(cuts):
            for bare in (stem, stem.rstrip(_JOINERS)):
                if bare in self.stems:
                    return [bare, word[len(bare) :]]
        for stem, ending in cuts:
            if ending in self.sure and (inner := self._down_to_a_stem(stem, most - 1)):
                return [*inner, ending]
        return None

    def _cuts(self, word: str) -> list[tuple[str, str]]:
        """The longest ending first."""
        return [
            (word[: -len(ending)], ending)
            for ending in self._by_last_letter.get(word[-1], ())
            if word.endswith(ending) and len(word) - len(ending) >= SHORTEST_STEM
        ]

    @cached_property
    def _by_last_letter(self) -> dict[str, list[str]]:
        table: dict[str, list[str]] = {}
        for ending in sorted(filter(None, self.sure | self.unsure), key=len, reverse=True):
            table.setdefault(ending[-1], []).append(ending)
        return table


NO_ENDINGS = Endings()
