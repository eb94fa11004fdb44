"""Folds for cross-fitting: what is fitted on labels must not see the token that it describes."""

import numpy as np

from spacy_nerfr.support.arrays import Ints
from spacy_nerfr.support.folds import deal
from spacy_nerfr.support.index import KeyIndex

from .layout import Text

N_FOLDS = 10
# Long enough to keep most mentions of one story's names together, and short enough that an
# unevenly labelled corpus is spread over all the folds.
_LONGEST_RUN = 50


def deal_folds(text: Text) -> Ints:
    """(positions,): runs of sentences dealt round-robin, with identical sentences together."""
    lengths = np.diff(text.starts)
    places = np.arange(len(text)) - np.repeat(text.starts[:-1], lengths)
    mixed = (text.words[text.padded] + (places << 32)).astype(np.uint64)
    for _ in range(2):
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    distinct, _ = KeyIndex(len(lengths)).add(np.add.reduceat(mixed, text.starts[:-1]))
    folds = deal(np.ones(distinct.max(), dtype=np.int64), N_FOLDS, _LONGEST_RUN)
    return np.repeat(folds[distinct - 1], lengths).astype(np.int32)
