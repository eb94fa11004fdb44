import pickle
import subprocess
import sys

import pytest
import spacy
from spacy.tokens import DocBin
from spacy.training.initialize import init_nlp
from spacy.training.loop import train

from spacy_nerfr.language.blank import blank_pipeline

TEXT = "गया।डॉ. ড. CD4+ NF-kappa " + "!" * 300


def words(nlp):
    return [token.text for token in nlp(TEXT)]


@pytest.mark.parametrize(
    ("lang", "rules"), [("hi", "auto"), ("bn", "auto"), ("en", "biomedical"), ("xx", "auto")]
)
def test_the_rules_survive_saving_and_pickling(lang, rules, tmp_path):
    nlp = blank_pipeline(lang, rules)
    nlp.to_disk(tmp_path)
    assert words(spacy.load(tmp_path)) == words(nlp)
    assert words(blank_pipeline(lang, "stock").from_bytes(nlp.to_bytes())) == words(nlp)
    assert words(pickle.loads(pickle.dumps(nlp))) == words(nlp)


@pytest.mark.parametrize(("lang", "rules"), [("hi", "auto"), ("bn", "auto"), ("en", "biomedical")])
def test_our_rules_take_little_space(lang, rules):
    assert len(blank_pipeline(lang, rules).tokenizer.to_bytes(exclude=["vocab"])) < 10_000


def test_the_rules_survive_spacy_train(tmp_path):
    nlp = blank_pipeline("hi")
    nlp.add_pipe("sentencizer")
    data = tmp_path / "train.spacy"
    DocBin(docs=[nlp("वह गया। ठीक है।")]).to_disk(data)
    config = nlp.config
    config["paths"].update(train=str(data), dev=str(data))
    config["training"]["max_steps"] = 1
    train(init_nlp(config), tmp_path)
    assert words(spacy.load(tmp_path / "model-last")) == words(nlp)


def test_spawned_workers_find_the_rules_with_no_import(tmp_path):
    nlp = blank_pipeline("hi")
    nlp.to_disk(tmp_path)
    script = f"""
import multiprocessing, sys, spacy
multiprocessing.set_start_method("spawn")
docs = spacy.load(sys.argv[1]).pipe([{TEXT!a}] * 2, n_process=2, batch_size=1)
assert [[token.text for token in doc] for doc in docs] == [{words(nlp)!a}] * 2
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True, timeout=120)
