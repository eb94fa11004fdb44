"""Reads the presets that ship in this folder."""

from importlib.resources import files
from typing import Any

from thinc.api import Config

from spacy_nerfr.support.checks import require_choice
from spacy_nerfr.training.blocks import merge


def preset_names() -> list[str]:
    names = (file.name for file in files(__package__).iterdir())
    return sorted(name.removesuffix(".cfg") for name in names if name.endswith(".cfg"))


def load_preset(name: str) -> dict[str, Any]:
    """The preset's config, unresolved. It is merged over the one that it `extends`."""
    require_choice("preset", name, preset_names())
    config = dict(Config().from_str((files(__package__) / f"{name}.cfg").read_text("utf-8")))
    if "extends" not in config["preset"]:
        return config
    base = load_preset(config["preset"].pop("extends"))
    config = merge(base, config)
    config["features"] = {name: group for name, group in config["features"].items() if group}
    return config
