"""The JSON values in a file, which is either one document or one on each line."""

import io
import re
from collections.abc import Iterable, Iterator
from copy import copy
from itertools import chain
from typing import Any

from spacy_nerfr.corpus.formats.source import Source
from spacy_nerfr.corpus.formats.streams import json_blocks
from spacy_nerfr.corpus.log import Log
from spacy_nerfr.support.escaping import plain_json_lines
from spacy_nerfr.support.lines import chunks_of

_JSON_START = re.compile(r'\{\s*"[^"]*"\s*:|\[\s*[{\[]\s*["{]|\["[^\t]*$|[{\[]$')
_STRING = r"""u?(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_PYTHON = re.compile(
    r"""(?m:^\w+(?::[^=\n]*+)? *= *[\[(](?:\s|#.*)*+[(\[{]\s*[u'"(\[])"""  # a named list
    rf"""|\A(?:\s|#.*)*+(?:\[(?:\s|#.*|\[)*+(?:\([\s\[]*|(?=u?')){_STRING}\s*,"""  # what JSON lacks
    rf"""|\[[\s\[]*{_STRING},\s*\{{\s*'"""
    rf"""|\({_STRING}, ?[{{\[]|\[?\s*\{{\s*'[\w #]+':|[\[{{][^(]*\[\s*\(\d+, ?\d+, ?")"""
)


def is_python(source: Source) -> bool:
    """Whether it is records as Python writes them, which look much like JSON."""
    return bool(_PYTHON.search("\n".join(source.head[:30])[:100_000]))


def is_json(source: Source) -> bool:
    return bool(_JSON_START.match(source.first_line)) and not is_python(source)


def first_value(source: Source) -> Any:
    """None unless the file is JSON."""
    if "first value" not in source.found:
        trial = copy(source)
        trial.log = Log(source.log.name, skip_invalid=True)
        found = (value for _, value in values(trial)) if is_json(source) else iter(())
        source.found["first value"] = next(found, None)
    return source.found["first value"]


def first_has(source: Source, *keys: str) -> bool:
    """Whether the first value is an object with any of these keys."""
    first = first_value(source)
    return isinstance(first, dict) and not first.keys().isdisjoint(keys)


def json_lines(records: Iterable[Any]) -> bytes:
    return plain_json_lines(records).encode()


def json_array(pieces: Iterable[bytes], start: bytes = b"[", end: bytes = b"]") -> Iterator[bytes]:
    """Makes one array of pieces of JSON Lines."""
    yield start
    for number, piece in enumerate(filter(None, pieces)):
        yield b"," * bool(number) + b"\n" + piece.rstrip(b"\n").replace(b"\n", b",\n")
    yield b"\n" + end + b"\n"


def values(source: Source) -> Iterator[tuple[int, Any]]:
    """Each record with its line."""
    chunks = chunks_of(io.BytesIO(source.data))
    return chain.from_iterable(json_blocks(chunks, source.encoding, source.log))
