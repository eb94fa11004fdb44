"""The spacing that a person would have typed between the tokens of a corpus."""

import re
import unicodedata
from collections.abc import Sequence

_CLOSERS = frozenset(".,;:!?)]}%…।॥৷|”’»")
_OPENERS = frozenset("([{“‘«¿¡$£₹৳")
# Each of these opens and closes by turns.
_STRAIGHT_QUOTES = ('"', "'")
_CLITIC = re.compile(r"['’](?:s|m|d|re|ve|ll)|n['’]t", re.IGNORECASE)


def natural_spaces(words: Sequence[str]) -> list[bool]:
    """Whether a space follows each of a sentence's words. None follows the last."""
    spaces = [True] * len(words)
    open_quotes: set[str] = set()
    for i, word in enumerate(words):
        closes = opens = False
        if word in _STRAIGHT_QUOTES:
            closes = word in open_quotes or _is_stray_closer(words, i)
            opens = not closes
            if opens:
                open_quotes.add(word)
            else:
                open_quotes.discard(word)
        elif word:
            closes = word == "''" or _closes(word)
            opens = word == "``" or word in _OPENERS
            # Corpora also glue quotation marks to words.
            for quote in _STRAIGHT_QUOTES:
                if word.endswith(quote):
                    open_quotes.discard(quote)
                elif word.startswith(quote) and not closes:
                    open_quotes.add(quote)
        if closes and i:
            spaces[i - 1] = False
        if opens or i == len(words) - 1:
            spaces[i] = False
    return spaces


def _closes(word: str) -> bool:
    if word[0] in _CLOSERS and all(unicodedata.category(c)[0] in "PS" or c == "৷" for c in word):
        return True
    return _CLITIC.fullmatch(word) is not None


def _is_stray_closer(words: Sequence[str], i: int) -> bool:
    """A quotation that began in an earlier sentence ends here, or this is a plural possessive."""
    if i == len(words) - 1 or words[i + 1] in _CLOSERS:
        return True
    return words[i] == "'" and i > 0 and words[i - 1].endswith("s")
