"""One spelling for the many encodings of a word. Saved models depend on it: never change it."""

import re
import unicodedata
from itertools import groupby

# Listed, not looked up, so that a newer Unicode database cannot change a model's features.
_INVISIBLE = (
    "\u00ad\u034f\u061c\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff"
    "\ufff9-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e01ef"
)
_INVISIBLE_OR_DIGIT = re.compile(rf"[{_INVISIBLE}]|(?![0-9])(\d)")

# The common cases, which `str.replace` settles far sooner than NFC would.
_REPLACEMENTS = (
    # Khanda ta is also typed as ta, virama, joiner, and the joiner goes.
    ("\u09ce", "\u09a4\u09cd"),
    ("\u09f7", "\u0964"),  # a currency numerator that looks like the danda
    ("\u09dc", "\u09a1\u09bc"),
    ("\u09df", "\u09af\u09bc"),
    ("\u095c", "\u0921\u093c"),
)

# Characters that stay as they are beside each other, but for the pairs named below.
_STABLE = (
    "\x00-\u00ac\u00ae-\u02ff"  # Latin
    "\u0391-\u03ce\u0400-\u0482"  # Greek, Cyrillic
    "\u0900-\u093b\u093d-\u0950\u0960-\u0965\u0970-\u097f"  # Devanagari
    "\u0980-\u09bb\u09bd-\u09cd\u09f0-\u09fb"  # Bengali
    "\u2010-\u2027\u20a0-\u20bf\u4e00-\u9fff"  # punctuation, currency, Han
)
# The pattern opens with a character class, for which `re` has a fast scan. The lookbehind
# excuses a nukta on a letter that it does not combine with.
_UNSTABLE = re.compile(f"[^{_STABLE}](?<![\u0915-\u0927\u092b\u0995-\u09b9][\u093c\u09bc])")
# Both halves of the Bengali vowel sign O are stable alone, and too common to stop at.
_SPLIT_O, _WHOLE_O = "\u09c7\u09be", "\u09cb"

_LONG_LINE = 256


def normalize(text: str) -> str:
    """Return `text` in NFC, with no invisible characters and with ASCII digits.

    Khanda ta becomes ta and virama, and U+09F7 the danda. Case is kept. Lines are independent,
    so many words can be joined by newlines and normalised in one call; a line may end up empty.
    """
    if text.isascii():
        return text
    for old, new in _REPLACEMENTS:
        if old in text:
            text = text.replace(old, new)
    if _SPLIT_O[0] in text:
        text = text.replace(_SPLIT_O, _WHOLE_O)
    parts: list[str] = []
    done = 0
    while found := _UNSTABLE.search(text, done):
        start = text.rfind("\n", 0, found.start()) + 1
        end = text.find("\n", found.end())
        if end < 0:
            end = len(text)
        parts += text[done:start], _normalize_line(text[start:end])
        done = end
    parts.append(text[done:])
    return "".join(parts)


def _normalize_line(line: str) -> str:
    line = _INVISIBLE_OR_DIGIT.sub(_ascii_digit_or_nothing, line)
    if len(line) > _LONG_LINE:
        line = _decompose(line)
    return unicodedata.normalize("NFC", line)


def _ascii_digit_or_nothing(match: re.Match[str]) -> str:
    return str(int(match[1])) if match[1] else ""


def _decompose(line: str) -> str:
    """NFD, without the insertion sort that makes Python's quadratic on a long run of marks."""
    characters = "".join(unicodedata.normalize("NFD", character) for character in line)
    runs = groupby(characters, key=lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(run, key=unicodedata.combining)) for _, run in runs)
