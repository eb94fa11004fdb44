"""How well a pipeline links names to ids."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from spacy_nerfr.corpus.mention import Mention
from spacy_nerfr.corpus.offsets import linked_spans
from spacy_nerfr.linking.dictionary import ids_in
from spacy_nerfr.pipeline.linker import linkers_of
from spacy_nerfr.support.tally import Tally

HEADERS = ("Ids by document", "Precision", "Recall", "F1", "Pairs")


class LinkScores(NamedTuple):
    """Two measures, since a linker can be judged alone or after the recogniser.

    accuracy  the share of annotated mentions with an id whose best link has just their ids
    concepts  by type, of the (document, id) pairs that the pipeline's own mentions give
    """

    accuracy: float
    concepts: dict[str, Tally]

    def to_json(self) -> dict[str, Any]:
        figures = {
            k: {"p": t.precision, "r": t.recall, "f": t.f1} for k, t in self.concepts.items()
        }
        return {"link_accuracy": self.accuracy, "concepts_per_type": figures}

    def rows(self) -> list[list[str]]:
        """In percent, under HEADERS."""
        return [
            [label, *(f"{100 * x:.2f}" for x in (t.precision, t.recall, t.f1)), f"{t.expected:,}"]
            for label, t in self.concepts.items()
        ]


def link_scores(
    nlp: Language, gold: Sequence[Doc], tagged: Sequence[Doc], rename: Callable[[str], str | None]
) -> LinkScores | None:
    """None unless the pipeline has a linker and the annotation has ids."""
    if not (linkers := linkers_of(nlp)):
        return None
    annotated = [linked_spans(doc) for doc in gold]
    spans = (((doc, at), span) for doc, own in enumerate(annotated) for at, span in enumerate(own))
    if not (asked := {at: ids_in(span.id) for at, span in spans if span.id and rename(span.label)}):
        return None
    # A linker knows each type by the name that it was trained with.
    own = [label for labels in nlp.pipe_labels.values() for label in labels]
    label_of = {rename(label): label for label in own} | {label: label for label in own}
    mentions = [[Mention(a, b, label_of.get(x, x)) for a, b, x, _ in doc] for doc in annotated]
    best: dict[tuple[int, int], str] = {}
    for linker in linkers:
        for doc, links in enumerate(linker.links.link([d.text for d in gold], mentions, 0)):
            best |= {(doc, at): link.id for at, link in enumerate(links) if link}
    accuracy = sum(ids_in(best.get(at, "")) == ids for at, ids in asked.items()) / len(asked)

    expected, found = _pairs(annotated, rename), _pairs(map(linked_spans, tagged), rename)
    counts = [Counter(each[0] for each in kind) for kind in (expected & found, found, expected)]
    labels = sorted(counts[1] | counts[2])
    return LinkScores(accuracy, {x: Tally(*(each[x] for each in counts)) for x in labels})


def _pairs(
    docs: Iterable[Iterable[tuple[int, int, str, str]]], rename: Callable[[str], str | None]
) -> set[tuple[str, int, str]]:
    return {
        (name, doc, id)
        for doc, spans in enumerate(docs)
        for _, _, label, ids in spans
        if (name := rename(label))
        for id in ids_in(ids)
    }
