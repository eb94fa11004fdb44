"""What went wrong where the entities found differ from those expected."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from .scores import DocSpan, Scores

KINDS = ("missed", "spurious", "boundary", "type")
CONTEXT = 80  # characters shown on either side


class Mistake(NamedTuple):
    """One side is None if the other was missed, or is spurious."""

    kind: str
    expected: DocSpan | None
    found: DocSpan | None

    @property
    def mention(self) -> DocSpan:
        mention = self.expected or self.found
        assert mention
        return mention


class ByPlace:
    """Finds mentions without going through all those of a long document."""

    def __init__(self, mentions: Iterable[DocSpan]) -> None:
        self._mentions = sorted(mentions)
        self._furthest = list(accumulate(((m.doc, m.end) for m in self._mentions), max))

    def overlapping(self, other: DocSpan) -> list[DocSpan]:
        first = bisect_right(self._furthest, (other.doc, other.start))
        end = bisect_left(self._mentions, (other.doc, other.end))
        return [each for each in self._mentions[first:end] if each.end > other.start]


def mistakes_in(scores: Scores) -> list[Mistake]:
    """In the order of the text. Each expected entity that was not found is one mistake.

    It has the wrong type if its very edges were found, or a wrong boundary if a wrong entity
    overlaps it. A wrong entity that overlaps no such expected one is spurious.
    """
    wrong = ByPlace(scores.found - scores.expected)
    mistakes, explained = [], set()
    for each in scores.expected - scores.found:
        over = wrong.overlapping(each)
        explained.update(over)
        best = max(over, key=lambda o: (o[:3] == each[:3], _overlap(each, o)), default=None)
        kind = "missed" if best is None else "type" if best[:3] == each[:3] else "boundary"
        mistakes.append(Mistake(kind, each, best))
    mistakes += [Mistake("spurious", None, m) for m in scores.found - scores.expected - explained]
    return sorted(mistakes, key=lambda mistake: mistake.mention)


def _overlap(a: DocSpan, b: DocSpan) -> int:
    return min(a.end, b.end) - max(a.start, b.start)


def confusions(scores: Scores, mistakes: Sequence[Mistake]) -> dict[str, Any]:
    """A row for each expected type: the types found with its very edges, wrong edges, missed."""
    types = list(scores.per_type)
    counts = Counter({(label, label): tally.right for label, tally in scores.per_type.items()})
    others = Counter[tuple[str, str]]()
    for each in mistakes:
        if each.kind == "type" and each.found:
            counts[each.mention.label, each.found.label] += 1
        else:
            others[each.mention.label, each.kind] += 1
    rows = {
        a: [*(counts[a, b] for b in types), others[a, "boundary"], others[a, "missed"]]
        for a in types
    }
    return {"types": types, "rows": rows, "spurious": [others[a, "spurious"] for a in types]}


def surroundings(scores: Scores, mention: DocSpan) -> dict[str, Any]:
    """The words around a mention, and the entities expected and found among them, by word."""
    doc, length = scores.docs[mention.doc], len(scores.texts[mention.doc])
    start, end = max(mention.start - CONTEXT, 0), min(mention.end + CONTEXT, length)
    span = doc.char_span(start, end, alignment_mode="expand")
    tokens = [token for token in span or () if not token.is_space]

    def among(mentions: Iterable[DocSpan]) -> list[Any]:
        near = (m for m in mentions if m.doc == mention.doc and m.start < end and m.end > start)
        covered = (
            ([i for i, t in enumerate(tokens) if t.idx < m.end and t.idx + len(t) > m.start], m)
            for m in near
        )
        return sorted([places[0], places[-1] + 1, m.label] for places, m in covered if places)

    words = [token.text for token in tokens]
    return {"expected": among(scores.expected), "found": among(scores.found), "words": words}


def by_doc(mentions: Iterable[DocSpan]) -> defaultdict[int, list[DocSpan]]:
    grouped = defaultdict(list)
    for each in sorted(mentions):
        grouped[each.doc].append(each)
    return grouped
