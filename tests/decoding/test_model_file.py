import io
import json
import zipfile
from contextlib import suppress

import numpy as np
import pytest
import spacy
from samples import RAW, labelled

from spacy_nerfr.decoding import model_file
from spacy_nerfr.errors import NerfrError

NLP = spacy.blank("hi")
TEXTS = ["राम दिल्ली गए। वे (नई दिल्ली) में हैं", RAW[0]]
FEATURES = {
    "words": {"@misc": "nerfr.window.v1", "attributes": ["suffix:2"], "offsets": [-1, 0]},
    "pairs": {"@misc": "nerfr.conjunctions.v1", "patterns": ["lower[-1] & lower[0]"]},
}
WRONG = [None, -1, 0, 1, 7, 2**31, 2**70, 1.5, float("nan"), "", "x", True, [], [0], {}]


@pytest.fixture(scope="module")
def content():
    nlp = spacy.blank("hi")
    ner = nlp.add_pipe("nerfr_crf", config={"preset": None, "features": FEATURES})
    return ner.fit([labelled(nlp.vocab, "राम/B-PER नई/B-LOC दिल्ली/I-LOC गए ।")] * 3).to_bytes()


def entries(content):
    arrays = dict(np.load(io.BytesIO(content), allow_pickle=False))
    return json.loads(arrays.pop("header").tobytes()), arrays


def archive(header, arrays):
    buffer = io.BytesIO()
    np.savez(buffer, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    return buffer.getvalue()


def load_and_tag(content):
    """Loading may refuse. What it accepts must have only indices in range, and tag legally."""
    tagger = None
    with suppress(NerfrError):
        tagger = model_file.from_bytes(content)
    if tagger is None:
        return False
    encoder, model = tagger.encoder, tagger.model
    docs = [NLP.make_doc(text) for text in TEXTS]
    assert 0 <= encoder.lookup.min() <= encoder.lookup.max() < len(model.weights)
    assert all(len(s.table.targets) == len(encoder.vocabularies[s.source]) for s in encoder.slots)
    assert all(model.tagset.labels) and len(set(model.tagset.labels)) == len(model.tagset.labels)
    analysis = tagger.analyse(docs)
    assert model.tagset.follows[analysis.tags[:-1], analysis.tags[1:]].all()
    assert np.isfinite(analysis.confidence()).all()
    encoder.feature_names(range(encoder.n_features))
    return True


def fields(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in list(keys):
        yield node, key
        yield from fields(node[key])


def test_saving_changes_nothing(content):
    again = model_file.to_bytes(model_file.from_bytes(content))
    assert entries(again)[0] == entries(content)[0]
    np.testing.assert_equal(entries(again)[1], entries(content)[1])
    assert load_and_tag(archive(*entries(content)))


def test_a_truncated_file_is_refused(content):
    for size in range(0, len(content), 7):
        with pytest.raises(NerfrError, match="some/file is damaged"):
            model_file.from_bytes(content[:size], "some/file")


def test_a_changed_byte_is_refused_or_means_nothing(content):
    header, arrays = entries(content)
    for at in [*range(0, len(content) - 400, 5), *range(len(content) - 400, len(content))]:
        # 6 and 4 turn the number of zip's compression method into those of LZMA and bzip2.
        for flip in (255, 6, 4) if content[at] == zipfile.ZIP_DEFLATED else (1 << at % 8,):
            changed = bytearray(content)
            changed[at] ^= flip
            with suppress(NerfrError):
                saved = entries(model_file.to_bytes(model_file.from_bytes(bytes(changed))))
                np.testing.assert_equal(saved, (header, arrays))


def test_no_altered_field_of_the_header_reaches_a_kernel(content):
    header, arrays = entries(content)
    accepted = []
    for node, key in fields(header):
        right = node[key]
        for node[key] in WRONG:
            accepted.append(load_and_tag(archive(header, arrays)))
        node[key] = right
    assert 0 < np.mean(accepted) < 0.5


def test_no_altered_array_reaches_a_kernel(content):
    header, arrays = entries(content)
    random = np.random.default_rng(0)
    for name, array in arrays.items():
        changes = [array[:-1], array[::-1], array.astype(str), array + 0.5, array.reshape(1, -1)]
        for value in [-128, -3, -2, -1, 0, 1, 5, 127, 2**40, np.inf, np.nan] * 5:
            changes.append(array.astype(np.float64 if value % 1 or value > 127 else array.dtype))
            changes[-1][random.integers(len(array))] = np.array(value).astype(changes[-1].dtype)
        for changed in changes:
            load_and_tag(archive(header, arrays | {name: changed}))
        assert not load_and_tag(archive(header, {k: v for k, v in arrays.items() if k != name}))


def test_a_newer_format_asks_for_an_upgrade(content):
    header, arrays = entries(content)
    with pytest.raises(NerfrError, match=r"has format 99.*Upgrade"):
        model_file.from_bytes(archive({"format": 99}, arrays))
    with pytest.raises(NerfrError, match="Upgrade"):
        model_file.from_bytes(archive(header | {"kind": "future"}, arrays))


@pytest.mark.parametrize("change", [{"scheme": "IO"}, {"labels": ["A", "A"]}, {"labels": "AB"}])
def test_wrong_tags_are_blamed_on_the_file(content, change):
    header, arrays = entries(content)
    with pytest.raises(NerfrError, match="some/file is damaged"):
        model_file.from_bytes(archive(header | change, arrays), "some/file")


def test_a_pickled_entry_is_refused(content):
    header, arrays = entries(content)
    with pytest.raises(NerfrError, match="damaged"):
        model_file.from_bytes(archive(header, arrays | {"extra": np.array([{}], dtype=object)}))
