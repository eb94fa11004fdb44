"""Gives a template the clusters of words that come from outside the training text."""

from collections.abc import Sequence

import numpy as np

from spacy_nerfr.features.text.columns import WordAttribute
from spacy_nerfr.features.text.words import Words
from spacy_nerfr.features.training_text import Observations
from spacy_nerfr.features.vocabulary import FIRST_VALUE
from spacy_nerfr.support.errors import NerfrError

from .clusters import Clustering, template_name


def word_attribute(observations: Observations) -> WordAttribute:
    (name, _), *others = observations.vocabulary.parts
    attribute = observations.training.attributes[name]
    if others or not isinstance(attribute, WordAttribute):
        raise NerfrError(
            f"Clusters of words cannot reduce {template_name(observations)}, which reads more "
            'than one word. Attach them to a window of an attribute such as "lower".'
        )
    return attribute


def of_words(observations: Observations, texts: Sequence[str], names: Sequence[str]) -> Clustering:
    """`names` are the words' clusters. Of words that have the same value, the first decides."""
    words = Words(texts, observations.training.spelling)
    values = observations.vocabulary.add_values([word_attribute(observations).read(words)])
    # `said,` stands for `said` only if that is not there itself.
    order = np.argsort(words.marks.any(axis=(1, 2)), kind="stable")
    order = order[values[order] >= FIRST_VALUE]
    values, firsts = np.unique(values[order], return_index=True)
    return Clustering.named(len(observations.vocabulary), values, [names[i] for i in order[firsts]])
