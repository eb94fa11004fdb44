"""Names as sequences of words, cut and normalised exactly as running text is."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from spacy.attrs import ORTH
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_nerfr.features.attributes import spelling as forms_of
from spacy_nerfr.features.text.columns import WordAttribute
from spacy_nerfr.features.text.gold import Gold, Spans
from spacy_nerfr.features.text.layout import Text
from spacy_nerfr.features.text.strings import Strings
from spacy_nerfr.features.text.word_table import WordTable
from spacy_nerfr.language.fitted.tokenizer import FittedTokenizer
from spacy_nerfr.language.linear import LinearTokenizer
from spacy_nerfr.language.normalize import Spelling
from spacy_nerfr.support.arrays import Ints
from spacy_nerfr.support.errors import NerfrError

from .file import read_entries

MAX_WORDS = 100  # in a name; matching takes time in proportion to it
MAX_LIST_LABELS = 250
_PIECES_A_DOC = 1000
_RULE_BASED = (Tokenizer, LinearTokenizer, FittedTokenizer)


class Phrases(NamedTuple):
    """words: those of all the names, end to end. lengths, labels: (names,)."""

    words: Strings
    lengths: Ints
    labels: Ints  # numbers in `label_names`
    label_names: tuple[str, ...]


def word_form(ignore_case: bool) -> str:
    """The attribute by which names are compared."""
    return "lower" if ignore_case else "word"


def read_words(docs: Sequence[Doc], spelling: Spelling, form: str) -> Text:
    attributes = {form: WordAttribute(getattr(forms_of, form))}
    return Text(docs, WordTable(attributes, spelling, keep_values=True), 0)


def entity_phrases(text: Text, gold: Gold, form: str) -> tuple[Phrases, Spans]:
    """The entities that are short enough to be names, and where they stand."""
    spans = gold.spans.take(gold.spans.ends - gold.spans.starts <= MAX_WORDS)
    return _phrases(text, spans.positions(), spans, gold.labels, form), spans


def listed_phrases(
    path: str, nlp: Language, spelling: Spelling, form: str, skip_invalid: bool = False
) -> Phrases:
    entries = read_entries(path, skip_invalid)
    numbers = {label: number for number, label in enumerate(sorted(set(entries.labels)))}
    if len(numbers) > MAX_LIST_LABELS:
        raise NerfrError(
            f"{path} has {len(numbers):,} labels, and the limit is {MAX_LIST_LABELS}. "
            "Check that each line has the name first and the label second."
        )
    text, positions, owners = _read_names(entries.names, nlp, spelling, form)
    # As with entities, marks that are peeled off its outer edges are no part of a name.
    words = np.flatnonzero(~text.peeled[positions])
    owners, every = owners[words], np.arange(len(entries.names))
    firsts, ends = owners.searchsorted(every), owners.searchsorted(every, side="right")

    def refuse(wrong: np.ndarray, cause: str) -> None:
        if wrong.any():
            line = entries.lines[wrong.argmax()]
            raise NerfrError(f"{path}:{line}: the name {cause}. Remove it.")

    refuse(firsts == ends, "has only invisible characters")
    labels = np.array([numbers[label] for label in entries.labels])
    spans = Spans(words[firsts], words[ends - 1] + 1, labels)
    refuse(spans.ends - spans.starts > MAX_WORDS, f"is over the limit of {MAX_WORDS} tokens")
    return _phrases(text, positions[spans.positions()], spans, tuple(numbers), form)


def _phrases(
    text: Text, positions: Ints, spans: Spans, labels: tuple[str, ...], form: str
) -> Phrases:
    words = text.table.values(form).take(text.words[text.padded[positions]])
    return Phrases(words, spans.ends - spans.starts, spans.labels, labels)


def _read_names(
    names: list[str], nlp: Language, spelling: Spelling, form: str
) -> tuple[Text, Ints, Ints]:
    """A text, the positions in it that spell the names end to end, and the name of each.

    The text has each piece only once, since names share many of their words.
    """
    pieces, counts = _pieces(names, nlp)
    numbers = {piece: number for number, piece in enumerate(dict.fromkeys(pieces))}
    distinct = [piece.replace("\0", " ") for piece in numbers]
    docs, ends_piece = zip(*_tokenize(distinct, nlp), strict=True)
    text, is_last = read_words(docs, spelling, form), np.concatenate(ends_piece)
    bounds = text.tokens.searchsorted(np.append(0, np.flatnonzero(is_last) + 1))
    chosen = np.fromiter(map(numbers.__getitem__, pieces), dtype=np.int64, count=len(pieces))
    spans = Spans(bounds[chosen], bounds[chosen + 1], np.repeat(np.arange(len(names)), counts))
    return text, spans.positions(), np.repeat(spans.labels, spans.ends - spans.starts)


def _pieces(names: list[str], nlp: Language) -> tuple[list[str], list[int]]:
    """The stretches that can be tokenized apart, and how many each name has."""
    ours: Any = nlp.tokenizer
    if type(ours) not in _RULE_BASED:
        return names, [1] * len(names)
    joined = "\n".join(names)
    # Only a special case, such as `EE. UU.`, reaches over a space. No name has a NUL of its own.
    for case in ours.rules or ():
        if " " in case.strip():
            joined = joined.replace(case, case.replace(" ", "\0"))
    return joined.split(), [name.count(" ") + 1 for name in joined.split("\n")]


def _tokenize(pieces: list[str], nlp: Language) -> Iterator[tuple[Doc, np.ndarray]]:
    """Docs, each with a mark on the tokens that end a piece."""
    ours: Any = nlp.tokenizer
    if type(ours) not in _RULE_BASED:
        for piece in pieces:
            doc = nlp.make_doc(piece)
            doc = doc if len(doc) else Doc(doc.vocab, [" "])
            yield doc, np.arange(len(doc)) == len(doc) - 1
        return
    # The same rules over a bare vocabulary: that computes no lexical attributes, which would
    # take most of the time, and keeps the list's words out of the pipeline.
    remake, (_, *rules), *_ = ours.__reduce__()
    tokenizer = remake(Vocab(), *rules)
    tokenizer.max_cache_size = len(pieces) + ours.max_cache_size
    tab = tokenizer.vocab.strings.add("\t")
    for first in range(0, len(pieces), _PIECES_A_DOC):
        doc = tokenizer("\t".join([*pieces[first : first + _PIECES_A_DOC], ""]))
        yield doc, doc.to_array(ORTH) == tab
