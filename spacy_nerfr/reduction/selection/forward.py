"""Sequential forward selection, over any groups and any measure of them."""

import time
from collections.abc import Callable, Sequence

from spacy_nerfr.support.progress import logger, warn


def select_forward(
    names: Sequence[str], measure: Callable[[list[int]], float], seconds: float
) -> list[int]:
    """Start from nothing, which scores 0, and add the best group for as long as that helps.

    Once `seconds` have passed and some group has helped, the best set so far is the result.
    """
    deadline = time.monotonic() + seconds
    best: list[int] = []
    best_score = 0.0
    while True:
        chosen = best
        for group in (group for group in range(len(names)) if group not in chosen):
            if best and time.monotonic() >= deadline:
                warn(
                    f"Forward selection ran out of its {seconds:g} seconds with {len(best)} of "
                    f"{len(names)} groups chosen. Raise `seconds` to let it finish."
                )
                return best
            if (score := measure([*chosen, group])) > best_score:
                best, best_score = [*chosen, group], score
        if best is chosen:
            return best
        logger.info("Forward selection adds %s: F1 %.2f", names[best[-1]], 100 * best_score)
