"""What went wrong where the entities found differ from those expected."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .scores import Mention, Scores

KINDS = ("missed", "spurious", "boundary", "type")
CONTEXT = 80  # characters shown on either side


class Mistake(NamedTuple):
    """One side is None if the other was missed, or is spurious."""

    kind: str
    expected: Mention | None
    found: Mention | None

    @property
    def mention(self) -> Mention:
        mention = self.expected or self.found
        assert mention
        return mention


def mistakes_in(scores: Scores) -> list[Mistake]:
    """In the order of the text. Each expected entity that was not found is one mistake.

    It has the wrong type if its very edges were found, or a wrong boundary if a wrong entity
    overlaps it. A wrong entity that overlaps no such expected one is spurious.
    """
    wrong = by_doc(scores.found - scores.expected)
    mistakes, explained = [], set()
    for each in scores.expected - scores.found:
        over = [other for other in wrong[each.doc] if overlap(each, other)]
        explained.update(over)
        best = max(over, key=lambda o: (o[:3] == each[:3], overlap(each, o)), default=None)
        kind = "missed" if best is None else "type" if best[:3] == each[:3] else "boundary"
        mistakes.append(Mistake(kind, each, best))
    mistakes += [Mistake("spurious", None, m) for m in scores.found - scores.expected - explained]
    return sorted(mistakes, key=lambda mistake: mistake.mention)


def overlap(a: Mention, b: Mention) -> int:
    """The characters that two mentions in one Doc share."""
    return max(min(a.end, b.end) - max(a.start, b.start), 0)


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


def surroundings(scores: Scores, mention: Mention) -> dict[str, Any]:
    """The words around a mention, and the entities expected and found among them, by word."""
    doc, length = scores.docs[mention.doc], len(scores.texts[mention.doc])
    start, end = max(mention.start - CONTEXT, 0), min(mention.end + CONTEXT, length)
    span = doc.char_span(start, end, alignment_mode="expand")
    tokens = [token for token in span or () if not token.is_space]

    def among(mentions: Iterable[Mention]) -> list[Any]:
        near = (m for m in mentions if m.doc == mention.doc and m.start < end and m.end > start)
        covered = (
            ([i for i, t in enumerate(tokens) if t.idx < m.end and t.idx + len(t) > m.start], m)
            for m in near
        )
        return sorted([places[0], places[-1] + 1, m.label] for places, m in covered if places)

    words = [token.text for token in tokens]
    return {"expected": among(scores.expected), "found": among(scores.found), "words": words}


def by_doc(mentions: Iterable[Mention]) -> defaultdict[int, list[Mention]]:
    grouped = defaultdict(list)
    for each in sorted(mentions):
        grouped[each.doc].append(each)
    return grouped
