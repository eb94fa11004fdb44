"""Shakti Standard Format, as in the IJCNLP-08 shared task. Entities may nest."""

import re
from collections.abc import Iterator

from spacy_nerfr.corpus.formats.source import Source
from spacy_nerfr.corpus.log import Flaw, Log, quoted
from spacy_nerfr.corpus.passage import Passage
from spacy_nerfr.corpus.tags import UNKNOWN_TAG, Labeller

MAX_NESTING = 100

_SSF_START = re.compile(r"<(?:\?xml|(?:story|sentence|document)(?:>$|\s+\w+\s*=))", re.IGNORECASE)
_ADDRESS = re.compile(r"\d+(?:\.\d+)*+")
_TOKEN = re.compile(r"\s*\d+(?:\.\d+)*+[ \t]+\S")
_MARKUP = re.compile(r"<(/?\w*)")
_LABEL = re.compile(r"""(?<!\w)ne\s*=\s*["']?([^\s"'<>/=]++)["']?(?:\s|/?>)""", re.IGNORECASE)


def recognizes(source: Source) -> bool:
    """Other XML starts so too, but has no numbered tokens."""
    has_tokens = any(_TOKEN.match(line) for line in source.head)
    is_plain = source.first_line in ("<Story>", "<Sentence>")
    return is_plain or (has_tokens and bool(_SSF_START.match(source.first_line)))


def read(source: Source) -> Iterator[Passage]:
    lines, labeller, log = source.lines, source.labeller, source.log
    sentence = _Sentence(labeller, log)
    starts_document = False
    for number, line in enumerate([*lines, "</Sentence>"], start=1):
        line = line.strip()
        if markup := _MARKUP.match(line):
            element = markup[1].lower()
            if element.lstrip("/") in ("sentence", "story", "document"):
                if passage := sentence.finish():
                    passage.starts_document, starts_document = starts_document, False
                    yield passage
                sentence = _Sentence(labeller, log)
            starts_document = starts_document or element in ("story", "document")
        elif line:
            sentence.read(number, line)


class _Sentence:
    def __init__(self, labeller: Labeller, log: Log) -> None:
        self._labeller = labeller
        self._log = log
        self._lines: list[int] = []
        self._passage = Passage([], self._lines, [])
        self._pos: list[str] = []
        self._unknown: list[int] = []
        # For each open chunk: its line, its first token and its type, if it has one.
        self._open: list[tuple[int, int, str | None]] = []

    def read(self, number: int, line: str) -> None:
        cells = line.split("\t", 3) if "\t" in line else line.split(None, 3)
        address, word, pos, features = [cell.strip() for cell in [*cells, "", "", ""][:4]]
        if "))" in (address, word):
            self._close(number)
        elif not _ADDRESS.fullmatch(address) or not word:
            self._log.invalid(number, f"expected an address and a token: {quoted(line)}")
        else:
            if pos.startswith("<"):
                pos, features = "", f"{pos} {features}"
            self._open_chunk(number, features)
            if word != "((":
                # A token is a chunk of one word, and may carry a label itself.
                self._passage.words.append(word)
                self._lines.append(number)
                self._pos.append(pos)
                self._close(number)

    def finish(self) -> Passage | None:
        while self._open:
            self._log.invalid(self._open[-1][0], "this '((' is never closed", "Add its '))'")
            line, start, label = self._open.pop()
            self._open.append((line, start, label and UNKNOWN_TAG))
            self._close(line)
        self._passage.pos = self._pos if any(self._pos) else None
        self._passage.unknown = self._unknown
        return self._passage if self._passage.words else None

    def _open_chunk(self, number: int, features: str) -> None:
        if len(self._open) > MAX_NESTING:
            message = f"chunks nest deeper than the limit of {MAX_NESTING}. Check for missing '))'."
            raise self._log.error(number, message)
        label = None
        if match := _LABEL.search(features):
            # Dropping a type here lets the entities inside it through.
            label = self._labeller.rename(match[1])
        elif features and not features.startswith("<fs"):
            cause = f"{quoted(features.strip())} is not a label"
            self._log.invalid(number, cause, "Write one such as <ne=NEP>", Flaw.BAD_TAG)
            label = UNKNOWN_TAG
        self._open.append((number, len(self._passage.words), label))

    def _close(self, number: int) -> None:
        if not self._open:
            self._log.invalid(number, "this '))' closes nothing")
            return
        _, start, label = self._open.pop()
        end = len(self._passage.words)
        if not label or start == end:
            return
        if any(outer for _, _, outer in self._open):
            if label != UNKNOWN_TAG:
                self._passage.inner = [*self._passage.inner, (start, end, label)]
        elif label == UNKNOWN_TAG:
            self._unknown += range(start, end)
        else:
            self._passage.entities.append((start, end, label))
