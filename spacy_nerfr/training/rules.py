"""Chooses the rules of `decoding.consistency` that help on held-out sentences."""

from functools import cache

import numpy as np

from spacy_nerfr.decoding.abbreviations import definitions_in
from spacy_nerfr.decoding.analysis import Analysis
from spacy_nerfr.decoding.consistency import CURRENT_RULES
from spacy_nerfr.features.text.layout import Text
from spacy_nerfr.learners.training_set import TrainingSet
from spacy_nerfr.support.arrays import Ints
from spacy_nerfr.support.progress import logger
from spacy_nerfr.support.tally import Tally

from .trials import Encoded

_FOLDS = 3
_ENOUGH = 5000  # held-out entities
# A trial takes two thirds as long as the training. It is spared where the annotation itself
# labels few short forms as it does their long forms, since the rules could then only harm.
_FEWEST_DEFINED, _LEAST_AGREEMENT = 10, 0.85
_LEAST_GAIN = 0.0005


def helpful_rules(encoded: Encoded) -> tuple[str, ...]:
    if not _annotation_agrees(encoded.data, encoded.text):
        return ()
    return encoded.decided("rules", lambda: _try_rules(encoded))


def _try_rules(encoded: Encoded) -> tuple[str, ...]:
    data, text, threshold = encoded.data, encoded.text, encoded.settings.threshold
    # A definition may be in a sentence that is not held out, so all are tagged.
    trials = [
        (Analysis.of(model, text, model.evidence(data.features), data.rules), held, rows)
        for _, held, rows, model in encoded.trials(_FOLDS, _ENOUGH)
    ]

    def tally(names: tuple[str, ...], first: Analysis, held: TrainingSet, rows: Ints) -> Tally:
        found = first.revised(names)
        tags = found.tags.copy()
        tags[found.spans.take(found.confidence() < threshold).positions()] = 0
        return held.tally_of(tags[rows])

    @cache
    def f1(names: tuple[str, ...]) -> float:
        return Tally(*np.sum([(0, 0, 0), *(tally(names, *each) for each in trials)], axis=0)).f1

    chosen: tuple[str, ...] = ()
    for name in CURRENT_RULES:
        if (gain := f1((*chosen, name)) - f1(chosen)) > _LEAST_GAIN:
            logger.info("The rule for %s gains %.1f F1 on held-out data.", name, 100 * gain)
            chosen += (name,)
    return chosen


def _annotation_agrees(data: TrainingSet, text: Text) -> bool:
    if len(definitions := definitions_in(text)) < _FEWEST_DEFINED:
        return False
    spans, labels = data.tagset.spans(data.tags), data.tagset.label_of[data.tags.clip(0)]
    ends = set(spans.ends.tolist())
    same = [
        np.mean(labels[each.uses] == labels[each.end - 1])
        for each in definitions
        if each.end in ends
    ]
    return len(same) >= _FEWEST_DEFINED and bool(np.mean(same) >= _LEAST_AGREEMENT)
