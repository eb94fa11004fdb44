"""Runs every `bash` and `python` block of a page, in order, in one scratch folder.

Blocks that cannot run here, such as install lines, are marked `sh`. A `text` or `json` block
straight after an example shows some of the lines that it prints.
"""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from thinc.api import Config

ROOT = Path(__file__).resolve().parent.parent
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = r"^```(bash|python)\n(.*?)^```\n(?:\n```(?:text|json)\n(.*?)^```)?"
COMMAND = r"^(?:echo '(.*)' \| )?nerfr (.*)\n"


def examples(page):
    return re.findall(EXAMPLE, page.read_text("utf-8"), re.M | re.S)


def in_a_shell(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shell = ["bash", "-euo", "pipefail", "-c", script]
    done = subprocess.run(shell, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, f"{script}\n{done.stderr[-2000:]}"
    return done.stdout


def as_compared(line):
    """Its words and its figures. Another processor may round a model's weights otherwise."""
    parts = re.split(r"(\d+\.\d+)", " ".join(line.split()))
    return parts[::2], [float(figure) for figure in parts[1::2]]


def unprinted(shown, printed):
    """The first line of `shown` that `printed` does not have after the one before."""
    lines = map(as_compared, printed.replace("\ufeff", "").splitlines())
    for line in shown.splitlines():
        words, figures = as_compared(line)
        if (words, pytest.approx(figures, rel=0.02, abs=0.01)) not in lines:
            return line
    return None


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_print_what_the_page_shows(page, tmp_path, run, monkeypatch, capsys):
    for folder in ("assets/sample", "configs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)

    def with_nerfr_in_this_process(script):
        *steps, last = re.split(COMMAND, script.replace("\\\n", ""), flags=re.M)
        for before, piped, arguments in zip(steps[::3], steps[1::3], steps[2::3], strict=True):
            yield before and in_a_shell(before)
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"{piped}\n".encode())))
            status, output, notices = run(*shlex.split(arguments, comments=True))
            assert not status, f"nerfr {arguments}\n{notices}"
            yield output
        yield last and in_a_shell(last)

    variables = {}
    for language, code, shown in examples(page):
        if language == "python":
            exec(code, variables)
            printed = capsys.readouterr().out
        elif page == README:  # starting up takes most of the time, so only this page pays for it
            printed = in_a_shell(code)
        else:
            printed = "".join(with_nerfr_in_this_process(code))
        assert unprinted(shown, printed) is None, printed


def test_configs_can_be_pasted():
    configs = [re.findall(r"^```ini\n(.*?)^```", p.read_text("utf-8"), re.M | re.S) for p in PAGES]
    assert any(configs) and all(Config().from_str(each) for own in configs for each in own)


def test_stale_output_is_noticed():
    printed = "F1 65.53\n─────\nLOC   67\n"
    assert unprinted("F1 65.6\nLOC 67\n", printed) is None
    for stale in ("F1 63.27", "LOC 66", "LOC 67\nF1 65.53"):
        assert unprinted(stale, printed) == stale.splitlines()[-1]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    made = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
    return made | set(re.findall(r'<a id="(.+?)">', prose(page)))


def links(page):
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub("`.*?`", "", prose(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "assets/README.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert not [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in links(README)}
