"""One record: a text with spans, or tokens with tags, under the names that tools give them."""

import re
from collections.abc import Sequence
from typing import Any

from spacy_nerfr.corpus.formats.entry import SPAN_KEYS
from spacy_nerfr.corpus.formats.marked import BadRecord, Mark, Marked
from spacy_nerfr.corpus.formats.source import Source
from spacy_nerfr.corpus.log import Flaw, quoted
from spacy_nerfr.corpus.passage import TYPES, Passage
from spacy_nerfr.corpus.spans import align_words, outermost
from spacy_nerfr.corpus.tags import UNKNOWN_TAG, is_clear_tag

TEXT_KEYS = ("text", "data", "content", "sentence")
TOKEN_KEYS = ("tokens", "words")
TAG_KEYS = ("ner_tags", "ner", "tags", "labels", "label")
UNACCEPTED = ("reject", "ignore")
_BY_TOKEN = "entity_mentions"
TYPES_KEY = "annotated_types"
_OWN_KEYS = {
    TYPES_KEY,
    *(*SPAN_KEYS, *TOKEN_KEYS, *TAG_KEYS, _BY_TOKEN, "text", "sents", "sent_starts", "spaces"),
    *("trailing_whitespace", "pos", "pos_tags", "lemmas", "answer", "_view_id", "_task_hash"),
}
_SURROGATE = re.compile("[\ud800-\udfff]")
_WHOLE_NUMBER = re.compile(r"(-?[0-9]{1,18})(?:\.0)?")

Record = dict[str, Any]


def read_record(value: Any, line: int, source: Source) -> Marked | Passage | None:
    record = _record(value)
    if record.get("answer") in UNACCEPTED:
        source.log.note(Flaw.UNACCEPTED_RECORD, line, f"the answer is {record['answer']!r}")
        return None
    tags = _first(record, TAG_KEYS)
    if _first(record, TOKEN_KEYS) is None and _holds_tags(tags, record) and "text" in record:
        record = record | {"tokens": string(record["text"], "'text'").split()}
    if _first(record, TOKEN_KEYS) is not None:
        if _BY_TOKEN in record:
            return _from_mentions(record, line, source)
        if _holds_tags(tags, record):
            return _from_tags(record, tags, line, source)
    return from_spans(record, line, source)


def text_key(record: Record) -> str | None:
    return next((key for key in TEXT_KEYS if isinstance(record.get(key), str)), None)


def _fields(record: Record) -> Record:
    own = (*_OWN_KEYS, text_key(record))
    return {key: value for key, value in record.items() if key not in own}


def _record(value: Any) -> Record:
    match value:
        case dict():
            return value
        case [str(text), dict(annotations)]:  # spaCy's training examples
            return {**annotations, "text": text}
        case [str(text), list(labels)]:
            return {"text": text, "labels": labels}
    raise BadRecord(f"expected a JSON object, but found {quoted(value)}")


def _first(record: Record, keys: Sequence[str]) -> Any:
    """The first of these fields that holds something, else the first that is there at all."""
    present = [record[key] for key in keys if record.get(key) is not None]
    return next(filter(None, present), present[0] if present else None)


def _holds_tags(tags: Any, record: Record) -> bool:
    if not isinstance(tags, list) or any(isinstance(tag, list | dict) for tag in tags):
        return False
    # doccano keeps a document's categories in `label`.
    is_tagging = _first(record, TOKEN_KEYS) or any(is_clear_tag(str(tag)) for tag in tags)
    return "text" not in record or bool(tags and is_tagging and not _first(record, SPAN_KEYS[:3]))


def string(value: Any, what: str) -> str:
    if not isinstance(value, str):
        raise BadRecord(f"expected {what} to be a string, but found {quoted(value)}")
    if _SURROGATE.search(value):
        raise BadRecord(f"{what} holds half of a UTF-16 surrogate pair")
    return value


def _words(record: Record) -> list[str]:
    tokens = _first(record, TOKEN_KEYS)
    if not isinstance(tokens, list):
        raise BadRecord(f"expected a list of tokens, but found {quoted(tokens)}")
    words = []
    for token in tokens:
        match token, record.get("text"):
            case {"text": word}, _:
                token = word
            case {"start": int(start), "end": int(end)}, str(text):
                token = text[start:end]
        if not string(token, "a token"):
            raise BadRecord("found an empty token")
        words.append(token)
    return words


def _parallel(record: Record, keys: Sequence[str], kind: type, length: int) -> list[Any] | None:
    """An optional list with a value for each token. One of other values, such as ids, is unused."""
    values = _first(record, keys)
    if not isinstance(values, list) or not all(isinstance(value, kind) for value in values):
        return None
    if len(values) != length:
        raise BadRecord(f"found {length} tokens but {len(values)} values in {keys[0]!r}")
    return [string(value, keys[0]) for value in values] if kind is str else values


