"""Writes commands.md from `--help`. Run `python docs/make_commands.py` after changing an option."""

import re
from pathlib import Path

import typer

from spacy_nerfr.cli.app import app
from spacy_nerfr.cli.options import FILES, RUNNING

PAGE = Path(__file__).with_name("commands.md")
OPENING = """# Commands

This page is made from `nerfr COMMAND --help`. `python -m spacy_nerfr` is the same as `nerfr`.
Results go to standard output, and progress and warnings to standard error. A mistake ends a command
with one message and status 1, or 2 for a missing or unknown option. A kill or a full disk leaves
the earlier `--output` whole.
"""


def page() -> str:
    commands, shared, parts = typer.main.get_command(app), {}, [OPENING]
    root = typer.Context(commands, info_name="nerfr", terminal_width=100)
    for name, command in commands.commands.items():
        own, flags = [], []
        for block in command.get_help(typer.Context(command, root, name)).split("\n\n"):
            if not block.startswith((FILES, RUNNING)):
                own.append(block)
                continue
            for row in re.split(r"\n  (?=-)", block)[1:]:
                spelled, meaning = re.split(r"\s{2,}", row.strip(), maxsplit=1)
                shared.setdefault(spelled, {})[" ".join(meaning.split())] = None
                flags.append(f"`{spelled.split()[0].strip(',')}`")
        also = f"\n[Also](#shared-options) {', '.join(flags)}.\n" * bool(flags)
        parts.append(f"## {name}\n\n```text\n" + "\n\n".join(own) + f"\n```\n{also}")
    rows = "".join(f"| `{flag}` | {' '.join(says)} |\n" for flag, says in shared.items())
    return "\n".join([*parts, f"## Shared options\n\n| Option | Meaning |\n|---|---|\n{rows}"])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
