"""Character spans to entities over tokens."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate

from .log import Flaw, Log, quoted
from .passage import Entity, Linked


def align_words(words: Sequence[str], text: str) -> tuple[list[str], list[bool]] | None:
    """Tokens and spaces that spell `text` exactly, or None if `words` do not.

    spaCy's `get_words_and_spaces` does this too, but in quadratic time.
    """
    tokens: list[str] = []
    spaces: list[bool] = []
    position = 0
    for word in [*(word for word in words if word.strip()), ""]:
        start = text.find(word, position) if word else len(text)
        gap = text[position:start]
        if start < 0 or gap.strip():
            return None
        if tokens and gap.startswith(" "):
            spaces[-1], gap = True, gap[1:]
        for token in filter(None, (gap, word)):
            tokens.append(token)
            spaces.append(False)
        position = start + len(word)
    return tokens, spaces


def token_starts(words: Sequence[str], spaces: Sequence[bool]) -> list[int]:
    widths = (len(word) + space for word, space in zip(words, spaces, strict=True))
    return list(accumulate(widths, initial=0))[:-1]


def snap_spans(
    spans: Sequence[Linked], text: str, words: Sequence[str], starts: list[int], line: int, log: Log
) -> list[Entity]:
    """Widen to whole tokens, and keep the longest of spans that overlap."""
    snapped: set[Entity] = set()
    for start, end, label, _ in spans:
        first, stop = bisect_right(starts, start) - 1, bisect_left(starts, end)
        edges = starts[first], starts[stop - 1] + len(words[stop - 1])
        if edges != (start, end):
            detail = f"{quoted(text[start:end])} became {quoted(text[slice(*edges)])}"
            log.note(Flaw.MISALIGNED_SPAN, line, detail)
        snapped.add((first, stop, label))
    # Spans that overlap only once they are widened are no case for --nested.
    outermost((span[:3] for span in spans), text, line, log)
    return outermost(snapped, words, line, Log("", skip_invalid=True))


def outermost(spans: Iterable[Entity], words: Sequence[str], line: int, log: Log) -> list[Entity]:
    """Of spans over tokens, or over the characters of a text, the longest of those that overlap."""
    taken = bytearray(len(words))
    entities = []
    for first, stop, label in sorted(set(spans), key=lambda span: (span[0] - span[1], span)):
        # Longer spans came first, so any overlap covers an end of this one.
        if taken[first] or taken[stop - 1]:
            name = words[first:stop] if isinstance(words, str) else words[first]
            log.note(Flaw.OVERLAPPING_SPAN, line, f"{label} at {quoted(name)}")
        else:
            taken[first:stop] = b"\1" * (stop - first)
            entities.append((first, stop, label))
    return sorted(entities)
