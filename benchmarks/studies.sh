#!/usr/bin/env bash
# Runs the shipped grids, and rewrites the tables of docs/study-results.md. Run it in a clone's root.
set -euo pipefail

for corpus in hi bn jnlpba es nl ilner; do nerfr fetch $corpus --output assets/corpora; done
python -m spacy project run tagger .
awk 'NF { printf "%s ", $1; next } { print "" }' assets/corpora/ilner/Hindi-train.txt > ilner.txt

study() { nerfr study "$@" --output "studies/$1" --store studies/cells; }
for grid in table2 table4 table5 strategies c45; do study $grid --tagger training/tagger/model-best; done
for grid in table3 table6; do study $grid --tagger training/tagger/model-best --raw-text ilner.txt; done
for grid in table7 table8 booster_es booster_nl; do study $grid; done
study quick --corpus bn
for corpus in bn jnlpba; do
    nerfr study benchmarks/causes/$corpus.cfg --code benchmarks/causes/gis.py --output studies/causes-$corpus
done
python -m benchmarks.study_results studies
