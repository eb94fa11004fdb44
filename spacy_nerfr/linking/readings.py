"""What a mention may stand for: itself, its long form, or several names in one."""

import re
from collections.abc import Mapping, Sequence

from spacy_nerfr.decoding.abbreviations import is_short_form, long_form

_BRACKET = re.compile(r"[(\[]\s?([^\s()\[\],;]+(?: [^\s()\[\],;]+)?)\s?[)\],;]")
_REACH = 200  # characters before the bracket
_SENTENCE_END = re.compile(r"(?<=[a-z]{3}[.!?]) (?=[A-Z])|[;:] ")
_PIECE = re.compile(r"[^\s/(\[-]+")
_WORD = re.compile(r"\w+")
_AND = "and/or|and|or|और|तथा|एवं|या|व|आणि|ও|এবং|বা|y|en|et|und"
_JOINT = re.compile(rf",? (?:{_AND}|&) |, | ?/ ?")
_MOST_PARTS = 6


def abbreviations_in(
    text: str, spans: Sequence[tuple[int, int]], within: str | None = None
) -> dict[str, str]:
    """Each short form that the text defines, as in `tumor necrosis factor (TNF)`, and its long one.

    Where both are among the names in `spans`, their letters need not agree. With `within`, only
    the short forms that it holds are looked for.
    """
    found: dict[str, str] = {}
    ends = {end: start for start, end in spans}
    for bracket in _BRACKET.finditer(text):
        short, at = bracket[1], bracket.start()
        is_wanted = within is None or short.removesuffix("s") in within
        if not is_wanted or short in found or not is_short_form(short):
            continue
        end = at - (text[at - 1 : at].isspace())
        if end in ends and ends.get(bracket.end(1)) == bracket.start(1):
            found[short] = text[ends[end] : end]
        elif end < at:
            before = _SENTENCE_END.split(text[max(end - _REACH, 0) : end])[-1]
            if count := long_form(short, words := _PIECE.findall(before)):
                start = len(before)
                for word in reversed(words[-count:]):
                    start = before.rindex(word, 0, start)
                found[short] = before[start:]
    return {
        short: " ".join(long.split()) for short, long in found.items() if len(long) > len(short)
    }


def spelled_out(name: str, abbreviations: Mapping[str, str]) -> str:
    """The name with its short forms, singular or plural, replaced by their long ones."""

    def long(word: str) -> str:
        known = abbreviations.get
        return known(word) or known(word + "s") or known(word.removesuffix("s")) or word

    if (whole := long(name)) != name:
        # A long form may use an earlier short one.
        return _WORD.sub(lambda word: word[0] if word[0] == name else long(word[0]), whole)
    whole = _WORD.sub(lambda word: long(word[0]), name)
    # `von Hippel-Lindau (VHL) disease` says it twice.
    return re.sub(r" ?\(\w+\)", "", name) if whole != name and " (" in name else whole


def parts_of(name: str) -> list[list[str]]:
    """The ways to read a name as several, which share its last words, its first or none.

    `breast and ovarian cancer` may be `breast cancer` and `ovarian cancer`.
    """
    pieces = [piece.split() for piece in _JOINT.split(name)]
    if not (1 < len(pieces) <= _MOST_PARTS and all(pieces)):
        return []
    first, *middle, last = pieces
    ways = [
        [
            first + last[cut:],
            *(first[:kept] + each + last[cut:] for each in middle),
            first[:kept] + last,
        ]
        for kept in range(min(len(first), 4))
        for cut in range(1, min(len(last), 4) + 1)
    ]
    return [[" ".join(words) for words in way] for way in ways]
