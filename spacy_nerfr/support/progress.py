"""How work reports on itself. What one thread leaves unsaid, the others still say."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

from .errors import NerfrWarning

# A child of spaCy's logger, so `spacy train --verbose` shows it too.
logger = logging.getLogger("spacy.nerfr")

# Python's own warning filters are shared by all threads.
_unsaid: ContextVar[list[str] | None] = ContextVar("unsaid", default=None)
logger.addFilter(lambda record: record.levelno > logging.INFO or _unsaid.get() is None)


def warn(message: str) -> None:
    """Of something that the user can put right."""
    if (unsaid := _unsaid.get()) is None:
        warnings.warn(message, NerfrWarning, stacklevel=2)
    else:
        unsaid.append(message)


@contextmanager
def quietly() -> Iterator[list[str]]:
    """As for trial models, which a user never gets: no progress, and warnings go to the list."""
    unsaid: list[str] = []
    before = _unsaid.set(unsaid)
    try:
        yield unsaid
    finally:
        _unsaid.reset(before)


def as_quiet() -> Callable[[], object]:
    """For a pool's `initializer`: a new thread does not inherit `quietly`."""
    return partial(_unsaid.set, _unsaid.get())


@contextmanager
def showing_progress(wanted: bool) -> Iterator[None]:
    """If `wanted`, show all progress on standard error, details included."""
    if not wanted:
        yield
        return
    level = logger.level
    logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.setLevel(level)
