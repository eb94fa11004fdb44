"""Time and peak memory of a Python command in a process of its own.

A child starts with its parent's peak memory, so this small module stands between the two.
"""

import json
import resource
import subprocess
import sys
from collections.abc import Mapping
from os import environ
from typing import NamedTuple

_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


class Usage(NamedTuple):
    seconds: float  # of CPU
    peak_mb: float
    output: str


def run_python(*arguments: object, environment: Mapping[str, str] | None = None) -> Usage:
    command = [sys.executable, "-P", __file__, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, env={**environ, **(environment or {})}
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return Usage(*json.loads(done.stdout))


if __name__ == "__main__":
    child = subprocess.run(
        [sys.executable, *sys.argv[1:]],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        check=True,
    )
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds, peak = used.ru_utime + used.ru_stime, used.ru_maxrss * _MAXRSS_BYTES / 1e6
    print(json.dumps(Usage(seconds, peak, child.stdout)))
