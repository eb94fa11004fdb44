import io
import logging
from types import SimpleNamespace

import pytest
import spacy
from samples import SAMPLE

import spacy_nerfr
from spacy_nerfr.cli.console import Progress, print_notice
from spacy_nerfr.corpus.reading import ReadOptions, read_docs
from spacy_nerfr.errors import NerfrError, NerfrWarning
from spacy_nerfr.support import progress
from spacy_nerfr.support.option_names import as_flag, naming_keywords, naming_options, respelled
from spacy_nerfr.support.progress import logger, tracked


@pytest.mark.parametrize("is_terminal", [True, False])
def test_long_work_shows_the_time_left(monkeypatch, caplog, is_terminal):
    screen = io.StringIO(newline="")
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(logger, "handlers", [Progress()])
    now = [0]
    # This module's clock alone: other threads read the real one.
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: now[0]))

    def work(task, *steps):
        for seconds in tracked(task, steps):
            now[0] += seconds

    with caplog.at_level(logging.INFO, logger.name):
        work("Quick", 0, 1, 1, 0)
        work("Slow only to compile", 60, 0, 0, 0)
        assert not screen.getvalue()
        work("Slow", 600, 60, 60, 60)
    print_notice("Done.")
    if is_terminal:
        *_, bar, blank, last = screen.getvalue().split("\r")
        assert bar == f"[{'#' * 15:20}] Slow: 75%, 0:01:00 left"
        assert (blank, last) == (" " * len(bar), "Done.\n")
    else:
        assert screen.getvalue() == "Slow: 50%, 0:02:00 left\nDone.\n"


@pytest.mark.parametrize(
    "flags, keywords",
    [
        ("Use --lang, as in --lang hi.", "Use `lang`, as in `lang='hi'`."),
        (
            "Or pass --skip-invalid to go on.",
            "Or pass `skip_invalid=True` to go on.",
        ),
        ("--raw-text is empty (see --pos).", "`raw_text` is empty (see `pos`)."),
        ("Run `nerfr evaluate --raw` on a--b", "Run `nerfr evaluate --raw` on a--b"),
    ],
)
def test_python_is_told_of_keywords_and_a_command_of_flags(flags, keywords):
    with naming_keywords():
        assert respelled(flags) == keywords
    with naming_options(as_flag), naming_keywords():
        assert respelled(flags) == flags


def test_errors_and_warnings_of_the_public_functions_name_keywords():
    with pytest.raises(NerfrError, match="with `lang`, as in `lang='hi'`"):
        spacy_nerfr.train(SAMPLE / "hi/dev.conll")
    with pytest.warns(NerfrWarning, match="that `labels` does not list"):
        spacy_nerfr.read(SAMPLE / "hi/dev.conll", "hi", labels="PER")
    with pytest.warns(NerfrWarning, match="that `labels` does not list"):
        read_docs(SAMPLE / "hi/dev.conll", spacy.blank("hi"), ReadOptions(labels={"PER": "PER"}))
