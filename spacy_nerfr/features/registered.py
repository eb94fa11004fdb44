"""The registered templates and attributes."""

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from spacy.util import registry

from ..errors import NerfrError
from ..settings import require_path
from .templates import Parts, Reduction, Template

if TYPE_CHECKING:
    from .attributes import Attribute

_GAZETTEER: dict[str, Any] = {"path": None, "ignore_case": False, "cross_fit": True}


@registry.misc("nerfr.window.v1")
def window(
    attributes: list[str],
    offsets: list[int],
    reduction: Reduction | None = None,
    beside: bool = False,
    whole: list[int] | None = None,
) -> list[Template]:
    """Each attribute at each offset.

    A reduction replaces the raw values, or with `beside` is added to them. It leaves alone the
    offsets listed in `whole`.
    """
    if isinstance(attributes, str) or not attributes or not isinstance(offsets, list | tuple):
        raise NerfrError('A window needs lists, as in attributes = ["lower"] and offsets = [0].')
    if stray := [offset for offset in whole or () if offset not in offsets]:
        raise NerfrError(f"`whole` lists {stray}, which the window's offsets lack. Leave that out.")
    reduced = [offset for offset in offsets if offset not in (whole or ())]
    return [
        template
        for name in attributes
        for template in _templates(((name, 0),), offsets, reduced, reduction, beside)
    ]


@registry.misc("nerfr.conjunctions.v1")
def conjunctions(
    patterns: list[str], reduction: Reduction | None = None, beside: bool = False
) -> list[Template]:
    """Attributes read together, as in `lower[-1] & lower[0]`: n-grams, or any other mixture."""
    if isinstance(patterns, str) or not patterns:
        raise NerfrError('Conjunctions need a list, as in patterns = ["lower[-1] & lower[0]"].')
    offsets: dict[Parts, list[int]] = {}
    for pattern in patterns:
        found = [re.fullmatch(r"\s*(.+)\[([-+]?\d+)\]\s*", part) for part in pattern.split("&")]
        if not all(found):
            raise NerfrError(f"Cannot read {pattern!r}. Write it as in 'lower[-1] & shape[0]'.")
        parts = sorted((int(part[2]), part[1]) for part in found if part)
        first = parts[0][0]
        offsets.setdefault(tuple((name, at - first) for at, name in parts), []).append(first)
    return [
        template
        for parts, firsts in offsets.items()
        for template in _templates(parts, firsts, firsts, reduction, beside)
    ]


@registry.misc("nerfr.gazetteer.v1")
def gazetteer(
    path: str | None = None,
    offsets: Sequence[int] = (0,),
    ignore_case: bool = False,
    cross_fit: bool = True,
) -> list[Template]:
    """Matches of the names in a file; or, with no `path`, of the training entities.

    `cross_fit` is for the latter: in training, a sentence is matched against other folds' names.
    """
    if not all(isinstance(flag, bool) for flag in (ignore_case, cross_fit)):
        raise NerfrError("A gazetteer's ignore_case and cross_fit must be true or false.")
    require_path(path)
    if path is not None and not cross_fit:
        raise NerfrError("cross_fit is for a gazetteer of training entities, which has no path.")
    settings = {"path": path, "ignore_case": ignore_case, "cross_fit": cross_fit}
    changed = {key: value for key, value in settings.items() if value != _GAZETTEER[key]}
    name = f"names:{json.dumps(changed, ensure_ascii=False)}" if changed else "names"
    return window([name], offsets)


@registry.misc("nerfr.names.v1")
def names(settings: dict[str, Any] | None = None) -> "Attribute":
    """The attribute behind `gazetteer`, whose settings it takes as one JSON object."""
    from .gazetteer import ListedNames, TrainingNames

    if not isinstance(settings or {}, dict) or (settings or {}).keys() - _GAZETTEER.keys():
        raise TypeError(f"it must be an object with some of {', '.join(_GAZETTEER)}")
    path, ignore_case, cross_fit = (_GAZETTEER | (settings or {})).values()
    return ListedNames(str(path), ignore_case) if path else TrainingNames(cross_fit, ignore_case)


