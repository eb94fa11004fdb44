"""Folds and smaller training sets. Both depend on the Docs alone, so every machine agrees."""

from collections.abc import Sequence

import numpy as np
from spacy.tokens import Doc

_LONGEST_RUN = 400  # tokens


def fold_of(docs: Sequence[Doc], folds: int) -> list[int]:
    """Runs of Docs dealt round-robin, with identical Docs together."""
    texts = [doc.to_array("ORTH").tobytes() for doc in docs]
    distinct = dict(zip(texts, docs, strict=True))
    runs = dict(zip(distinct, _runs(list(distinct.values()), 10 * folds).tolist(), strict=True))
    return [runs[text] % folds for text in texts]


def first_tokens(docs: Sequence[Doc], size: int | None) -> list[Doc]:
    """Runs from all over the corpus, up to the Doc that reaches `size` tokens.

    A smaller set is always part of a larger one.
    """
    if size is None:
        return list(docs)
    runs = _runs(docs, 100)
    order = np.argsort(np.random.RandomState(0).permutation(runs[-1] + 1)[runs], kind="stable")
    taken = np.cumsum([len(docs[i]) for i in order]).searchsorted(size) + 1
    return [docs[i] for i in sorted(order[:taken])]


def _runs(docs: Sequence[Doc], fewest: int) -> np.ndarray:
    """Numbers runs of neighbours, which often share their names, so should stay together."""
    lengths = np.array([len(doc) for doc in docs])
    run = min(max(int(lengths.sum()) // fewest, 1), _LONGEST_RUN)
    return np.unique((np.cumsum(lengths) - lengths) // run, return_inverse=True)[1]
