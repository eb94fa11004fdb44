"""The one rule by which settings are laid over others: a preset's, a config's or a grid's."""

from collections.abc import Mapping
from typing import Any

Block = dict[str, Any]


def merge(base: Any, over: Any) -> Any:
    """A block that names a function replaces its namesake, and one that does not adjusts it.

    `false` turns a block off, which makes it None. A grid's `{"tune": [...]}` is one value.
    """
    if not isinstance(base, Mapping):
        return over
    if over is False:
        return None
    if not isinstance(over, Mapping) or "@misc" in over or "tune" in over or "tune" in base:
        return over
    return {**base, **{name: merge(base.get(name), value) for name, value in over.items()}}
