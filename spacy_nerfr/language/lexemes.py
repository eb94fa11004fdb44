"""Quicker twins of spaCy's lexical attributes. Computing them takes most of a tokenizer's time."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any

from spacy.attrs import NORM
from spacy.lang import lex_attrs
from spacy.lang.hi import lex_attrs as hindi
from spacy.lang.norm_exceptions import BASE_NORMS
from spacy.vocab import Vocab

_LONG = 100
_RUN = re.compile(r"((.)\2\2\2)\2+", re.DOTALL)
_HINDI_ENDINGS = [(len(group[0]), tuple(group)) for group in reversed(hindi._stem_suffixes)]


def speed_up(vocab: Vocab) -> None:
    """The values stay the same. A function that a language or a user has set is left alone."""
    getters: Any = vocab.lex_attr_getters  # type: ignore[attr-defined]
    getters.update({key: twins().get(each, each) for key, each in getters.items()})
    # spaCy wraps a language's own function in one that looks for exceptions first.
    if getattr(getters.get(NORM), "args", [None])[0] is hindi.norm:
        getters[NORM] = _hindi_norm


@cache
def twins() -> dict[Any, Callable[[str], Any]]:
    marks = [chr(code) for code in (*range(0x100), *range(0x2000, 0x3000))] + ["''", "``"]
    listed = ("is_bracket", "is_quote", "is_left_punct", "is_right_punct")
    methods = ("alpha", "ascii", "digit", "lower", "space", "title", "upper")
    by_name: dict[str, Callable[[str], Any]] = {
        **{n: frozenset(filter(getattr(lex_attrs, n), marks)).__contains__ for n in listed},
        **{f"is_{name}": getattr(str, f"is{name}") for name in methods},
        "lower": str.lower,
        "prefix": itemgetter(0),
        "suffix": itemgetter(slice(-3, None)),
        "word_shape": _shape,
        "like_url": _like_url,
        "like_email": _like_email,
    }
    return {getattr(lex_attrs, name): twin for name, twin in by_name.items()}


class _Shapes(dict[int, str]):
    def __missing__(self, code: int) -> str:
        return self.setdefault(code, lex_attrs.word_shape(chr(code)))


_SHAPES = _Shapes()


def _shape(text: str) -> str:
    return _shortened(text.translate(_SHAPES)) if len(text) < _LONG else "LONG"


@lru_cache(4096)
def _shortened(shape: str) -> str:
    return _RUN.sub(r"\1", shape)


def _hindi_norm(text: str) -> str:
    """spaCy's makes a call for each ending."""
    if text in BASE_NORMS:
        return BASE_NORMS[text]
    for length, endings in _HINDI_ENDINGS:
        if len(text) > length and text.endswith(endings):
            return text[:-length]
    return text


def _like_url(text: str) -> bool:
    return ("." in text or ":" in text) and lex_attrs.like_url(text)


def _like_email(text: str) -> bool:
    return "@" in text and lex_attrs.like_email(text)
