"""What every writer takes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from spacy.tokens import Doc

from spacy_nerfr.corpus.offsets import linked_spans
from spacy_nerfr.corpus.passage import FIELDS

# Under which tools keep a text's annotation. What a record had there is out of date.
SPAN_KEYS = ("spans", "ents", "entities", "label", "labels")
_OUT_OF_DATE = ("text", "_input_hash", "_task_hash", "_view_id")
VERDICTS = ("accept", "reject", "ignore")  # Prodigy's, under `answer`


@dataclass(frozen=True)
class Entry:
    """A document. `record` has its `text`, its `ents` and the other fields that it came with."""

    doc: Doc
    record: dict[str, Any]
    predicted: bool = False
    with_pos: bool = False  # also where a format does not usually have it

    @classmethod
    def of(cls, doc: Doc) -> Self:
        """From a labelled Doc."""
        ents = [
            {"start": start, "end": end, "label": label} | ({"id": id} if id else {})
            for start, end, label, id in linked_spans(doc)
        ]
        return cls(doc, {**doc.user_data.get(FIELDS, {}), "text": doc.text, "ents": ents})

    @property
    def text(self) -> str:
        return self.record["text"]

    @property
    def ents(self) -> list[dict[str, Any]]:
        """Each has `start`, `end` and `label`, and may have `score` and `id`."""
        return self.record["ents"]

    @property
    def fields(self) -> dict[str, Any]:
        """All but the text and its annotation."""
        return fields_of(self.record)

    @property
    def is_labelled(self) -> bool:
        return self.predicted or self.doc.has_annotation("ENT_IOB")


def fields_of(record: dict[str, Any]) -> dict[str, Any]:
    """A `label` that is no list is the class of the whole text."""
    return {
        key: value
        for key, value in record.items()
        if key not in _OUT_OF_DATE
        and not (isinstance(value, list) and (key in SPAN_KEYS or key == "tokens"))
        and not (key == "answer" and value in VERDICTS)
    }


def edges(ents: Iterable[dict[str, Any]]) -> Iterator[tuple[int, dict[str, Any], bool]]:
    """Each place where an entity opens (True) or closes, in order, the inner ones inside."""
    opened: list[dict[str, Any]] = []
    for entity in sorted(ents, key=lambda each: (each["start"], -each["end"])):
        while opened and opened[-1]["end"] <= entity["start"]:
            yield opened[-1]["end"], opened.pop(), False
        if not opened or entity["end"] <= opened[-1]["end"]:  # brackets cannot cross
            opened.append(entity)
            yield entity["start"], entity, True
    yield from ((entity["end"], entity, False) for entity in reversed(opened))
