"""Writes a trained pipeline to its folder."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from spacy.strings import StringStore

from spacy_nerfr.evaluation.scores import Scores
from spacy_nerfr.features.gazetteer.file import label_and_path
from spacy_nerfr.support.errors import NerfrError
from spacy_nerfr.support.output import check_model_folder, model_folder
from spacy_nerfr.support.progress import logger

from .run import Trained


def check_output(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse now what `save` would refuse after training, or would destroy."""
    check_model_folder(output)
    for path in inputs:
        if path.resolve().is_relative_to(output.resolve()):
            raise NerfrError(f"{path} is inside {output}, which would be replaced. Move it out.")


def describe(trained: Trained, scores: Scores | None) -> None:
    """Fill in the pipeline's meta data."""
    trained.nlp.meta.update(
        name="nerfr",
        description=f"Finds named entities: {', '.join(trained.recognizer.labels)}.",
        performance=scores.to_json() if scores else {},
    )


def save(trained: Trained, output: Path) -> None:
    _drop_folders(trained.nlp.config["components"][trained.recognizer.name])
    with model_folder(output) as folder:
        # By now the vocabulary holds every word of the corpus, and the model needs none of them.
        trained.nlp.to_disk(folder, exclude=["strings"])
        strings = StringStore(trained.strings.union(trained.recognizer.labels))
        strings.to_disk(folder / "vocab" / "strings.json")
    logger.info("Saved the pipeline to %s.", output)


def _drop_folders(block: dict[str, Any]) -> None:
    """The model needs none of its training files, and where they lay is no one else's business."""
    for key, value in block.items():
        if isinstance(value, dict):
            _drop_folders(value)
        elif key in ("path", "raw_text") and isinstance(value, str):
            path = label_and_path(value)[1]
            if Path(path).is_absolute():
                block[key] = value.removesuffix(path) + Path(path).name
