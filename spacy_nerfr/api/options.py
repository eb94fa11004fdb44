"""The options of `nerfr train`, and what they make of a component's settings."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.util import registry

from spacy_nerfr.features.gazetteer.file import label_and_path
from spacy_nerfr.pipeline.factories import FACTORY_OF
from spacy_nerfr.support.checks import require_choice, require_seed
from spacy_nerfr.support.progress import warn
from spacy_nerfr.training.blocks import Block, merge
from spacy_nerfr.training.presets.files import load_preset
from spacy_nerfr.training.settings import preset_of


@dataclass(frozen=True)
class Choices:
    """One that is given wins over `config`: a spaCy config's file, or the component's settings."""

    lang: str | None = None
    tokenizer: str | None = None
    learner: str | None = None
    optimize: str | None = None
    pos: bool | None = None
    raw_text: Path | None = None
    gazetteer: Sequence[str] | None = None
    seed: int | None = None
    config: Path | Mapping[str, Any] | None = None
    resume: str | None = None
    encoder: str | None = None
    nested: bool | None = None
    skip_invalid: bool | None = None  # in name lists

    @property
    def files(self) -> list[Path]:
        lists = [Path(label_and_path(each)[1]) for each in self.gazetteer or ()]
        return lists + [value for value in vars(self).values() if isinstance(value, Path)]


def with_choices(component: Block, choices: Choices) -> Block:
    """The component's block with the options laid over it."""
    options: Block = {"features": {}}
    if choices.optimize:
        options["preset"] = choices.optimize
    if choices.pos:
        options["pos"] = True
    if choices.raw_text:
        options["features"]["raw_text"] = _clusters(choices.raw_text)
    if choices.nested:
        options["nested"] = True
    for number, names in enumerate(choices.gazetteer or (), start=1):
        group: Block = {"@misc": "nerfr.gazetteer.v1", "path": names, "ignore_case": None}
        group |= {"skip_invalid": True} if choices.skip_invalid else {}
        options["features"]["gazetteer" + f"_{number}" * (number > 1)] = group
    component = merge(component, options)
    if choices.encoder or component.get("encoder"):
        component["encoder"] = _encoder(component.get("encoder"), choices.encoder)
    if choices.learner:
        _choose_learner(component, choices.learner)
    default = (Language.get_factory_meta(component["factory"]).default_config or {})["preset"]
    if choices.optimize == "efficiency" and default != "auto":
        component["preset"] = default  # the booster's own is its efficient one
    elif component.get("preset", default) == "auto":
        component["preset"] = preset_of(component | {"preset": "auto"})
    if choices.seed is not None:
        _set_seed(component, choices.seed)
    return component


def _choose_learner(component: Block, name: str) -> None:
    """The config's settings for this learner stay; those for another make no sense."""
    require_choice("learner", name, FACTORY_OF)
    function, configured = f"nerfr.{name}.v1", _learner_function(component)
    if configured != function and component.pop("learner", None):
        message = f"--learner {name} leaves out the config's settings for {configured}."
        warn(message)
    component["factory"] = FACTORY_OF[name]
    if _learner_function(component) != function:
        component["learner"] = {"@misc": function} | (component.get("learner") or {})


def _learner_function(component: Block) -> str:
    defaults = Language.get_factory_meta(component["factory"]).default_config or {}
    preset = load_preset(preset_of(defaults | component))
    return merge(defaults["learner"] or preset["learner"], component.get("learner") or {})["@misc"]


def _set_seed(component: Block, seed: int) -> None:
    require_seed(seed)
    function = _learner_function(component)
    if encoder := component.get("encoder"):
        component["encoder"] = ({"name": encoder} if isinstance(encoder, str) else encoder) | {
            "seed": seed
        }
    if "seed" in inspect.signature(registry.misc.get(function)).parameters:
        component["learner"] = merge(component.get("learner"), {"seed": seed})
    elif not encoder:
        message = f"--seed changes nothing: {function} draws no random numbers."
        warn(message)


def _encoder(configured: Any, name: str | None) -> Any:
    """The config's other settings for the encoder stay. A folder must be found from anywhere."""
    if isinstance(configured, dict):
        return configured | {"name": _encoder(configured.get("name"), name)}
    name = name or configured
    return str(Path(name).resolve()) if isinstance(name, str) and Path(name).is_dir() else name


def _clusters(raw_text: Path) -> Block:
    # Chosen on dev, with 1,000 Hindi or Spanish sentences. A wider window and more prefixes
    # did worse, and so did leaving out the words seen once, which many names are.
    return {
        "@misc": "nerfr.window.v1",
        "attributes": ["lower"],
        "offsets": [-1, 0, 1],
        "reduction": {
            "@misc": "nerfr.brown.v1",
            "raw_text": str(raw_text),
            "prefixes": [8, 30],
            "min_count": 1,
            "strict": False,
        },
    }
