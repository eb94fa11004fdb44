"""How long `nerfr evaluate` takes with its options, and on one long document."""

from pathlib import Path

from spacy.tokens import Doc

from .corpora import Corpus, corpora_folder, load
from .page import table
from .processes import run_python
from .run import Run
from .systems import EFFICIENCY

_LENGTHS = (25_000, 100_000)  # tokens


def evaluating(run: Run) -> str:
    page = ["--errors", run.scratch / "errors.html"]
    options = {"`evaluate`": [], "`--raw`": ["--raw"], "`--errors`": page}
    abstracts = load("bc5cdr")
    (news,) = run.corpora("es")
    test = corpora_folder("bc5cdr") / "bc5cdr" / "CDR_TestSet.PubTator.txt"
    columns = [(abstracts, test)]
    columns += [(news, _one_document(news.docs, length, run.scratch)) for length in _LENGTHS]
    _seconds(run, abstracts, test, page)  # compiles the kernels
    rows, plain = [], 0.0
    for name, own in options.items():
        many, short, long = (_seconds(run, *column, own) for column in columns)
        plain = plain or many
        figures = f"{many:.1f}", f"{many / plain:.2f}×", f"{short:.1f}", f"{long:.1f}"
        rows.append([name, *figures])
    lengths = (f"One document of {length:,} tokens" for length in _LENGTHS)
    return table(["CPU seconds", "BC5CDR's test set", "Over `evaluate`", *lengths], rows)


def _seconds(run: Run, corpus: Corpus, test: Path, options: list[object]) -> float:
    model = run.saved(EFFICIENCY, corpus)
    return run_python("-m", "spacy_nerfr", "evaluate", model, test, *options).seconds


def _one_document(docs: list[Doc], length: int, folder: Path) -> Path:
    lines = ["-DOCSTART- -X- O", ""]
    for sentence in (sentence for doc in reversed(docs) for sentence in doc.sents):
        if length <= 0:
            break
        length -= len(sentence)
        for token in sentence:
            tag = f"{token.ent_iob_}-{token.ent_type_}" if token.ent_type else "O"
            lines.append(f"{token.text} {token.tag_ or '-'} {tag}")
        lines.append("")
    path = folder / f"{len(lines)}-lines.conll"
    path.write_text("\n".join(lines), "utf-8")
    return path
