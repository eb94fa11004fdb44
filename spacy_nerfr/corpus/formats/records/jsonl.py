"""JSON records: a text with character spans, or tokens with tags."""

from collections.abc import Iterable, Iterator
from functools import partial

from spacy_nerfr.corpus.formats.entry import Entry
from spacy_nerfr.corpus.formats.marked import passages_of
from spacy_nerfr.corpus.formats.source import Source
from spacy_nerfr.corpus.offsets import annotated_spans
from spacy_nerfr.corpus.passage import Passage, mentions_of, sentences_of
from spacy_nerfr.corpus.tags import UNKNOWN_TAG, tags_of

from .record import Record, read_record
from .values import is_json, json_lines, values

recognizes = is_json


def read(source: Source) -> Iterator[Passage]:
    return passages_of(values(source), partial(read_record, source=source), source)


def render(entries: Iterable[Entry]) -> bytes:
    return json_lines(each.record if _needs_spans(each) else _by_token(each) for each in entries)


def _needs_spans(entry: Entry) -> bool:
    """Tags cannot say that spans overlap, end inside a token, or have a link."""
    if entry.predicted or any("id" in each for each in entry.ents):
        return True
    return annotated_spans(entry.doc) != mentions_of(entry.doc)


def _by_token(entry: Entry) -> Record:
    doc = entry.doc
    words = [token.text for token in doc]
    tags = [None if tag == UNKNOWN_TAG else tag for tag in tags_of(doc, words)]
    record = entry.fields | {"tokens": words, "ner_tags": tags}
    if not doc.has_unknown_spaces:
        record["spaces"] = [bool(token.whitespace_) for token in doc]
    if len(sentences_of(doc)) > 1:
        record["sent_starts"] = [bool(token.is_sent_start) for token in doc]
    if doc.has_annotation("TAG"):
        record["pos"] = [token.tag_ for token in doc]
    if doc.has_annotation("LEMMA"):
        record["lemmas"] = [token.lemma_ for token in doc]
    return record
