"""Figures that take hours are kept as they are measured, so that an interrupted run goes on.

They are in build/measured, or in $NERFR_MEASURED. Delete that folder to measure afresh.
"""

import json
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

from spacy_nerfr.support.store import Store

from .corpora import ROOT


def store() -> Store:
    return Store(Path(os.environ.get("NERFR_MEASURED", ROOT / "build" / "measured")))


def kept(measure: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(measure)
    def remembered(*arguments: object) -> Any:
        name = "-".join(map(str, [measure.__name__, *arguments])).replace("/", "-")
        content = store().remembered(name, lambda: json.dumps(measure(*arguments)).encode())
        print(name, content.decode(), flush=True)
        return json.loads(content)

    return remembered
