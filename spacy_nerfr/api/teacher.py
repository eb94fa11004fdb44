"""Has a teacher label raw text. An interrupted run goes on from what it has labelled."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, DocBin

from spacy_nerfr.bulk.annotator import Settings
from spacy_nerfr.bulk.reading import Batch
from spacy_nerfr.bulk.tagging import annotated, check
from spacy_nerfr.corpus.offsets import as_text
from spacy_nerfr.support.progress import logger
from spacy_nerfr.support.store import Store, digest

# Chosen on the dev splits of hi, bn and es.
SETTINGS = Settings("spacy", certainty=0.6)
_LINES = 250  # at a time: what an interruption can lose


def label(
    teacher: Language,
    batches: Iterable[Batch],
    folder: Path,
    jobs: int = 1,
    scheduler: str | None = None,
    code: Path | None = None,
) -> list[Doc]:
    """`folder` keeps the work. A file there is named by the teacher and the text that made it."""
    check(SETTINGS, jobs, scheduler)
    store, identity = Store(folder), teacher.to_bytes(exclude=["vocab"])
    identity = digest(
        identity, repr(SETTINGS).encode(), code.read_bytes() if code else b""
    ).encode()
    parts: list[tuple[Path, bool]] = []
    waiting: deque[tuple[str, Batch]] = deque()

    def unlabelled() -> Iterator[Batch]:
        for batch in (part for whole in batches for part in whole.in_parts(_LINES)):
            name = digest(identity, ascii(batch.content).encode()) + ".spacy"
            parts.append((folder / name, not isinstance(batch.content, bytes)))
            if (folder / name).is_file():
                logger.info(
                    "%s: labelled earlier, up to line %s.", batch.file, f"{batch.lines[-1]:,}"
                )
            else:
                waiting.append((name, batch))
                yield batch

    with closing(annotated(teacher, unlabelled(), SETTINGS, jobs, scheduler, code)) as results:
        for content in results:
            name, batch = waiting.popleft()
            store.remembered(name, partial(bytes, content))
            logger.info("%s: labelled up to line %s.", batch.file, f"{batch.lines[-1]:,}")
    return [
        as_text(doc) if is_raw else doc
        for path, is_raw in parts
        for doc in DocBin().from_disk(path).get_docs(teacher.vocab)
        if doc.text.strip()
    ]
