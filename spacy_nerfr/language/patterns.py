"""Tokenizer rules for Hindi, Bengali and biomedical English.

Each is one pattern whose matches are the tokens of a stretch of text between spaces. spaCy runs it
as the infix rule, which reads left to right, so it finds the abbreviation in `गया।डॉ.` where prefix
and suffix rules could not.
"""

import re
import unicodedata
from collections.abc import Iterable
from types import ModuleType

from .data import english

PUNCTUATION = (
    r"!-/:-@\[-^`{-~"  # ASCII, but for the underscore
    "\u00a1-\u00a9\u00ab\u00ac\u00ae-\u00b1\u00b4\u00b6\u00b7\u00bb\u00bf\u00d7\u00f7"
    "\u0964\u0965\u09f7\u09f3"  # dandas, the danda's lookalike, the taka sign
    "\u2010-\u2027\u2030-\u205e\u20a0-\u20cf\u2122\u2190-\u2bff\u3001-\u3003\u3008-\u3011"
    "\U0001f000-\U0001faff"
)
# Not `\w`, which leaves out vowel signs and joiners.
_LETTER = rf"[^\s{PUNCTUATION}]"
# The fitted tokenizer's, which also knows Urdu's marks.
LETTER = rf"[^\s{PUNCTUATION}\u060c\u061b\u061f\u066a\u06d4\ufd3e\ufd3f]"
URL = r"(?:https?://|www\.)[^\s\"<>|।॥৷“”‘’]*[^\s\"<>|।॥৷“”‘’.,;:!?')\]}]"
EMAIL = r"[A-Za-z0-9][A-Za-z0-9._+-]*@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+"
MARK = r"\.{2,}|-{2,}|\S\ufe0f?"

# NFC splits these letters in two, but keyboards still produce them.
_NUKTA_LETTERS = {
    unicodedata.normalize("NFD", letter): letter
    for letter in map(chr, [*range(0x0958, 0x0960), 0x09DC, 0x09DD, 0x09DF])
}


def indic_abbreviation(language: ModuleType) -> str:
    """An abbreviation, an acronym or an initial, by the word lists in `hindi` or `bengali`."""
    initial = f"(?:{_any_of(language.LETTER_NAMES)}|{language.INITIAL}|[A-Z])"
    letter = f"(?:{initial}|{_any_of(language.AMBIGUOUS_LETTER_NAMES)})"
    part = f"(?:{letter}|{language.SYLLABLE})"
    word_end = f"(?!{_LETTER})"
    return "|".join(
        [
            rf"{_any_of(language.OPEN_ABBREVIATIONS)}(?:\.|{word_end})",
            _any_of(language.ABBREVIATIONS + english.ABBREVIATIONS),
            rf"(?:{letter}\.)+{letter}(?!\.){word_end}",  # बी.जे.पी
            rf"(?:{part}\.){{2,}}",  # बी.जे.पी. and भा.ज.पा.
            rf"{initial}\.",
        ]
    )


def indic_pattern(language: ModuleType) -> str:
    """The rules for the word lists in `hindi` or `bengali`.

    Hyphenated words stay whole, as names such as जम्मू-कश्मीर do in both languages' corpora.
    """
    abbreviation = indic_abbreviation(language)
    joint = r"[-‐‑'’&]|(?<=\d)[.,:/](?=\d)|(?<=[a-z])\.(?=[a-z])"
    word = f"{_LETTER}+(?:(?:{joint}){_LETTER}+)*"
    # Most words have no full stop, and the first branch spares them the lists.
    plain_word = rf"{_LETTER}+$"
    return rf"{plain_word}|{URL}|{EMAIL}|(?:{abbreviation})(?!\.)|{word}|{MARK}"


def biomedical_pattern() -> str:
    """The rules of the GENIA corpus, where `NF-kappa`, `CD4+` and `c-fos/c-jun` are tokens."""
    letter = r"""[^\s.,;:!?()\[\]{}<>=%&'"`‘’“”–—…-]"""
    body = rf"(?:{letter}|-(?!-))+"
    clitic = r"['’](?:s|re|ve|ll)\b(?!-)"
    # PU.1, 0.05 and 5'-flanking are whole. A full stop before a capitalised word lacks its space.
    joint = rf"\.(?![A-Z][a-z])|&|–|(?!{clitic})['’]"
    word = rf"(?:\.(?=\d))?{body}(?:(?:{joint}){body})*"
    # Any other capital is likelier to end a name and a sentence, as in "NF-kappa B."
    genus = rf"[{english.GENUS_INITIALS}]\.$"
    abbreviation = rf"{_any_of(english.ABBREVIATIONS)}|(?:[A-Za-z]\.){{2,}}|{genus}"
    return rf"[A-Za-z]+$|{URL}|{abbreviation}|{word}|{clitic}|``|''|{MARK}"


def _any_of(words: Iterable[str]) -> str:
    """Match the longest of `words`, with or without joiners and however a nukta is encoded."""
    ordered = sorted(words, key=len, reverse=True)
    pattern = "|".join(re.escape(unicodedata.normalize("NFC", word)) for word in ordered)
    for pair, letter in _NUKTA_LETTERS.items():
        pattern = pattern.replace(pair, f"(?:{pair}|{letter})")
    pattern = re.sub("[\u094d\u09cd]", "\\g<0>[\u200c\u200d]?", pattern)
    return f"(?:{pattern})"
