"""Keeps users' text from acting on a terminal."""

import html
import json
import re
from collections.abc import Iterable
from typing import Any

# JSON can hold one, but spaCy cannot.
HALF_SURROGATE = re.compile("[\ud800-\udfff]")
# Control characters but for the newline, those that reorder text, and half surrogates.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_UNSAFE_BYTES = (
    re.compile(b"\xc2[\x80-\x9f]"),
    re.compile(b"\xe2(?:\x80[\xa8-\xae]|\x81[\xa6-\xa9])"),
)

to_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def plain(text: object) -> str:
    """`text` with anything that a terminal would act on spelled out, as in `\\x1b`."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def plain_json(value: Any, indent: int | None = None) -> str:
    """JSON in which letters are readable and those same characters are escaped."""
    return _plain_in_json(json.dumps(value, ensure_ascii=False, indent=indent))


def plain_json_lines(values: Iterable[Any]) -> str:
    return _plain_in_json("".join([to_json(value) + "\n" for value in values]))


def plain_json_bytes(text: str) -> bytes:
    """For what `to_json` gave. It has escaped the ASCII controls, and bytes are searched faster."""
    data = text.encode(errors="backslashreplace")
    if b"\x7f" in data or any(pattern.search(data) for pattern in _UNSAFE_BYTES):
        return _plain_in_json(text).encode()
    return data


def _plain_in_json(text: str) -> str:
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def html_text(text: str) -> str:
    return html.escape(plain(text))
