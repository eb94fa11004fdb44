"""The spacing that a person would have typed between the tokens of a corpus."""

import re
from collections.abc import Sequence

_CLOSERS = frozenset(".,;:!?)]}%…।॥৷|”’»")
_OPENERS = frozenset([*"([{“‘«¿¡$£₹৳", "``"])
# Each of these opens and closes by turns.
_STRAIGHT_QUOTES = ('"', "'")
_CLITIC = re.compile(r"['’](?:s|m|d|re|ve|ll)|n['’]t", re.IGNORECASE)


def natural_spaces(words: Sequence[str]) -> list[bool]:
    """Whether a space follows each of a sentence's words. None follows the last."""
    spaces = [True] * len(words)
    open_quotes: set[str] = set()
    for i, word in enumerate(words):
        before = words[i - 1] if i else ""
        is_last = i == len(words) - 1
        if word in _STRAIGHT_QUOTES:
            # A quotation may have begun in an earlier sentence.
            ends_clause = is_last or words[i + 1] in _CLOSERS
            closes = word in open_quotes or ends_clause or _is_apostrophe(word, before)
            opens = not closes
        else:
            closes, opens = _leans_left(word, before), word in _OPENERS
        # Corpora also glue quotation marks to words.
        for quote in _STRAIGHT_QUOTES:
            if word.startswith(quote) and not closes:
                open_quotes.add(quote)
            if word.endswith(quote) and not opens:
                open_quotes.discard(quote)
        if closes and i:
            spaces[i - 1] = False
        if opens or is_last:
            spaces[i] = False
    return spaces


def _is_apostrophe(quote: str, before: str) -> bool:
    """As in "the patients' cells" and "the 5' end"."""
    return quote == "'" and before.endswith(("s", "3", "5"))


def _leans_left(word: str, before: str) -> bool:
    if word[:1] in _CLOSERS:
        return not word[1:2].isdigit()  # .05
    if word[:1] in ("-", "/") and word[1:2].isalnum():
        return before in (")", "]")  # (IL)-2
    return word == "''" or _CLITIC.fullmatch(word) is not None
