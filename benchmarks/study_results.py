"""Rewrite the tables of docs/study-results.md from the output of the shipped grids."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean, mean
from typing import Any, NamedTuple

import numpy as np

from spacy_nerfr.evaluation.bootstrap import interval, resampled_f1
from spacy_nerfr.study.report.tables import interval_text

from .corpora import ROOT
from .page import rewrite, table

GRIDS = [*(f"table{n}" for n in range(2, 9)), "strategies", "c45"]
GRIDS += ["booster_es", "booster_nl", "quick"]
_COMPARED = {"crfsuite": "CRFsuite", "crf": "Our CRF", "maxent": "MaxEnt"}
LEARNERS = _COMPARED | {"tree": "C4.5", "boost": "Stumps"}


class Contrast(NamedTuple):
    """The mean F1 of the rows `these`, less that of the rows `those`."""

    title: str
    grid: str
    these: Sequence[str]
    those: Sequence[str]
    size: int | None = None


_REDUCTIONS = ["above_1", "above_4", "ig", "mi", "chi2", "relief", "association_anywhere"]
_REDUCTIONS += ["association", "brown", "whispers", "proximal", "class_profile"]
_CORPORA = {"Hindi": "table5", "Bengali": "table7", "JNLPBA": "table8"}
_LABELLED = ["ig", "mi", "association", "class_profile"]
CONCLUSIONS = {
    1: [
        Contrast("w±2 − w±1, all features", "table2", ["wide"], ["baseline"]),
        Contrast("w±2 − w±1, with suffixes", "table2", ["wide_suffixes"], ["suffixes"]),
        Contrast("with n-grams − without", "table2", ["ngrams"], ["affixes"]),
    ],
    2: [
        Contrast("mean of Table 3's reductions − none", "table3", _REDUCTIONS, ["baseline"]),
        *(
            Contrast(f"{row} − baseline, {name}", grid, [row], ["baseline"])
            for row in ("selection", "clustering", "combined")
            for name, grid in _CORPORA.items()
        ),
    ],
    3: [
        Contrast(
            f"specific − independent, {sizes}", grid, ["association"], ["association_anywhere"]
        )
        for grid, sizes in [("table3", "sizes tuned"), ("strategies", "2,800 words")]
    ],
    4: [
        *(
            Contrast(
                f"{name}: selected − clustered", "table4", [f"{k}_selected"], [f"{k}_clustered"]
            )
            for name, k in [("affixes", "affixes"), ("n-grams", "ngrams")]
        ),
        *(
            Contrast(f"combined − {other}, {name}", grid, ["combined"], [other])
            for name, grid in _CORPORA.items()
            for other in ("selection", "clustering")
        ),
    ],
    5: [
        Contrast(
            f"{name} − mean of those with labels, {size:,} tokens", "table6", [k], _LABELLED, size
        )
        for size in (50_000, 12_500)
        for name, k in [("brown", "brown"), ("frequency > 1", "above_1")]
    ],
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.study_results", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the output of each grid, under its name")
    parser.add_argument("--page", type=Path, default=ROOT / "docs" / "study-results.md")
    options = parser.parse_args()
    runs = {g: json.loads((options.folder / g / "results.json").read_bytes()) for g in GRIDS}
    for number, contrasts in CONCLUSIONS.items():
        headers = ["Difference in F1", *_COMPARED.values(), "Published: CRF / MaxEnt"]
        rows = (_contrast(each, runs[each.grid]) for each in contrasts)
        rewrite(options.page, f"conclusion {number}", table(headers, rows))
    rewrite(options.page, "costs", _costs([runs[g] for g in _CORPORA.values()]))
    rewrite(options.page, "tables", "\n\n".join(_grid(*run) for run in runs.items()))


def _contrast(contrast: Contrast, results: dict[str, Any]) -> list[str]:
    rows = [row for row in results["rows"] if row["size"] == contrast.size]
    keys = [(row["row"], row["learner"]) for row in rows]
    scores = dict(
        zip(keys, 100 * resampled_f1([np.array(row["counts"]) for row in rows]), strict=True)
    )
    published = {key: row["published"] for key, row in zip(keys, rows, strict=True)}
    cells, theirs = [contrast.title], []
    for learner in _COMPARED:
        sides = [[(name, learner) for name in side] for side in (contrast.these, contrast.those)]
        if sides[0][0] not in scores:
            cells.append("")
            continue
        these, those = (np.mean([scores[key] for key in side], axis=0) for side in sides)
        cells.append(_difference(interval(these - those)._asdict()))
        first, second = ([published[key] for key in side] for side in sides)
        if learner != "crfsuite" and None not in first + second:
            theirs.append(f"{mean(first) - mean(second):+.2f}")
    return [*cells, " / ".join(theirs)]


def _costs(grids: Sequence[dict[str, Any]]) -> str:
    """Against the baseline: the mean difference in F1, and geometric means of ratios."""
    cells = [{(row["row"], row["learner"]): row for row in each["rows"]} for each in grids]
    rows = []
    for name in ("selection", "clustering", "combined"):
        for learner, title in _COMPARED.items():
            pairs = [(each[name, learner], each["baseline", learner]) for each in cells]
            keys = ("features", "bytes", "train_seconds", "tag_seconds")
            ratios = (geometric_mean(a[key] / b[key] for a, b in pairs) for key in keys)
            gain = mean(a["f1"] - b["f1"] for a, b in pairs)
            rows.append([f"{name}: {title}", f"{gain:+.2f}", *(f"{r:.2f}×" for r in ratios)])
    return table(["", "F1", "Features", "Model size", "Time to train", "Time to tag"], rows)


def _grid(name: str, results: dict[str, Any]) -> str:
    stand_in = "†" if results["stand_in"] else ""
    tuning = f"Grid `{name}`, corpus `{results['corpus']}`, tuned on {results['tuned_on']}."
    parts = [f"### {results['title']}", " ".join([tuning, *results["notes"]])]
    sizes = dict.fromkeys(row["tokens"] for row in results["rows"])
    for tokens in sizes:
        rows = [row for row in results["rows"] if row["tokens"] == tokens]
        learners = list(dict.fromkeys(row["learner"] for row in rows))
        # Learners stand side by side only if every row has them all.
        lines = [[r for r in rows if r["row"] == k] for k in dict.fromkeys(r["row"] for r in rows)]
        names = [LEARNERS[each] for each in learners] if len(lines[0]) > 1 else ["F1"]
        cites = any(row["published"] for row in rows)
        more = ["Against the first row", f"Published{stand_in}"][: 1 + cites]
        features = "Features" if len(names) == 1 else f"{names[0]}'s features"
        headers = ["Setting", features, *(h for each in names for h in (each, *more))]
        body = (
            [line[0]["title"], f"{line[0]['features']:,}"]
            + [cell for row in line for cell in _cells(row)[: 2 + cites]]
            for line in lines
        )
        parts.append(table(headers, body, f"{tokens:,} training tokens:" * (len(sizes) > 1)))
    return "\n\n".join(parts)


def _cells(row: dict[str, Any]) -> list[str]:
    spread = "" if row["seed_sd"] is None else f" ± {row['seed_sd']:.2f}"
    published = f"{row['published']:.2f}" if row["published"] else ""
    return [f"{row['f1']:.2f}{spread}", _difference(row["difference"]), published]


def _difference(difference: dict[str, float] | None) -> str:
    clear = difference and (difference["low"] > 0 or difference["high"] < 0)
    return f"**{interval_text(difference)}**" if clear else interval_text(difference)


if __name__ == "__main__":
    main()
