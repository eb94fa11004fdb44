"""What an attribute is, and how its name finds it.

A name is `NAME` or `NAME:ARGUMENT`, with the argument in JSON. NAME is a function in
`spacy.registry.misc`, or short for `nerfr.NAME.v1`. Models save these names.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import catalogue
import numpy as np
from spacy.util import registry

from ..arrays import Bools, Hashes, Ints
from ..errors import NerfrError
from . import registered  # noqa: F401  (a spawned process has not been through the entry point)
from .index import gather
from .strings import Strings
from .words import Words

if TYPE_CHECKING:
    from spacy.language import Language

    from .gold import Gold
    from .text import Text

# The value beyond the ends of a sentence. No normalised word holds a line break.
EDGE = "\n"
_YES = Strings.of(["yes"])


class Column(NamedTuple):
    """The value at padded position `p` is `values[index[p]]`. An empty value is no feature."""

    values: Strings
    index: Ints  # type: ignore[assignment]  # hides tuple.index


@dataclass(frozen=True)
class WordAttribute:
    """Depends on the word alone, so it is computed once a word type and its scores are cached."""

    read: Callable[[Words], Strings]


class ContextAttribute(ABC):
    """Depends on more than the word: other annotation, a list of names, the document."""

    needs: str | None = None  # a spaCy token attribute that Docs must have, such as "TAG"
    uses: tuple[str, ...] = ()  # the word attributes that it asks `Text.keys` for

    @abstractmethod
    def read(self, text: "Text") -> Column:
        """The values in some text. `Text.column` makes the result."""

    def keys(self, text: "Text") -> Hashes:
        """(padded,): the key of each value. Tagging needs no more, and may get it quicker."""
        column = self.read(text)
        return gather(column.values.hashes(), column.index)

    def prepare(self, nlp: "Language") -> None:  # noqa: B027
        """Called before `fit`, with the pipeline that is being trained."""

    def fit(self, text: "Text", gold: "Gold") -> Column:
        """Learn from the training text, and give the values to train on."""
        return self.read(text)

    def to_data(self) -> dict[str, Any]:
        """What `fit` learned, as JSON values and arrays."""
        return {}

    def from_data(self, data: dict[str, Any]) -> None:  # noqa: B027
        """Restore what `to_data` gave."""


Attribute = WordAttribute | ContextAttribute


def flags(holds: Bools) -> Strings:
    """`yes` where something holds, and no value elsewhere."""
    return Strings(_YES.codes, np.zeros(len(holds), dtype=np.int64), holds * _YES.ends[0])


def each_word(function: Callable[[str], object]) -> WordAttribute:
    """Make an attribute of a function of one normalised word. None and False give no feature."""

    def as_text(value: object) -> str:
        return "" if value is None or value is False else "yes" if value is True else str(value)

    return WordAttribute(lambda words: Strings.of([as_text(function(w)) for w in words.texts]))


def find_attribute(name: str) -> Attribute:
    function, _, argument = name.partition(":")
    # `in` and `get` on a registry read every installed package's entry points first.
    make = catalogue.REGISTRY.get((*registry.misc.namespace, f"nerfr.{function}.v1"))
    if make is None and function not in registry.misc:
        raise NerfrError(
            f"Unknown attribute {name!r}. Check its spelling; if it is your own, import the file "
            "that registers it in spacy.registry.misc, or pass that file with --code."
        )
    try:
        made = (make or registry.misc.get(function))(*([json.loads(argument)] if argument else []))
    except (TypeError, json.JSONDecodeError) as error:
        raise NerfrError(
            f"The attribute {name!r} has a missing or wrong argument ({error}). "
            "Write it as NAME or NAME:ARGUMENT, as in suffix:3."
        ) from None
    if isinstance(made, WordAttribute | ContextAttribute):
        return made
    if not callable(made):
        raise NerfrError(f"{function!r} is no attribute: it must return a function of a word.")
    return each_word(made)
