"""A program that uses what the release 7ef4112 added to its docs/api.md. It passes on that too."""

import json
import pickle
from pathlib import Path

import pytest
import spacy
from released.interface import interface
from sklearn.base import clone

import spacy_nerfr
from spacy_nerfr.errors import NerfrWarning

HERE = Path(__file__).resolve().parent
ENCODER = str(HERE / "tiny-encoder")
KNOWN = "तुलसीदास ने अपने अंतिम वर्ष वाराणसी में बिताए॥"
NAMES = ["तुलसीदास", "वाराणसी"]


def names(nlp):
    return [span.text for span in nlp(KNOWN).ents]


def test_every_flag_argument_and_setting_is_there_as_it_was():
    now = interface()
    for name, then in json.loads((HERE / "interface-7ef4112.json").read_bytes()).items():
        # What had to be given may have gained a default.
        lasting = {key: value.removesuffix("needed") for key, value in then.items()}
        assert all(now[name][key].startswith(value) for key, value in lasting.items()), name
        assert not [key for key in now[name].keys() - then if now[name][key].endswith("needed")]


def test_read_train_and_evaluate(files):
    reading = {"format": "conll", "encoding": "utf-16", "skip_invalid": True}
    with pytest.warns(NerfrWarning):
        docs = spacy_nerfr.read(path="odd.json", lang="hi", labels={"PERSON": "PER"}, **reading)
    assert len(docs) == 120 and "PER" in repr(docs)
    nlp = spacy_nerfr.train(
        data=[Path("train.conll")],
        lang="hi",
        dev="dev.conll",
        also=docs[:9],
        folds=2,
        output="model",
        learner="crf",
        optimize="accuracy",
        device="cpu",
        pos=False,
        raw_text="raw.txt",
        gazetteer=[Path("names.tsv")],
        tokenizer="auto",
        seed=1,
        config={"learner": {"epochs": 4}},
        labels="PER,LOC,ORG",
        verbose=True,
    )
    assert names(nlp) == NAMES and 0.3 < nlp.meta["performance"]["ents_f"] < 1
    scores = spacy_nerfr.evaluate(
        nlp="model", data="test.conll", raw=True, labels=["PER", "LOC", "ORG"]
    )
    assert scores.interval[0] < scores.f1 < scores.interval[1]
    assert min(scores.precision, scores.recall, scores.per_type["PER"].f1) > 0.3
    assert names(spacy_nerfr.train("dev.conll", resume=Path("model"))) == NAMES


def test_the_estimator():
    X, y = [["राम", "दिल्ली", "गया"], ["सीता", "आई"]], [["B-PER", "B-LOC", "O"], ["B-PER", None]]
    tagger = clone(spacy_nerfr.EntityTagger(lang="hi", optimize="size", seed=0)).fit(X=X, y=y)
    tagger = pickle.loads(pickle.dumps(tagger))
    assert tagger.predict(X=X)[0] == y[0] and tagger.score(X=X, y=y) == 1
    assert list(tagger.predict_marginals(X=X)[0][0]) == tagger.classes_ and tagger.nlp_.lang == "hi"


@pytest.mark.filterwarnings("ignore:.*overlapping")
def test_the_new_registered_names_and_members(files, monkeypatch):
    monkeypatch.setenv("NERFR_VECTORS", "vectors")
    Path("nested.jsonl").write_text(
        '{"text": "Bank of Rome won.", "spans": [[0, 12, "ORG"], [8, 12, "LOC"]]}\n' * 5
    )
    encoder = {"@misc": "nerfr.encoder.v1", "name": ENCODER, "revision": None, "layers": 1}
    encoder |= {"precision": "float32", "reduction": "pca", "dimensions": 8, "seed": 1}
    spacy.registry.misc.register("released.sizes", func=lambda: lambda words: [*map(len, words)])
    sentence = {"@misc": "nerfr.window.v1", "offsets": [0]}
    sentence["attributes"] = ['sentence:"released.sizes"']
    config = {"encoder": encoder, "nested": True, "features": {"sentence": sentence}}
    nlp = spacy.blank("hi", config={"nlp": {"tokenizer": {"@tokenizers": "nerfr.tokenizer.v2"}}})
    ner = nlp.add_pipe("nerfr_crf", config=config)
    assert ner.add_label(label="NEW") == 1
    ner.fit(spacy_nerfr.read("nested.jsonl", nlp))
    doc = nlp("Bank of Rome won.")
    assert [span.text for span in doc.spans["sc"]] == ["Bank of Rome", "Rome"]
    assert "NEW" in ner.labels and Path("vectors").stat().st_size


def test_the_new_commands_and_flags(nerfr, released_model):
    nerfr("train train.conll --lang hi -o model --also dev.conll --folds 2 --curve --device cpu")
    assert Path("model.curve.svg").is_file()
    more = "--errors errors.html --predictions columns.txt --json --against"
    result = json.loads(nerfr(f"evaluate model test.conll {more}", released_model))
    assert {"ents_f_interval", "errors", "seen", "unseen", "difference"} <= result.keys()
    assert Path("errors.html").is_file() and Path("columns.txt").is_file()
    chosen = json.loads(nerfr("tag model raw.txt --uncertain 1"))
    assert chosen["origin"]["file"] == "raw.txt" and 0 < chosen["confidence"] < 1
    more = "--train train.conll --dev dev.conll --optimize efficiency --format text --jobs 1"
    assert "Student" in nerfr(f"distill model raw.txt --output student {more}")
    assert names(spacy.load("student")) == NAMES
