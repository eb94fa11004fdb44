"""The section on what comes before a first result."""

from statistics import median

from .corpora import SAMPLE_FOLDER, raw_lines
from .page import table
from .processes import run_python
from .run import Run
from .systems import EFFICIENCY
from .timing import seconds_to_drain

_CALLS = 2000
_FIRST_RESULT = "import spacy, sys; spacy.load(sys.argv[1])(sys.argv[2]).ents"
# Timed within one process: the difference between two is lost in their noise.
_PLUGIN_SHARE = """
import gc, time
from importlib.metadata import EntryPoint

gc.disable()  # a collection of everyone's objects would be charged to whichever import it met

def timed(point, load=EntryPoint.load):
    global ours
    before = time.process_time()
    loaded = load(point)
    ours += (time.process_time() - before) * point.module.startswith("spacy_nerfr")
    return loaded

EntryPoint.load, ours, start = timed, 0.0, time.process_time()
import spacy
spacy.blank("en")
print(ours / (time.process_time() - start - ours))
"""


def latency(run: Run) -> str:
    (corpus,) = run.corpora("hi")
    sentence = min(raw_lines(corpus.test), key=lambda line: abs(len(line.split()) - 10))
    nlp, model = run.loaded(EFFICIENCY, corpus).nlp, run.saved(EFFICIENCY, corpus)
    one_call = seconds_to_drain(map(nlp, [sentence] * _CALLS)) / _CALLS

    def cold_and_cached(name: str, *command: object) -> list[list[str]]:
        cache = {"NUMBA_CACHE_DIR": str(run.scratch / f"kernels-{command[0]}")}
        return [
            [f"{name}, kernels {state}", f"{run_python(*command, environment=cache).seconds:.1f} s"]
            for state in ("not compiled yet", "cached")
        ]

    train = ["train", SAMPLE_FOLDER / "train.conll", "--lang", "hi", "-o", run.scratch / "sample"]
    share = median(float(run_python("-c", _PLUGIN_SHARE).output) for _ in range(3))
    rows = [
        [f"`nlp(text)` on a sentence of {len(nlp(sentence))} tokens", f"{1e6 * one_call:,.0f} µs"],
        *cold_and_cached("Process start to first result", "-c", _FIRST_RESULT, model, sentence),
        *cold_and_cached("`nerfr train` on the sample", "-m", "spacy_nerfr", *train),
        ['What the plugin adds to `import spacy; spacy.blank("en")`', f"{share:.1%}"],
    ]
    return table([f"`{EFFICIENCY.name}` on {corpus.name}", "CPU time"], rows)
