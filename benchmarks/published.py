"""The section that sets our learners against the papers' figures on the papers' own corpora."""

from pathlib import Path

from .corpora import ROOT
from .page import table
from .run import Run
from .systems import BOOST, System

_COMBINED = ROOT / "configs" / "study" / "jnlpba-combined.cfg"
_PROFILES = Path(__file__).with_name("reduced.cfg")
_BOOSTER = {"es": "76.61", "nl": "75.36†"}  # † from the Dutch files before they were corrected
_STUDY = {
    System("maxent, the study's features", learner="maxent", config=_COMBINED): {"jnlpba": "67.24"},
    System("maxent, ours with class profiles", learner="maxent", config=_PROFILES): {
        "jnlpba": "67.24"
    },
    System("crf, the study's features", config=_COMBINED): {"jnlpba": "71.56"},
    System("crf, ours with class profiles", config=_PROFILES): {"jnlpba": "71.56"},
}


def published(run: Run) -> str:
    entries = []
    for corpus in run.corpora(*_BOOSTER):
        rounds = BOOST.build(corpus).recognizer.settings.learner.rounds
        entries.append((f"boost, {rounds:,} rounds", BOOST, corpus, _BOOSTER))
    for system, figures in _STUDY.items():
        entries += [(system.name, system, corpus, figures) for corpus in run.corpora(*figures)]
    rows = []
    for name, system, corpus, figures in entries:
        result = run.result(system, corpus)
        share = result.train_seconds / run.crfsuite(corpus).train_seconds
        theirs = figures.get(corpus.name, "")
        rows.append([name, corpus.name, f"{result.f1s[0]:.2f}", theirs, f"{share:.2f}"])
    return table(["System", "Corpus", "Test F1", "Published", "Training time / baseline's"], rows)
