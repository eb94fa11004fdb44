import pytest
import spacy
from samples import SAMPLE, entities, labelled
from spacy.vocab import Vocab

import spacy_nerfr
from spacy_nerfr.errors import NerfrError


def docs(*lines, times=10):
    vocab = Vocab()
    return [labelled(vocab, line) for line in lines * times]


def test_a_type_that_one_side_lacks_is_not_taught_as_outside_by_it(caplog):
    own = docs("Ram/B-PER saw Pune", "Ram/B-PER went home", "we saw Ram/B-PER")
    also = docs("Ram saw Pune/B-LOC", "we went home", "Pune/B-LOC saw Ram")
    with caplog.at_level("INFO", "spacy.nerfr"):
        nlp = spacy_nerfr.train(own, "en", also=also)
    assert "names for one type" in caplog.text
    assert entities(nlp("Ram saw Pune")) == [(0, 1, "PER"), (2, 3, "LOC")]
    assert not nlp("we went home").ents
    with pytest.raises(NerfrError, match="Only some of the data annotates LOC, PER"):
        spacy_nerfr.train(own, "en", also=also, learner="maxent")


@pytest.mark.parametrize("learner", ["crf", "maxent", "tree"])
def test_the_users_own_data_wins_and_the_other_adds_what_it_lacks(learner):
    own = docs("we saw Ganga/B-PER", "they left Pune/B-LOC")
    also = docs("we saw Ganga/B-LOC", "Ram/B-PER came", "so Ram/B-PER came")
    nlp = spacy_nerfr.train(own, "en", also=also, learner=learner)
    assert entities(nlp("we saw Ganga")) == [(2, 3, "PER")]
    assert entities(nlp("so Ram came")) == [(1, 2, "PER")]


def test_only_the_users_own_data_is_scored(run):
    files = SAMPLE / "bn/train.conll", "--also", SAMPLE / "hi/train.conll"
    code, out, _ = run("train", *files, "--lang", "bn", "--folds", 2, "-o", "model")
    assert code == 0 and out.split()[-1] == str(files[0].read_text("utf-8").count("\tB-"))


def test_resuming_in_another_language_gives_its_tokenizer(model, tmp_path):
    spacy_nerfr.train(SAMPLE / "bio/train.conll", "en", resume=model, output=tmp_path / "model")
    moved = spacy.load(tmp_path / "model")
    fresh = spacy_nerfr.train(SAMPLE / "bio/train.conll", "en")
    assert moved.lang == "en" and {"PER", "protein"} < set(moved.get_pipe("nerfr").labels)
    assert moved.tokenizer.to_bytes(exclude=["vocab"]) == fresh.tokenizer.to_bytes(
        exclude=["vocab"]
    )
