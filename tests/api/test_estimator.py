import pickle

import numpy as np
import pytest
from samples import SAMPLE
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from spacy.training import iob_to_biluo, tags_to_entities

from spacy_nerfr import EntityTagger, read
from spacy_nerfr.errors import NerfrError


def sentences(part):
    spans = [span for doc in read(SAMPLE / f"hi/{part}.conll", "hi") for span in doc.sents]
    tags = [[f"{t.ent_iob_}-{t.ent_type_}".rstrip("-") for t in span] for span in spans]
    return [[token.text for token in span] for span in spans], tags


@pytest.fixture(scope="module")
def tagger():
    return EntityTagger(lang="hi", optimize="size").fit(*sentences("train"))


def chunks(sequences):
    return {
        (i, *span)
        for i, tags in enumerate(sequences)
        for span in tags_to_entities(iob_to_biluo(tags))
    }


def test_the_score_is_the_entity_f1_of_the_predictions(tagger):
    X, y = sentences("test")
    gold, found = chunks(y), chunks(tagger.predict(X))
    assert 0.3 < tagger.score(X, y) == 2 * len(gold & found) / (len(gold) + len(found))


def test_marginals_sum_to_one_and_mostly_favour_the_prediction(tagger):
    X = [*sentences("test")[0], [], ["(राम)", " "]]
    marginals, tags = tagger.predict_marginals(X), tagger.predict(X)
    assert list(map(len, marginals)) == list(map(len, tags)) == list(map(len, X))
    flat = [each for sentence in marginals for each in sentence]
    assert all(list(each) == tagger.classes_ for each in flat)
    assert np.allclose([sum(each.values()) for each in flat], 1, atol=1e-4)
    agreed = np.equal([max(each, key=each.get) for each in flat], np.concatenate(tags).tolist())
    assert agreed.mean() > 0.97


def test_it_pickles_clones_and_works_in_a_grid_search(tagger):
    X, y = sentences("train")
    assert pickle.loads(pickle.dumps(tagger)).predict(X) == tagger.predict(X)
    with pytest.raises(NotFittedError):
        clone(tagger).predict(X)
    grid = {"config": [{"learner": {"epochs": 1, "rate": 1e-4}}, None], "seed": np.arange(1)}
    search = GridSearchCV(clone(tagger), grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_params_["config"] is None and search.best_estimator_.optimize == "size"


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (["Ram went"], [["B-PER", "O"]], r"X\[0\] must be a list of words"),
        ([[{"word": "Ram"}]], [["B-PER"]], "list of words"),
        ([["Ram", "went"]], [["B-PER"]], "each of 2 words"),
        ([["Ram"]], [], "y has 0"),
    ],
)
def test_data_of_the_wrong_shape_is_refused(X, y, message):
    with pytest.raises(NerfrError, match=message):
        EntityTagger().fit(X, y)
