import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

import spacy
from spacy.language import Language

from spacy_nerfr.learners.registered import crf
from spacy_nerfr.training.presets.files import preset_names

DOCS = Path(__file__).resolve().parent.parent / "docs"
LISTED = (DOCS / "api.md").read_text("utf-8")
CONFIG = (DOCS / "config.md").read_text("utf-8")


def test_the_listed_names_are_those_registered():
    spacy.blank("xx")
    registries = spacy.registry.misc, spacy.registry.tokenizers, spacy.registry.factories
    names = {name for registry in registries for name in registry.get_all()}
    assert {name for name in names if name.startswith("nerfr")} == set(
        re.findall(r"`(nerfr[._][\w.]+)`", LISTED)
    )


def test_the_listed_python_names_exist():
    names = re.findall(r"`(spacy_nerfr\.[\w.]+)`", LISTED)
    assert names
    assert all(callable(resolve_name(name)) for name in names)


def test_the_docs_import_only_listed_names():
    pages = [DOCS.parent / "README.md", *DOCS.glob("*.md")]
    text = "\n".join(page.read_text("utf-8") for page in pages)
    imports = re.findall(r"^from (spacy_nerfr\S*) import (.+)", text, re.M)
    used = {f"{module}.{name}" for module, names in imports for name in names.split(", ")}
    assert used and not {name for name in used if f"`{name}`" not in LISTED}


def test_the_config_reference_has_every_setting_and_preset():
    spacy.blank("xx")
    for name in [*Language.get_factory_meta("nerfr_crf").default_config, *preset_names()]:
        assert re.search(rf"^\| \[?`{name}`", CONFIG, re.M), name
    for name, setting in inspect.signature(crf).parameters.items():
        assert f"| `{name}` | {str(setting.default).lower()} |" in CONFIG
