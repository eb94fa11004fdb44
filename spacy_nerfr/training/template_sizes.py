"""Reports how many values each template has in training, before and after reduction."""

import logging
import re
from collections import defaultdict

from spacy_nerfr.features.featurizer import Featurizer
from spacy_nerfr.support.progress import logger

_WINDOW = re.compile(r"([^&]+)\[([-+]?\d+)\]((?: \(.*\))?)")
_LINE_WIDTH = 100


def report_sizes(featurizer: Featurizer) -> None:
    if not logger.isEnabledFor(logging.DEBUG):
        return
    # Offsets of one attribute share a row if their counts are the same.
    rows: dict[tuple[str, str, int, int | None], list[str]] = defaultdict(list)
    for s, slot in enumerate(featurizer.slots):
        name = featurizer.slot_name(s)
        window = _WINDOW.fullmatch(name)
        before, offset, after = window.groups() if window else (name, "", "")
        rows[before, after, slot.seen, slot.reduced if slot.table.method else None].append(offset)
    whole, reduced = [], []
    for (before, after, seen, left), offsets in rows.items():
        name = before + _bracketed(offsets) + after
        if left is None:
            whole.append(f"{name} {seen:,}")
        else:
            reduced.append((name, f"{seen:,}", f"{left:,}"))
    lines = _wrapped("Values of the templates that are not reduced:", whole) if whole else []
    if reduced:
        reduced.insert(0, ("Reduced template", "Values", "After"))
        width = max(len(name) for name, _, _ in reduced)
        lines += [f"{name:{width}}  {seen:>9}  {left:>9}" for name, seen, left in reduced]
    for line in lines:
        logger.debug("%s", line)


def _bracketed(offsets: list[str]) -> str:
    if not offsets[0]:
        return ""
    numbers = list(map(int, offsets))
    is_run = len(numbers) > 2 and numbers == list(range(numbers[0], numbers[-1] + 1))
    return f"[{offsets[0]}..{offsets[-1]}]" if is_run else f"[{','.join(offsets)}]"


def _wrapped(heading: str, items: list[str]) -> list[str]:
    """Unlike `textwrap`, never breaks inside an item."""
    lines = [heading]
    for item in [f"{item};" for item in items[:-1]] + items[-1:]:
        if len(lines[-1]) + len(item) >= _LINE_WIDTH:
            lines.append(" ")
        lines[-1] += f" {item}"
    return lines
