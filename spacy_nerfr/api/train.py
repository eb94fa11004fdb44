"""`spacy_nerfr.train`."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from spacy_nerfr.corpus.reading import ReadOptions
from spacy_nerfr.pretrained.cache import remembering
from spacy_nerfr.support.checks import require_range
from spacy_nerfr.support.device import using_device
from spacy_nerfr.support.errors import NerfrError
from spacy_nerfr.support.progress import showing_progress

from . import run as one
from .estimate import MAX_FOLDS, Estimate, estimate
from .options import Choices
from .output import check_output, describe, save
from .read import Labels, read_options
from .sources import Source, files_in, listed

_File = str | PathLike[str] | None


def train(
    data: Source,
    lang: str | None = None,
    *,
    dev: Source | None = None,
    also: Source = (),
    folds: int | None = None,
    output: _File = None,
    learner: str | None = None,
    optimize: str | None = None,
    encoder: _File = None,
    device: str | None = None,
    pos: bool = False,
    raw_text: _File = None,
    gazetteer: _File | Iterable[str | PathLike[str]] = None,
    nested: bool = False,
    tokenizer: str | None = None,
    seed: int | None = None,
    resume: _File = None,
    config: _File | Mapping[str, Any] = None,
    format: str | None = None,
    encoding: str = "utf-8",
    labels: Labels = None,
    skip_invalid: bool = False,
    verbose: bool = False,
) -> Language:
    """Train a pipeline on labelled files or Docs. The keywords are the options of `nerfr train`.

    `config` may also be a dict of the component's settings. With `dev` or `folds`, the scores
    are in `nlp.meta["performance"]`.
    """
    choices = Choices(
        lang=lang,
        tokenizer=tokenizer,
        learner=learner,
        optimize=optimize,
        pos=pos or None,
        raw_text=_path(raw_text),
        gazetteer=[str(each) for each in listed(gazetteer or ())] or None,
        nested=nested or None,
        skip_invalid=skip_invalid or None,
        seed=seed,
        config=config if isinstance(config, Mapping) else _path(config),
        resume=None if resume is None else str(resume),
        encoder=None if encoder is None else str(encoder),
    )
    reading = read_options(format, encoding, labels, skip_invalid)
    wants_scores = dev is not None or folds is not None
    with showing_progress(verbose), using_device(device):
        done = train_and_save(choices, data, dev, also, reading, _path(output), folds, wants_scores)
    return done[0].nlp


def train_and_save(
    choices: Choices,
    data: Source,
    dev: Source | None,
    also: Source,
    reading: ReadOptions,
    output: Path | None,
    folds: int | None,
    wants_scores: bool = True,
) -> tuple[one.Trained, Estimate]:
    data, dev, also = listed(data), listed(() if dev is None else dev), listed(also)
    files = files_in(data, dev, also, choices.files)
    if missing := [path for path in files if not path.exists()]:
        raise NerfrError(f"There is no file {missing[0]}.")
    if folds is not None:
        require_range("--folds", folds, 2, MAX_FOLDS, whole=True)
    if output:
        check_output(output, [path for path in files if path != choices.config])
    # Each file is a corpus, and so are all the Docs together.
    corpora: list[Source] = [*files_in(also), [doc for doc in also if isinstance(doc, Doc)]]
    with remembering():
        trained = one.train(choices, data, dev, reading, also=[each for each in corpora if each])
        estimated = estimate(trained, folds) if wants_scores else Estimate(None, "")
    describe(trained, estimated.scores)
    if output:
        save(trained, output)
    return trained, estimated


def _path(file: _File) -> Path | None:
    return None if file is None else Path(file)
