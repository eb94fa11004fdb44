"""Where a text can be answered again, as in a labelling tool, only its latest answer counts."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from spacy.tokens import Doc

from .passage import ANSWERED

T = TypeVar("T")


def latest(items: Iterable[T], answer: Callable[[T], tuple[str, str | None]]) -> list[T]:
    """`answer` gives an item's text, and when it was answered, as a string that sorts.

    Of equals the last counts. An item with no time stays, since a corpus may repeat a sentence.
    """
    kept: dict[object, tuple[str, T]] = {}
    for item in items:
        text, when = answer(item)
        key = len(kept) if when is None else text
        if key not in kept or (when or "") >= kept[key][0]:
            kept[key] = when or "", item
    return [item for _, item in kept.values()]


def latest_docs(docs: Iterable[Doc]) -> list[Doc]:
    """For the Docs of several files, of which each later export holds the earlier ones."""

    def answer(doc: Doc) -> tuple[str, str | None]:
        return doc.text if ANSWERED in doc.user_data else "", doc.user_data.get(ANSWERED)

    return latest(docs, answer)