def _templates(
    parts: Parts, offsets: list[int], reduced: list[int], reduction: Reduction | None, beside: bool
) -> list[Template]:
    if beside and reduction is None:
        raise NerfrError("`beside` adds a reduction to the raw values. Give the group a reduction.")
    if reduction is None or not reduced:
        return [Template(parts, tuple(offsets))]
    raw = [offset for offset in offsets if beside or offset not in reduced]
    templates = [Template(parts, tuple(raw))] if raw else []
    return [*templates, Template(parts, tuple(dict.fromkeys(reduced)), reduction)]


def _spelling(name: str, *arguments: Any) -> "Attribute":
    from . import spelling
    from .attributes import WordAttribute

    read = getattr(spelling, name)
    return WordAttribute(lambda words: read(words, *arguments))


def _annotation(name: str) -> "Attribute":
    from .annotation import Annotation

    return Annotation(name)


def _positive(number: int) -> int:
    if type(number) is not int or not 0 < number <= 100:
        raise TypeError("it must be a whole number from 1 to 100")
    return number


@registry.misc("nerfr.bias.v1")
def bias() -> "Attribute":
    return _spelling("bias")


@registry.misc("nerfr.word.v1")
def word() -> "Attribute":
    return _spelling("word")


@registry.misc("nerfr.lower.v1")
def lower() -> "Attribute":
    return _spelling("lower")


@registry.misc("nerfr.prefix.v1")
def prefix(length: int) -> "Attribute":
    return _spelling("prefix", _positive(length))


@registry.misc("nerfr.suffix.v1")
def suffix(length: int) -> "Attribute":
    return _spelling("suffix", _positive(length))


@registry.misc("nerfr.suffix_in.v1")
def suffix_in(suffixes: list[str]) -> "Attribute":
    if not isinstance(suffixes, list) or not all(isinstance(s, str) and s for s in suffixes):
        raise TypeError("it must be a list of suffixes")
    from ..language.normalize import normalize
    from .attributes import each_word

    endings = tuple(normalize(suffix).lower() for suffix in suffixes)
    return each_word(lambda word: word.lower().endswith(endings))


@registry.misc("nerfr.shape.v1")
def shape(longest_run: int = 1) -> "Attribute":
    return _spelling("shape", _positive(longest_run))


@registry.misc("nerfr.case.v1")
def case() -> "Attribute":
    return _spelling("case")


@registry.misc("nerfr.initial_capital.v1")
def initial_capital() -> "Attribute":
    return _spelling("initial_capital")


@registry.misc("nerfr.all_capitals.v1")
def all_capitals() -> "Attribute":
    return _spelling("all_capitals")


@registry.misc("nerfr.has_digit.v1")
def has_digit() -> "Attribute":
    return _spelling("has_digit")


@registry.misc("nerfr.number_word.v1")
def number_word() -> "Attribute":
    return _spelling("number_word")


@registry.misc("nerfr.symbols.v1")
def symbols() -> "Attribute":
    return _spelling("symbols")


@registry.misc("nerfr.root.v1")
def root() -> "Attribute":
    return _spelling("root")


@registry.misc("nerfr.length.v1")
def length() -> "Attribute":
    return _spelling("length")


@registry.misc("nerfr.elsewhere.v1")
def elsewhere(offset: int) -> "Attribute":
    from .document import Elsewhere

    if type(offset) is not int or not 0 < abs(offset) <= 2:
        raise TypeError("it must be -2, -1, 1 or 2")
    return Elsewhere(offset)


@registry.misc("nerfr.document_case.v1")
def document_case() -> "Attribute":
    from .document import DocumentCase

    return DocumentCase()


@registry.misc("nerfr.tag.v1")
def tag() -> "Attribute":
    return _annotation("TAG")


@registry.misc("nerfr.pos.v1")
def pos() -> "Attribute":
    return _annotation("POS")


@registry.misc("nerfr.lemma.v1")
def lemma() -> "Attribute":
    return _annotation("LEMMA")
