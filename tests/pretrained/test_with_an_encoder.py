import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import spacy
from samples import KNOWN, KNOWN_NAMES, SAMPLE, bare, entities, sample_docs
from spacy.tokens import Span
from spacy.training import Example

import spacy_nerfr
from spacy_nerfr.decoding import model_file
from spacy_nerfr.errors import NerfrError
from spacy_nerfr.explain.decisions import explain_text
from spacy_nerfr.pretrained.network import Network

TRAIN, TEST = SAMPLE / "hi/train.conll", SAMPLE / "hi/test.conll"
# Only the encoder can tell one word from another.
BLIND = {
    "preset": None,
    "features": {"bias": {"@misc": "nerfr.window.v1", "attributes": ["bias"], "offsets": [0]}},
}


def test_it_joins_the_accuracy_preset_unless_another_is_named(encoder, teacher):
    def threshold(**config):
        return spacy.blank("hi").add_pipe("nerfr_crf", config=config).settings.threshold

    assert threshold(encoder=encoder) == 0.4
    assert threshold() == threshold(encoder={"name": encoder}, preset="efficiency") == 0
    nlp = spacy.load(teacher)
    assert nlp.config["components"]["nerfr"]["preset"] == "accuracy"
    assert nlp.meta["requirements"][0].startswith("spacy-nerfr[encoder]>=")
    assert [span.text for span in nlp(KNOWN).ents] == KNOWN_NAMES and not nlp(" ").ents


@pytest.mark.parametrize("learner, reduction", [("crf", None), ("maxent", "pca"), ("crf", "lda")])
def test_the_encoders_scores_reach_the_search(encoder, learner, reduction):
    nlp = spacy.blank("hi")
    config = BLIND | {"encoder": {"name": encoder, "reduction": reduction}}
    nlp.add_pipe(f"nerfr_{learner}", config=config)
    nlp.initialize(lambda: [Example(bare(doc), doc) for doc in sample_docs(nlp)])
    scores = spacy_nerfr.evaluate(nlp, TRAIN)
    assert scores.f1 > (0.05 if reduction == "lda" else 0.4)
    assert spacy_nerfr.evaluate(pickle.loads(pickle.dumps(nlp)), TRAIN).found == scores.found


def test_constraints_alternatives_and_explanations_include_it(teacher):
    nlp = spacy.load(teacher)
    ner, doc = nlp.get_pipe("nerfr"), nlp.make_doc(KNOWN)
    assert ner.n_best(doc, 2)[0].candidates[0].ents == ner(doc).ents
    (first, _) = explain_text(nlp, KNOWN)
    assert "encoder" in {each.feature for each in first.contributions}
    assert first.score > first.rival_score
    doc.ents = [Span(doc, 0, 2, "ORG")]
    assert entities(ner(doc))[0] == (0, 2, "ORG")


def test_each_sentence_is_encoded_once_for_all_folds_and_cells(encoders, run, monkeypatch):
    seen, encode = [], Network.encode
    monkeypatch.setattr(Network, "encode", lambda it, s: seen.extend(s) or encode(it, s))
    options = "--lang", "hi", "--encoder", encoders[1]
    code, out, err = run("train", TRAIN, *options, "--folds", 2, "-o", "model")
    assert code == 0 and "2 trial models" in out and "Encoding" in err
    assert len(seen) == len(set(map(tuple, seen)))
    seen.clear()
    Path("grid.cfg").write_text(
        '[study]\npreset = "size"\n[rows]\n[rows.a]\n[rows.b]\nencoder = false'
    )
    files = "--train", TRAIN, "--dev", TEST, "--test", TEST
    monkeypatch.setattr("spacy_nerfr.study.command._SMALL_TEST", 0)
    assert run("study", "grid.cfg", *options, *files, "-o", "study")[0] == 0
    rows = json.loads(Path("study/results.json").read_bytes())["rows"]
    assert ["encoder" in row["setting"] for row in rows] == [True, False]
    assert 120 < len(seen) == len(set(map(tuple, seen)))


def test_the_same_encoder_may_move_and_another_is_refused(encoders, teacher, tmp_path):
    def loaded(place):
        return spacy.load(teacher, config={"components.nerfr.encoder": str(place)})

    assert loaded(shutil.copytree(encoders[0], tmp_path / "moved"))(KNOWN).ents
    with pytest.raises(NerfrError, match="not the encoder that the model was trained with"):
        loaded(encoders[1])(KNOWN)


def test_a_head_of_the_wrong_shape_is_refused(teacher):
    data = model_file.unpack((teacher / "nerfr/model.npz").read_bytes(), "")
    data["scorers"][0]["head"]["weights"][3] = data["scorers"][0]["head"]["weights"][3][1:]
    with pytest.raises(NerfrError, match="damaged"):
        model_file.from_bytes(model_file.pack(data))


def test_it_resumes_in_another_language_with_a_new_type(teacher, tmp_path):
    data = tmp_path / "bn.conll"
    data.write_text(
        (SAMPLE / "bn/train.conll").read_text("utf-8").replace("-ORG", "-FIRM"), "utf-8"
    )
    nlp = spacy_nerfr.train(data, "bn", resume=teacher, output=tmp_path / "model")
    assert spacy.load(tmp_path / "model").lang == nlp.meta["lang"] == "bn"
    assert nlp.get_pipe("nerfr").tagger.scorers[0].head.weights[-1].shape == (17,)
    assert spacy_nerfr.evaluate(nlp, data).per_type["FIRM"].f1 > 0.8


def test_a_device_that_is_not_there_gets_one_line(run, teacher):
    code, _, err = run("evaluate", teacher, TEST, "--device", "cuda:99")
    assert code == 1 and "cannot use the device 'cuda:99'" in err


def test_without_the_extra_the_flag_says_what_to_install(encoder, tmp_path):
    """Every process that a test starts finds no torch."""
    options = "--lang", "hi", "--encoder", encoder, "-o", tmp_path / "model"
    command = [sys.executable, "-m", "spacy_nerfr", "train", TRAIN, *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 1
    assert "pip install 'spacy-nerfr[encoder]'" in done.stderr


@pytest.mark.download
def test_a_model_from_the_hub_is_pinned_to_its_revision():
    try:
        name = "sentence-transformers/all-MiniLM-L6-v2"
        nlp = spacy_nerfr.train(SAMPLE / "bio/train.conll", "en", encoder=name, config=BLIND)
    except NerfrError as error:
        pytest.skip(str(error))
    assert len(nlp.get_pipe("nerfr").tagger.scorers[0].encoder.revision) == 40
    assert spacy_nerfr.evaluate(nlp, SAMPLE / "bio/test.conll").f1 > 0.4
