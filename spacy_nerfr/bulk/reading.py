"""The reader's earlier name."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from .texts import Batch, TextOptions, read_texts


def read_batches(
    paths: Sequence[Path], format: str | None, encoding: str, skip_invalid: bool = False
) -> Iterator[Batch]:
    return read_texts(paths, TextOptions(format, encoding, skip_invalid))
