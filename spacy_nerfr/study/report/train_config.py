"""Writes configs for `nerfr train`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from thinc.api import Config

from spacy_nerfr.pipeline.factories import FACTORY_OF
from spacy_nerfr.study.grid.blocks import with_files
from spacy_nerfr.training.blocks import Block

_FACTORIES = {f"nerfr.{name}.v1": factory for name, factory in FACTORY_OF.items()}


def component_of(setting: Block) -> Block:
    """The block of a component that trains as a cell with this setting did."""
    factory = _FACTORIES.get(setting["learner"]["@misc"], "nerfr_crf")
    return {"factory": factory, **with_files(setting, _from_anywhere)}


def train_config(
    lang: str, component: Block, tagger: str, parts: Sequence[str], link: bool = False
) -> str:
    """`parts` are components of the pipeline `tagger`, to go first."""
    config: dict[str, Any] = {"nlp": {"lang": lang}}
    linker = {"nerfr_linker": {"factory": "nerfr_linker"}} if link else {}
    if parts or link:
        config["nlp"]["pipeline"] = [*parts, "nerfr", *linker]
    if component or link:
        sources = {name: {"source": _from_anywhere(tagger)} for name in parts}
        config["components"] = sources | {"nerfr": component} | linker
    text = Config(config, section_order=["nlp"]).to_str(interpolate=False)
    # A dollar is written doubled, and stays so in a config that is read before it is interpolated.
    return text.replace("$$", r"\u0024") + "\n"


def _from_anywhere(name: str) -> str:
    """A path, made absolute, or else a package's name."""
    return str(Path(name).resolve()) if Path(name).exists() else name
