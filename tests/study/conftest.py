import json
import re
from pathlib import Path

import pytest
from samples import SAMPLE, sample_docs
from spacy.training import Example
from spacy.util import load_config, load_model_from_config

GRID = """
[study]
learners = ["crf", "maxent"]
seeds = {"crf": [0, 1]}

[learners]

[learners.maxent]
l1 = 0.01
min_count = 1

[features]

[features.words]
@misc = "nerfr.window.v1"
attributes = ["lower"]
offsets = [-1, 0, 1]
whole = [0]

[features.endings]
@misc = "nerfr.window.v1"
attributes = ["bias", "suffix:2"]
offsets = [0]

[reductions]

[reductions.brown]
@misc = "nerfr.brown.v1"
clusters = {"tune": [2, 12]}

[rows]

[rows.whole]

[rows.brown]
reduce = {"words": "brown"}
"""


class Study:
    """Runs `nerfr study` on grid.cfg in the scratch folder, by default on the Hindi sample."""

    def __init__(self, run):
        self.run, self.grid = run, Path("grid.cfg")
        self.grid.write_text(GRID)

    def add(self, text):
        self.grid.write_text(self.grid.read_text("utf-8") + text, "utf-8")

    def replace(self, old, new):
        assert old in self.grid.read_text("utf-8")
        self.grid.write_text(self.grid.read_text("utf-8").replace(old, new), "utf-8")

    def arguments(self, *more, output="out", grid="grid.cfg", **files):
        files = {part: SAMPLE / f"hi/{part}.conll" for part in ("train", "dev", "test")} | files
        data = [item for part, path in files.items() if path for item in (f"--{part}", path)]
        return ["study", grid, "--output", output, "--lang", "hi", *data, *more]

    def __call__(self, *more, output="out", status=0, **settings):
        code, self.out, self.err = self.run(*self.arguments(*more, output=output, **settings))
        assert code == status, self.err
        return self.results(output) if Path(output, "results.json").exists() else None

    def results(self, output):
        """Without the times, which differ from run to run."""
        results = json.loads(Path(output, "results.json").read_bytes())
        for row in results["rows"]:
            del row["train_seconds"], row["tag_seconds"]
        return results

    @property
    def cells_run(self):
        return sum(map(int, re.findall(r"(\d+) cells? to run", self.err)))


@pytest.fixture
def study(run, monkeypatch):
    monkeypatch.setattr("spacy_nerfr.study.command._SMALL_TEST", 0)  # spares the folds
    return Study(run)


@pytest.fixture(scope="session")
def tagger(tmp_path_factory):
    """The folder of the project's tagger, taught briefly to tell names from other words."""
    config = load_config(SAMPLE.parent.parent / "configs/tagger.cfg")
    nlp = load_model_from_config(config, auto_fill=True)
    examples = [
        Example.from_dict(doc, {"tags": ["NNP" if token.ent_type else "X" for token in doc]})
        for doc in sample_docs(nlp)
    ]
    nlp.initialize(lambda: examples)
    for _ in range(8):
        nlp.update(examples[:40])
    nlp.to_disk(folder := tmp_path_factory.mktemp("tagger"))
    return folder
