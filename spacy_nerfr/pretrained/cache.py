"""Keeps sentences' vectors on disk, so that none is encoded twice and memory stays bounded."""

import hashlib
import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from spacy_nerfr.support.errors import NerfrError

FILE_VARIABLE = "NERFR_VECTORS"
# About ten million words of a base encoder. A full store takes no more.
MOST_BYTES = 16 * 2**30

_is_wanted = ContextVar("is_wanted", default=False)


class Store:
    """An SQLite file. With no `path`, it is temporary and gone when the process ends."""

    def __init__(self, path: str) -> None:
        self._path, self._lock = path, threading.Lock()
        try:
            self._file = sqlite3.connect(path, timeout=600, check_same_thread=False)
            self._file.execute("PRAGMA page_size = 32768")
            self._file.execute(
                "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, rows BLOB)"
            )
        except sqlite3.Error as error:
            raise self._failure(error) from None

    def get(self, key: bytes) -> bytes | None:
        with self._lock:
            found = self._file.execute("SELECT rows FROM vectors WHERE key = ?", [key]).fetchone()
        return found[0] if found else None

    def add(self, vectors: Mapping[bytes, bytes]) -> None:
        try:
            with self._lock, self._file:
                size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
                if self._file.execute(size).fetchone()[0] < MOST_BYTES:
                    insert = "INSERT OR IGNORE INTO vectors VALUES (?, ?)"
                    self._file.executemany(insert, vectors.items())
        except sqlite3.Error as error:
            raise self._failure(error) from None

    def _failure(self, error: sqlite3.Error) -> NerfrError:
        return NerfrError(
            f"The encoder's vectors cannot be kept in {self._path or 'a temporary file'} "
            f"({error}). Set {FILE_VARIABLE} to a new file on a disk with room."
        )


@contextmanager
def remembering() -> Iterator[None]:
    """For work that meets its sentences again, as training does and tagging does not."""
    before = _is_wanted.set(True)
    try:
        yield
    finally:
        _is_wanted.reset(before)


def current_store() -> Store | None:
    return _open(os.environ.get(FILE_VARIABLE, ""), os.getpid()) if _is_wanted.get() else None


def key_of(encoder: str, words: Sequence[str]) -> bytes:
    """No normalised word holds a line break."""
    return hashlib.blake2b("\n".join([encoder, *words]).encode(), digest_size=16).digest()


@cache
def _open(path: str, process: int) -> Store:
    """A connection must not cross a fork, so each process has its own."""
    return Store(path)
