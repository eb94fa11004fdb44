"""Notices when a tokenizer that is not ours leaves dandas glued to words."""

import re

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from spacy_nerfr.support.arrays import Hashes
from spacy_nerfr.support.progress import warn

from .linear import LinearTokenizer

_LETTER = "[\u0900-\u0963\u0971-\u09f1]"
_GLUED = re.compile(f"{_LETTER}[।॥৷|]|[।॥৷|]{_LETTER}")
# Text that has none by then is unlikely to have many, and the search costs time.
_TOKENS_TO_WATCH = 100_000


class GluedDandaWatch:
    """Warns once. The tokenizer is the user's, so it is never changed."""

    def __init__(self) -> None:
        self._tokens_left = _TOKENS_TO_WATCH

    def look(self, words: Hashes, first: Doc, nlp: Language) -> None:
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
                    '{"@tokenizers": "nerfr.tokenizer.v1"}}}).'
                )
                warn(message)
                return
