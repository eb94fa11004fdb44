"""Imports run one way."""

import ast
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent / "spacy_nerfr"
# A package imports only from rows below its own, and from the top-level modules.
LAYERS = [
    {"project"},
    {"cli"},
    {"study", "bulk", "explain"},
    {"pipeline"},
    {"learners", "presets"},
    {"decoding", "reduction"},
    {"features"},
    {"language", "corpus"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def imported(file):
    """The parts of this package that a file imports, also inside functions."""
    package = ".".join(file.parent.relative_to(PACKAGE.parent).parts)
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = ""
            if isinstance(node, ast.ImportFrom):
                prefix = resolve_name("." * node.level + (node.module or ""), package) + "."
            names = ((prefix + alias.name).split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == PACKAGE.name and name[1:])


def test_every_package_has_a_layer():
    assert {file.parent.name for file in PACKAGE.glob("*/__init__.py")} <= DEPTH.keys()


def test_no_module_imports_from_its_own_layer_or_above():
    upward = [
        f"{file.relative_to(PACKAGE)} imports {other}"
        for file in PACKAGE.rglob("*.py")
        if (own := file.relative_to(PACKAGE).parts[0]) != "__main__.py"
        for other in imported(file)
        if other != own and other in DEPTH and DEPTH[other] <= DEPTH.get(own, len(LAYERS))
    ]
    assert not upward


def test_init_files_import_nothing():
    assert not [file for file in PACKAGE.rglob("__init__.py") if list(imported(file))]
