import subprocess
import sys

import pytest
import spacy
from samples import KNOWN, KNOWN_NAMES, SAMPLE

import spacy_nerfr
from spacy_nerfr.errors import NerfrError
from spacy_nerfr.explain.decisions import explain_text
from spacy_nerfr.explain.summary import explain_model

TRAIN, DEV, TEST = (SAMPLE / f"hi/{part}.conll" for part in ("train", "dev", "test"))


def weights(nlp):
    return nlp.get_pipe("nerfr").to_bytes()


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, spacy_nerfr; assert not {'spacy', 'numba', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_docs_files_and_the_command_give_one_model(run):
    docs = [doc for path in (TRAIN, DEV) for doc in spacy_nerfr.read(path, lang="hi")]
    nlp = spacy_nerfr.train(iter(docs), lang="hi", optimize="size", seed=3)
    assert [span.text for span in nlp(KNOWN).ents] == KNOWN_NAMES
    from_files = spacy_nerfr.train([TRAIN, str(DEV)], lang="hi", optimize="size", seed=3)
    options = "--lang", "hi", "--optimize", "size", "--seed", 3, "--dev", TEST, "-o", "model"
    assert run("train", TRAIN, DEV, *options)[0] == 0
    assert weights(nlp) == weights(from_files) == weights(spacy.load("model"))
    assert weights(nlp) != weights(spacy_nerfr.train(docs, lang="hi", optimize="size"))


def test_scores_are_those_of_spacy(model):
    nlp = spacy.load(model)
    docs, scores = spacy_nerfr.read(TEST, nlp), spacy_nerfr.evaluate(model, TEST)
    theirs = nlp.evaluate([spacy.training.Example(unlabelled(doc), doc) for doc in docs])
    ours = scores.precision, scores.recall, scores.f1, scores.per_type["PER"].f1
    wanted = *(theirs[f"ents_{key}"] for key in "prf"), theirs["ents_per_type"]["PER"]["f"]
    assert ours == pytest.approx(wanted) and 0 < scores.f1 < 1


def unlabelled(doc):
    copy = doc.copy()
    copy.set_ents([], default="missing")
    return copy


def test_labels_limits_both_sides(model):
    only = spacy_nerfr.evaluate(model, TEST, labels="PER")
    assert only.total == spacy_nerfr.evaluate(model, TEST).per_type["PER"]


def test_results_show_in_a_notebook_and_their_text_stays_text(tmp_path):
    path = tmp_path / "data.jsonl"
    path.write_text('{"text": "Ram <i>", "entities": [[0, 3, "<b>"]]}\n' * 12)
    docs = spacy_nerfr.read(path, "en")
    nlp = spacy_nerfr.train(docs, "en")
    shown = [docs, spacy_nerfr.evaluate(nlp, docs), explain_model(nlp), explain_model(nlp)[0]]
    for each in [*shown, explain_text(nlp, "Ram <i>")]:
        html = each._repr_html_()
        assert "&lt;b&gt;" in html and "<b>" not in html and "<i>" not in html


def test_a_saved_model_does_not_say_where_its_files_lay(tmp_path):
    folder = tmp_path / "private"
    features = {}
    for name, label in (("one", "PER"), ("two", "LOC")):
        (folder / name).mkdir(parents=True)
        (folder / name / "list.tsv").write_text(f"{KNOWN_NAMES[name == 'two']}\t{label}\n", "utf-8")
        features[name] = {"@misc": "nerfr.gazetteer.v1", "path": str(folder / name / "list.tsv")}
    output = tmp_path / "model"
    nlp = spacy_nerfr.train(TRAIN, "hi", config={"features": features}, output=output)
    assert "private" not in (output / "config.cfg").read_text()
    loaded = spacy.load(output)
    names = [
        name for name in loaded.get_pipe("nerfr").tagger.featurizer.attributes if "list" in name
    ]
    assert names == ['names:{"path": "list.tsv"}', 'names:{"path": "list.tsv (2)"}']
    assert spacy_nerfr.evaluate(loaded, TEST).found == spacy_nerfr.evaluate(nlp, TEST).found


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        ("nowhere.conll", {"lang": "hi"}, "no file nowhere.conll"),
        (TRAIN, {}, "Name the language"),
        ([["a", "b"]], {"lang": "hi"}, "Doc"),
        ([], {"lang": "hi"}, "empty"),
        (TRAIN, {"lang": "hi", "folds": 1}, "`folds`"),
    ],
)
def test_mistakes_are_named(data, settings, message):
    with pytest.raises(NerfrError, match=message):
        spacy_nerfr.train(data, **settings)
