"""Checks for the settings of registered functions, made before any long work."""

import math
from collections.abc import Collection

from .errors import NerfrError

MAX_BEAM = 100
MAX_PREVIOUS = 3  # tags that a learner may look back at


def require_range(
    name: str, value: float, lowest: float, highest: float = math.inf, whole: bool = False
) -> None:
    kinds = (int,) if whole else (int, float)
    if isinstance(value, bool) or not isinstance(value, kinds) or not lowest <= value <= highest:
        span = f"{lowest:g} or more" if highest == math.inf else f"from {lowest:g} to {highest:g}"
        raise NerfrError(f"{name} must be a {'whole ' * whole}number, {span}, not {value!r}.")


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise NerfrError(f"Unknown {name} {value!r}. Choose from {', '.join(map(str, choices))}.")


def require_path(path: object) -> None:
    """For a file that is optional, and that only training reads, so it need not exist."""
    if path is not None and not (isinstance(path, str) and path):
        raise NerfrError(f"path must be the name of a file, as a string, not {path!r}.")


def require_flags(**flags: bool) -> None:
    for name, flag in flags.items():
        if not isinstance(flag, bool):
            raise NerfrError(f"{name} must be true or false, not {flag!r}.")
