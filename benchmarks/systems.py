"""Our presets and learners, built as `nerfr train` builds them."""

from dataclasses import dataclass
from pathlib import Path

from spacy_nerfr.api.options import Options
from spacy_nerfr.api.untrained import Built, build_pipeline

from .corpora import Corpus


@dataclass(frozen=True)
class System:
    name: str
    optimize: str | None = None
    learner: str | None = None
    config: Path | None = None
    gazetteer: Path | None = None
    with_dev: bool = False  # trains on the dev split too

    def build(self, corpus: Corpus, seed: int = 0) -> Built:
        """Only presets take a seed."""
        options = Options(
            lang=corpus.lang,
            tokenizer=corpus.tokenizer,
            learner=self.learner,
            optimize=self.optimize,
            pos=corpus.pos,
            gazetteer=self.gazetteer,
            seed=seed if self.optimize else None,
            config=self.config,
        )
        return build_pipeline(options)


PRESETS = [System(name, optimize=name) for name in ("efficiency", "accuracy", "size")]
EFFICIENCY = PRESETS[0]
FINAL = System("accuracy, on train and dev", optimize="accuracy", with_dev=True)
BOOST = System("boost", learner="boost")
LEARNERS = [
    System("crfsuite", learner="crfsuite"),
    System("maxent", learner="maxent"),
    BOOST,
    System("tree", learner="tree"),
]