def _from_tags(record: Record, tags: list[Any], line: int, source: Source) -> Passage:
    words = _words(record)
    if len(tags) != len(words):
        raise BadRecord(f"found {len(words)} tokens but {len(tags)} tags")
    names = [UNKNOWN_TAG if tag is None else string(str(tag), "a tag").strip() for tag in tags]
    if any(isinstance(tag, bool) for tag in tags):
        raise BadRecord("expected tags, but found true or false")
    passage = Passage(
        words,
        [line] * len(words),
        [],
        spaces=_parallel(record, ("spaces", "trailing_whitespace"), bool, len(words)),
        pos=_parallel(record, ("pos", "pos_tags"), str, len(words)),
        lemmas=_parallel(record, ("lemmas",), str, len(words)),
        fields=_fields(record),
    )
    if passage.spaces is None and isinstance(record.get("text"), str):
        aligned = align_words(words, record["text"].strip())
        passage.spaces = aligned[1] if aligned and aligned[0] == words else None
    if starts := _parallel(record, ("sent_starts",), bool, len(words)):
        passage.sentence_starts = [i for i, start in enumerate(starts) if start or not i]
    passage.entities, passage.unknown = source.labeller.decode(names, passage.lines)
    return passage


def _from_mentions(record: Record, line: int, source: Source) -> Passage:
    """Spans that count tokens, as corpora of nested entities have them."""
    words, spans = _words(record), set()
    for start, end, label, *_ in map(mark_of, record[_BY_TOKEN]):
        if not 0 <= start < end <= len(words):
            raise BadRecord(f"the span {start}-{end} does not fit {len(words)} tokens")
        spans.update(source.labeller.keep([(start, end, label)]))
    entities = outermost(spans, words, line, source.log)
    inner = sorted(spans.difference(entities))
    return Passage(words, [line] * len(words), entities, inner=inner, fields=_fields(record))


def from_spans(record: Record, line: int, source: Source) -> Marked:
    key = text_key(record) or "text"
    if key not in record:
        raise BadRecord(
            f"expected 'text' and 'spans', or 'tokens' and 'ner_tags', not {quoted([*record])}"
        )
    marked = Marked(string(record[key], repr(key)), [], _fields(record))
    listed = _first(record, SPAN_KEYS)
    if not isinstance(listed, list | None):
        raise BadRecord(f"expected a list of spans, but found {quoted(listed)}")
    filled = [name for name in SPAN_KEYS if isinstance(record.get(name), list) and record[name]]
    if len(filled) > 1 and not isinstance(record[filled[1]][0], str):
        source.log.note(Flaw.SEVERAL_TAG_COLUMNS, line, f"read {filled[0]!r} and not {filled[1]!r}")
    for span in listed or ():
        if isinstance(span, dict) and span.get("answer") in UNACCEPTED:
            source.log.note(Flaw.UNACCEPTED_SPAN, line, f"the answer is {span['answer']!r}")
        else:
            mark = mark_of(span)
            # Elsewhere, `id` numbers the spans.
            if listed is record.get("ents") and "id" in span and isinstance(span["id"], str):
                mark = mark._replace(id=mark.id or span["id"])
            marked.marks.append(mark)
    # Prodigy leaves the field out of an accepted text with no entities.
    if listed is None and record.get("answer") != "accept":
        source.log.note(Flaw.UNLABELLED_RECORD, line, "it has no 'spans', 'entities' or 'label'")
        marked.is_complete = False
    if isinstance(types := record.get(TYPES_KEY), list):
        marked.user_data[TYPES] = source.labeller.types([string(each, "a type") for each in types])
    if _first(record, TOKEN_KEYS):
        marked.tokens = _words(record)
    if isinstance(sentences := record.get("sents"), list):
        starts = [sentence.get("start") for sentence in sentences if isinstance(sentence, dict)]
        marked.sentence_starts = [start for start in starts if isinstance(start, int)]
    return marked


def mark_of(span: Any) -> Mark:
    match span:
        case (
            [start, end, label, *_]
            | {"start": start, "end": end, "label": label}
            | {"start": start, "end": end, "labels": [label]}
            | {"start": start, "end": end, "entity_type": label}
            | {"start": start, "end": end, "type": label}
            | {"start_offset": start, "end_offset": end, "label": label}
            | {"start_char": start, "end_char": end, "type": label}
        ):
            start, end = offset(start), offset(end)
        case _:
            raise BadRecord(f"expected a span with a start, an end and a label: {quoted(span)}")
    label = string(str(label) if type(label) is int else label, "a span's label")
    if not (label := " ".join(label.split())):
        raise BadRecord(f"the span {start}-{end} has an empty label")
    said, link = (span.get("text"), span.get("kb_id")) if isinstance(span, dict) else (None, "")
    return Mark(start, end, label, said if isinstance(said, str) else None, str(link or ""))


def offset(value: Any) -> int:
    # Data frames and spreadsheets turn 4 into 4.0 or "4".
    if not (match := _WHOLE_NUMBER.fullmatch(str(value))):
        raise BadRecord(f"expected an offset to be a whole number, but found {quoted(value)}")
    return int(match[1])
