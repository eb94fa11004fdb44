"""Calls one function many times, on this machine's cores or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from spacy.util import import_file

from .checks import require_range
from .dask_cluster import cluster_client, submitter
from .errors import NerfrError

# Windows cannot wait on more processes at once.
MAX_JOBS = 61 if sys.platform == "win32" else 256
# Enough that a worker finds its next task waiting.
_TASKS_A_WORKER = 2

_work: Callable[[Any], Any]  # set in each worker process
# The users' code that this process has run, the latest last. spaCy reads a factory's file again.
_imported: list[tuple[bytes, TemporaryDirectory[str]]] = []
_importing = threading.Lock()


class Workers(NamedTuple):
    """`submit` takes an item and gives a future. A cluster's `count` may change."""

    submit: Callable[[Any], Any]
    count: Callable[[], int]


def check_workers(jobs: int, scheduler: str | None) -> None:
    require_range("--jobs", jobs, 1, MAX_JOBS, whole=True)
    if scheduler is not None and jobs > 1:
        raise NerfrError("With --scheduler, the cluster's workers do the work. Leave out --jobs.")


@contextmanager
def open_workers(work: Callable[[Any], Any], jobs: int, scheduler: str | None) -> Iterator[Workers]:
    """`work`, however large, is sent to each worker once."""
    if scheduler is not None:
        with cluster_client(scheduler) as client:
            yield Workers(submitter(client, work), lambda: sum(client.nthreads().values()))
        return
    pool = ProcessPoolExecutor(jobs, initializer=_start_worker, initargs=(work,))
    try:
        yield Workers(partial(pool.submit, _do_work), lambda: jobs)
    except BrokenExecutor:
        raise NerfrError(
            "A worker process was killed, perhaps for want of memory. Try fewer --jobs."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def in_order(workers: Workers, items: Iterable[Any]) -> Iterator[Any]:
    """The results. It never reads far ahead of them."""
    futures: deque[Any] = deque()
    for item in items:
        futures.append(workers.submit(item))
        while len(futures) > _TASKS_A_WORKER * workers.count():
            yield futures.popleft().result()
    while futures:
        yield futures.popleft().result()


def import_shipped(code: bytes) -> None:
    """Run the content of the file given with --code, unless it was the last to be run."""
    with _importing:
        if code and not (_imported and _imported[-1][0] == code):
            folder = TemporaryDirectory()
            file = Path(folder.name) / "python_code.py"
            file.write_bytes(code)
            import_file(file.stem, file)
            _imported.append((code, folder))


def _start_worker(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker whose parent was killed would wait for work for ever."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _do_work(item: Any) -> Any:
    return _work(item)
