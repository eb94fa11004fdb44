"""An annotator that can travel to a machine which shares no disk with this one."""

import hashlib
import threading
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spacy import util
from spacy.language import Language
from thinc.api import Config

from .annotator import Annotator, Settings
from .texts import Batch
from .uncertainty import Survey

# By digest, the users' code that this process has run. spaCy reads a factory's file again later.
_imported: dict[str, TemporaryDirectory[str]] = {}
_importing = threading.Lock()


class Shipment:
    """Each thread that calls it unpacks a pipeline of its own, as memory zones cannot be shared."""

    def __init__(self, nlp: Language, settings: Settings, code: Path | None) -> None:
        self.config, self.content, self.settings = nlp.config.to_str(), nlp.to_bytes(), settings
        self.code = code.read_bytes() if code else b""
        self._threads = threading.local()
        # Saves a forked process the unpacking.
        self._threads.annotator = Annotator(nlp, settings)

    def __call__(self, batch: Batch) -> bytes | Survey:
        if not hasattr(self._threads, "annotator"):
            with _importing:
                _import(self.code)
                nlp = util.load_model_from_config(Config().from_str(self.config))
            self._threads.annotator = Annotator(nlp.from_bytes(self.content), self.settings)
        return self._threads.annotator(batch)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_threads": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _threads=threading.local())


def _import(code: bytes) -> None:
    digest = hashlib.sha256(code).hexdigest()
    if code and digest not in _imported:
        folder = TemporaryDirectory()
        file = Path(folder.name) / "python_code.py"
        file.write_bytes(code)
        util.import_file(file.stem, file)
        _imported[digest] = folder
