"""Tells whether a learner looked at the dev data, which makes a score on it optimistic."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from spacy.tokens import Doc

from ..decoding.model import Model
from ..learners.training_set import Learner, TrainingSet
from .fitting import learn
from .recognizer import Recognizer


def fit_and_tell(
    recognizer: Recognizer, docs: Sequence[Doc], dev: Sequence[Doc], resume: bool
) -> bool:
    """Fit, and return whether `dev` was read. Watching it works for users' own learners too."""
    recipe = recognizer.recipe
    was_read = False

    class Watched(TrainingSet):
        def __getattribute__(self, name: str) -> Any:
            nonlocal was_read
            was_read = True
            return super().__getattribute__(name)

    def learn_watched(_: Learner, data: TrainingSet) -> Model:
        return learn(recipe.completed(), replace(data, dev=Watched(**vars(data.dev))))

    recognizer.recipe = replace(recipe, selection=learn_watched)
    try:
        recognizer.fit(docs, dev, resume=resume)
    finally:
        recognizer.recipe = recipe
    return was_read
