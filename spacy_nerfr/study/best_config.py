"""A study's best setting, as a config for `nerfr train`."""

from typing import Any

from thinc.api import Config

from .blocks import with_files
from .data import Data
from .tagger import from_anywhere, tagger_config

_FACTORIES = {f"nerfr.{name}.v1": f"nerfr_{name}" for name in ("maxent", "boost", "tree")}


def best_config(best: dict[str, Any], data: Data, tagger: str | None) -> str:
    setting = with_files(best["setting"], from_anywhere)
    factory = _FACTORIES.get(setting["learner"]["@misc"], "nerfr_crf")
    config = tagger_config(tagger, data.upstream) if tagger else {"nlp": {}, "components": {}}
    config["nlp"]["lang"] = data.lang
    config["components"]["nerfr"] = {"factory": factory, "preset": None, **setting}
    return Config(config, section_order=["nlp"]).to_str(interpolate=False) + "\n"
