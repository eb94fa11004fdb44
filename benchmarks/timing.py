"""CPU time."""

import gc
import time
from collections import deque
from collections.abc import Callable, Iterable


def settle() -> None:
    """Keep the corpora in memory out of the garbage collections of whatever is timed next."""
    gc.collect()
    gc.freeze()


def cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    settle()
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def seconds_to_drain(stream: Iterable[object]) -> float:
    return cpu_seconds(deque, stream, 0)
