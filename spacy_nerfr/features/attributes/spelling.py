"""The built-in attributes of a word's spelling, each for many words at once."""

from functools import cache

import numpy as np

from spacy_nerfr.features.text.strings import Strings
from spacy_nerfr.features.text.words import CASELESS, DIGIT, LOWER, UPPER, Words, is_alphanumeric
from spacy_nerfr.language.data import bengali, english, hindi
from spacy_nerfr.language.normalize import normalize
from spacy_nerfr.support.arrays import Bools
from spacy_nerfr.support.index import KeyIndex

from .base import flags

_CASES = Strings.of(["", "lower", "title", "upper", "mixed"])
_LENGTHS = Strings.of([*map(str, range(12)), "12+"])


def bias(words: Words) -> Strings:
    return flags(np.ones(len(words), dtype=bool))


def word(words: Words) -> Strings:
    return words.form


def lower(words: Words) -> Strings:
    return words.lower


def prefix(words: Words, length: int) -> Strings:
    return words.form.first(length)


def suffix(words: Words, length: int) -> Strings:
    return words.lower.last(length)


def suffix_in(words: Words, suffixes: list[str]) -> Strings:
    endings = tuple(words.spelling(each).lower() for each in suffixes)
    found = [each.lower().endswith(endings) for each in words.form.tolist()]
    return flags(np.array(found, dtype=bool))


def shape(words: Words, longest_run: int) -> Strings:
    """`NF-kappa2` is `X-xd` with runs of one, and `XX-xxd` with runs of two."""
    return _shorten_runs(words.shape, longest_run)


def case(words: Words) -> Strings:
    uppers, lowers = words.count(UPPER), words.count(LOWER)
    kinds = np.where(lowers > 0, 4, 3)
    kinds[(uppers == 1) & _starts_upper(words) & (lowers > 0)] = 2
    kinds[uppers == 0] = 1
    kinds[uppers + lowers == 0] = 0
    return _CASES.take(kinds)


def initial_capital(words: Words) -> Strings:
    return flags(_starts_upper(words))


def all_capitals(words: Words) -> Strings:
    return flags((words.count(UPPER) > 0) & (words.count(LOWER) == 0))


def has_digit(words: Words) -> Strings:
    return flags(words.count(DIGIT) > 0)


def number_word(words: Words) -> Strings:
    return flags(_number_words().find(words.lower.hashes()) > 0)


def symbols(words: Words) -> Strings:
    """The characters that are neither letters nor digits: `-+` for `T-CD4+`."""
    return words.form.keeping(~is_alphanumeric(words.shape.codes)).first(3)


def root(words: Words) -> Strings:
    """Lower case, without symbols, a run of digits as `0`: `il0` for `IL-12` and `IL2`."""
    shapes = words.shape.codes
    digits = shapes == DIGIT
    keep = (shapes == LOWER) | (shapes == UPPER) | (shapes == CASELESS) | digits
    keep[1:] &= ~(digits[1:] & digits[:-1])
    codes = np.where(digits, np.uint32(ord("0")), words.lower.codes)
    return Strings(codes, words.form.starts, words.form.ends).keeping(keep)


def length(words: Words) -> Strings:
    return _LENGTHS.take(np.minimum(words.form.lengths, len(_LENGTHS) - 1))


@cache
def _number_words() -> KeyIndex:
    listed = [normalize(each) for data in (hindi, bengali, english) for each in data.NUMBER_WORDS]
    index = KeyIndex(len(listed))
    index.add(Strings.of(listed).hashes())
    return index


def _starts_upper(words: Words) -> Bools:
    return words.shape.codes[words.shape.starts] == UPPER


def _shorten_runs(strings: Strings, longest: int) -> Strings:
    codes = strings.codes
    keep = np.zeros(len(codes), dtype=bool)
    for back in range(1, longest + 1):
        keep[back:] |= codes[back:] != codes[:-back]
        keep[np.minimum(strings.starts + back - 1, strings.ends)] = True
    return strings.keeping(keep)
