"""The one rule by which a config is laid over a preset."""

import pytest
import spacy
from samples import labelled, sample_docs

from spacy_nerfr.errors import NerfrError, NerfrWarning
from spacy_nerfr.training.settings import settings_of


def settings(preset="efficiency", **block):
    return settings_of({"preset": preset} | block)


def group(name, **block):
    return [each for each in settings(**block).templates if each.group == name]


def test_a_block_without_a_function_adjusts_its_namesake():
    narrow = group("words", features={"words": {"offsets": [0]}})
    assert [each.parts for each in narrow] == [each.parts for each in group("words")]
    assert {each.offsets for each in narrow} == {(0,)}
    pruning = settings("size", selection={"top": 7}).selection
    assert (pruning.top, pruning.refit) == (7, settings("size").selection.refit)
    assert settings("accuracy", learner={"epochs": 1}).learner.views


def test_a_block_with_a_function_replaces_it_and_warns_of_lost_views():
    with pytest.warns(NerfrWarning, match="drops its `views`"):
        assert not settings("accuracy", learner={"@misc": "nerfr.crf.v1"}).learner.views


def test_false_turns_a_block_off_and_null_keeps_its_released_meaning():
    assert settings("size", selection=False).selection is None
    assert settings("size", selection=None).selection == settings("size").selection is not None
    assert group("words") and not group("words", features={"words": False})
    assert not group("words", features={"words": None})


@pytest.mark.parametrize(
    "block", [{"selection": {"top": 7}}, {"features": {"wrods": {"offsets": [0]}}}]
)
def test_adjusting_what_the_preset_lacks_is_an_error(block):
    with pytest.raises(NerfrError, match=r"has no .* to adjust"):
        settings(**block)


def test_a_view_that_matches_nothing_gets_a_warning():
    with pytest.warns(NerfrWarning, match="'wrods', which is no group"):
        settings(learner={"views": [["wrods"]]})
    nlp = spacy.blank("hi")
    ner = nlp.add_pipe("nerfr_crf", config={"learner": {"views": ["wrods"]}})
    with pytest.warns(NerfrWarning, match="matches no template"):
        ner.fit(sample_docs(nlp))


def test_the_component_has_add_label_a_scorer_and_its_requirements():
    spacy.registry.scorers.register("ones", func=lambda: lambda examples, **_: {"ents_f": 1})
    nlp = spacy.blank("xx")
    ner = nlp.add_pipe("nerfr_crf", config={"scorer": {"@scorers": "ones"}})
    assert (ner.add_label("LOC"), ner.add_label("LOC"), ner.score([])) == (1, 0, {"ents_f": 1})
    assert ner.fit([labelled(nlp.vocab, "Ram/B-PER went")]).tagger.model.tagset.labels == (
        "PER",
        "LOC",
    )
    nlp.add_pipe("nerfr_crf", "with_pos", config={"pos": True})
    assert nlp.analyze_pipes()["problems"] == {"nerfr_crf": [], "with_pos": ["token.tag"]}
