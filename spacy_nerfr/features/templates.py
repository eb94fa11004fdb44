"""Templates: which attributes to read, where, and how to reduce their values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..errors import NerfrError
from ..settings import require_role

if TYPE_CHECKING:
    from .tables import Observations, Table

MAX_OFFSET = 10

# Attributes to read together, each with its distance from the first.
Parts = tuple[tuple[str, int], ...]
Reduction = Callable[["Observations"], Sequence["Table"]]


@dataclass(frozen=True)
class Template:
    """`parts`, read with the first of them at each of `offsets` from the token being tagged."""

    parts: Parts
    offsets: tuple[int, ...]
    reduction: Reduction | None = None

    def __post_init__(self) -> None:
        if not self.parts or not self.offsets:
            raise NerfrError("A template needs at least one attribute and one offset.")
        if not all(type(offset) is int for offset in self.offsets):
            raise NerfrError(f"Offsets must be whole numbers, not {list(self.offsets)}.")
        if self.reach > MAX_OFFSET:
            raise NerfrError(
                f"A template reads {self.reach} tokens away, and the limit is {MAX_OFFSET}."
            )
        if self.reduction is not None:
            require_role("reduction", self.reduction)

    @property
    def reach(self) -> int:
        return max(abs(offset + step) for offset in self.offsets for _, step in self.parts)


def check_reduction(reduction: Reduction | None) -> None:
    """Run its `check` method, if it has one, which finds mistakes before any long work."""
    getattr(reduction, "check", lambda: None)()


def describe(parts: Parts, offset: int) -> str:
    """As in `lower[-1] & lower[0]`."""
    return " & ".join(f"{name}[{offset + step:+d}]".replace("+0]", "0]") for name, step in parts)
