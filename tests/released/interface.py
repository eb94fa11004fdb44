"""Prints the signatures of the public interface as JSON. Run it on a release, to pin that."""

import inspect
import json

import spacy
import typer

import spacy_nerfr
from spacy_nerfr.cli.app import app


def signature(function):
    """For each argument: its place if it has one, and its default."""
    return {
        name: f"{'keyword' if each.kind is each.KEYWORD_ONLY else place}: "
        + ("needed" if each.default is each.empty else repr(each.default))
        for place, (name, each) in enumerate(inspect.signature(function).parameters.items())
    }


def interface():
    nlp, found = spacy.blank("xx"), {}
    for name, command in typer.main.get_command(app).commands.items():
        found[f"nerfr {name}"] = {
            flag: "alone" if each.is_flag else "with a value"
            for each in command.params
            for flag in each.opts
            if flag.startswith("-")
        }
    for name in spacy_nerfr.__all__:
        found[name] = signature(getattr(spacy_nerfr, name))
    for registry in (spacy.registry.misc, spacy.registry.tokenizers):
        ours = (name for name in registry.get_all() if name.startswith("nerfr."))
        for name in sorted(ours):  # a config gives arguments by name
            found[name] = {
                k: v.partition(": ")[2] for k, v in signature(registry.get(name)).items()
            }
    for name in ("nerfr_crf", "nerfr_maxent", "nerfr_boost", "nerfr_tree"):
        found[name] = {k: repr(v) for k, v in nlp.get_factory_meta(name).default_config.items()}
    return found


if __name__ == "__main__":
    lines = (f" {json.dumps(name)}: {json.dumps(each)}" for name, each in interface().items())
    print("{\n" + ",\n".join(lines) + "\n}")
