"""Attributes that another component, or the corpus, puts on the tokens."""

import numpy as np

from ..errors import NerfrError
from .attributes import Column, ContextAttribute
from .index import KeyIndex
from .strings import Strings
from .text import Text


class Annotation(ContextAttribute):
    """A token attribute such as TAG, POS or LEMMA."""

    def __init__(self, needs: str) -> None:
        self.needs = needs

    def read(self, text: Text) -> Column:
        assert self.needs
        keys = text.annotation[self.needs]
        self._require(text, keys != 0)
        numbers, firsts = KeyIndex().add(keys)
        strings = text.docs[0].vocab.strings
        values = Strings.of([strings[key] for key in keys[firsts].tolist()] + [""])
        # Peeled marks have no annotation of their own.
        return text.column(values, np.where(text.peeled, len(firsts), numbers[text.tokens] - 1))

    def _require(self, text: Text, annotated: np.ndarray) -> None:
        if annotated.all():
            return
        docs = text.doc_of(text.tokens)
        covered = np.bincount(docs, weights=annotated[text.tokens])
        bare = np.flatnonzero((covered == 0) & (np.bincount(docs) > 0))
        if len(bare):
            raise NerfrError(
                f"The model uses token.{str(self.needs).lower()}_, but this text has none: "
                f"{text.docs[bare[0]][:8].text!r}. Put a component that sets it earlier in the "
                "pipeline, or train without it (no --pos)."
            )
