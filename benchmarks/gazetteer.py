"""The section on the cost of a very long list of names."""

import random
from dataclasses import replace

from .corpora import SAMPLE, Corpus
from .page import table
from .run import Run, warm_up
from .systems import EFFICIENCY
from .timing import cpu_seconds

_FEW = 1000


def gazetteer(run: Run) -> str:
    (corpus,) = run.corpora("hi")
    count = _FEW if corpus.name == SAMPLE else 500_000
    path = run.scratch / "names.tsv"
    # With no preset named, it has the default one, and one seed.
    listed = replace(EFFICIENCY, name=f"with {count:,} names", optimize=None, gazetteer=path)
    path.write_text(_invented_names(corpus, _FEW), "utf-8")
    warm_up(listed)
    path.write_text(_invented_names(corpus, count), "utf-8")
    rows = []
    for system in (EFFICIENCY, listed):
        result, content = run.result(system, corpus), run.fitted(system, corpus, 0).content
        loading = cpu_seconds(system.build(corpus).recognizer.from_bytes, content)
        speed = corpus.n_tokens / result.tag_seconds / 1000
        numbers = (result.train_seconds, loading, result.model_bytes / 1e6)
        rows.append([system.name, *(f"{number:.2f}" for number in numbers), f"{speed:,.0f}"])
    headers = [corpus.name, "Training, s", "Loading, s", "MB", "Thousand tokens a second"]
    return table(headers, rows)


def _invented_names(corpus: Corpus, count: int) -> str:
    """Of one to four of the corpus's own words, so that most tokens start a possible match."""
    words = sorted({token.text for doc in corpus.train for token in doc if token.text[0].isalpha()})
    labels = sorted({span.label_ for doc in corpus.train for span in doc.ents})
    draw, names = random.Random(0), dict[str, str]()
    while len(names) < count:
        names[" ".join(draw.choices(words, k=draw.randint(1, 4)))] = draw.choice(labels)
    return "".join(f"{name}\t{label}\n" for name, label in names.items())
