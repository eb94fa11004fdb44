"""A clock for cells, which stands still while numba compiles a kernel or loads one."""

import threading
import time

from numba.core import event


class _Pauses(threading.local, event.Listener):
    """Each thread has its own total. Compiling one kernel may compile others."""

    depth, since, seconds = 0, 0.0, 0.0

    def on_start(self, started: event.Event) -> None:
        if not self.depth:
            self.since = time.thread_time()
        self.depth += 1

    def on_end(self, ended: event.Event) -> None:
        self.depth -= 1
        if not self.depth:
            self.seconds += time.thread_time() - self.since


_pauses = _Pauses()
event.register("numba:compiler_lock", _pauses)


def cpu_seconds() -> float:
    """This thread's CPU time, less what it has spent on getting kernels ready."""
    return time.thread_time() - _pauses.seconds
