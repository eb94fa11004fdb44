"""Notices text on which a model will miss names, for a reason that the user can put right."""

import re

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from spacy_nerfr.features.text.layout import Text
from spacy_nerfr.language.linear import LinearTokenizer
from spacy_nerfr.support.arrays import Hashes
from spacy_nerfr.support.progress import warn

_LETTER = "[\u0900-\u0963\u0971-\u09f1]"
_GLUED = re.compile(f"{_LETTER}[।॥৷|]|[।॥৷|]{_LETTER}")
# Text that has none by then is unlikely to have many, and the search costs time.
_TOKENS_TO_WATCH = 100_000
# Ordinary text has the odd heading or fragment with no case.
_FEWEST_WORDS, _LEAST_SHARE = 3, 0.05


class InputWatch:
    """Warns once of each thing. The tokenizer is the user's, so it is never changed."""

    def __init__(self) -> None:
        self._tokens_left = _TOKENS_TO_WATCH
        self._has_met_no_case = False

    def look(self, text: Text, needs_case: bool, nlp: Language) -> None:
        if text.docs:
            self._look_for_dandas(text.orths, text.docs[0], nlp)
        if needs_case and not self._has_met_no_case:
            self._look_for_case(text)

    def _look_for_case(self, text: Text) -> None:
        bounds = text.tokens.searchsorted(text.doc_starts).astype(np.int32)
        if not np.count_nonzero(words := text.without_case(bounds)):
            return
        # Most of the words must have a case: a Hindi text may have a few in Latin capitals.
        words = words[(words >= _FEWEST_WORDS) & (2 * words > np.diff(bounds))]
        if words.sum() > _LEAST_SHARE * len(text):
            self._has_met_no_case = True
            warn(
                "Some text is all in lower case or all in capitals. The model learned from text "
                "with both, so it will miss most names there. Train it with --any-case "
                "(any_case=True in Python)."
            )

    def _look_for_dandas(self, words: Hashes, first: Doc, nlp: Language) -> None:
        """words: (tokens,), the keys of a batch's words. `first` is its first Doc."""
        # A Doc with unknown spaces came with tokens of its own.
        if self._tokens_left <= 0 or nlp.lang not in ("hi", "bn") or first.has_unknown_spaces:
            return
        # A sourced component knows only the pipeline that it came from, not the one it runs in.
        if first.vocab is nlp.vocab and isinstance(nlp.tokenizer, LinearTokenizer):
            return
        self._tokens_left -= len(words)
        for key in np.unique(words).tolist():
            if _GLUED.search(word := first.vocab.strings[key]):
                self._tokens_left = 0
                message = (
                    f"The tokenizer left {word[:40]!r} as one token, so no sentence ends there "
                    "and a name in it may be missed. For rules that split at every danda, create "
                    f'the pipeline with spacy.blank("{nlp.lang}", config={{"nlp": {{"tokenizer": '
                    '{"@tokenizers": "nerfr.tokenizer.v3"}}}).'
                )
                warn(message)
                return
