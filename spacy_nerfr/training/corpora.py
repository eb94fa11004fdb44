"""Learning from another corpus beside the user's own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from spacy.tokens import Doc

from spacy_nerfr.corpus.passage import entities_of
from spacy_nerfr.features.text.gold import UNKNOWN
from spacy_nerfr.features.text.layout import Text
from spacy_nerfr.learners.crf.trainer import CRF
from spacy_nerfr.learners.training_set import Learner, TrainingSet
from spacy_nerfr.support.arrays import Ints
from spacy_nerfr.support.errors import NerfrError
from spacy_nerfr.support.progress import logger

# How often the user's own sentences count: enough to balance the others, within these limits.
_FEWEST_TIMES, _MOST_TIMES = 2, 5


def sources_of(text: Text, corpora: Sequence[Sequence[Doc]]) -> Ints:
    """(sentences,): which corpus each is from. The user's own is 0."""
    docs = text.doc_of(text.tokens[text.starts[:-1]])
    return np.cumsum(list(map(len, corpora))).searchsorted(docs, side="right")


def own_repeated(data: TrainingSet, sources: Ints) -> Ints:
    """The numbers of the sentences to train on."""
    own = int(np.diff(data.starts)[sources == 0].sum())
    times = int(np.clip(round(len(data.tags) / own - 1), _FEWEST_TIMES, _MOST_TIMES))
    logger.info("Your own sentences count %d times as much as the others.", times)
    return np.repeat(np.arange(data.n_sentences), np.where(sources == 0, times, 1))


def with_open_types(
    data: TrainingSet, sources: Ints, corpora: Sequence[Sequence[Doc]], learner: Learner
) -> TrainingSet:
    """Where a corpus has `O`, the word may be of any type that this corpus never annotates."""
    own = [{label for doc in docs for *_, label in entities_of(doc)} for docs in corpora]
    lacking = [set().union(*own) - labels for labels in own]
    if not any(lacking):
        return data
    named = ", ".join(sorted(set().union(*lacking)))
    if not isinstance(learner, CRF):
        raise NerfrError(
            f"Only some of the files annotate {named}, and only the learner `crf` can tell that "
            "from `O`. Use it, or keep the shared types with --labels."
        )
    logger.info("Only some of the files annotate %s. The others do not count against that.", named)
    names = data.tagset.names
    choices = np.array([[n == "O" or n[2:] in labels for n in names] for labels in lacking])
    source = np.repeat(sources, np.diff(data.starts))
    is_open = (data.tags == 0) & (choices.sum(axis=1) > 1)[source]
    tags, among = np.where(is_open, UNKNOWN, data.tags), np.where(is_open, source, -1)
    return replace(data, tags=tags.astype(np.int32), choices=choices, among=among)
