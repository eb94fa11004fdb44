"""Every released command, with every option."""

import io
import json
import sys
from pathlib import Path

import pytest
import spacy
from spacy.tokens import DocBin

from spacy_nerfr.corpus.catalog import load_splits
from spacy_nerfr.corpus.reading import read_docs

KNOWN = "तुलसीदास ने अपने अंतिम वर्ष वाराणसी में बिताए॥"
READING = "--format conll --encoding utf-16 --labels PERSON=PER,LOC --skip-invalid"
TRAIN = "train train.conll --dev dev.conll --lang hi --output model"
GRID = """
[study]

[features]

[features.words]
@misc = "nerfr.window.v1"
attributes = ["lower", "released.first"]
offsets = [0]

[rows]

[rows.baseline]
"""


def read_json(path):
    return json.loads(Path(path).read_text("utf-8"))


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def names(model):
    return [span.text for span in spacy.load(model)(KNOWN).ents]


def test_version(nerfr):
    assert nerfr("--version").startswith("nerfr ")


@pytest.mark.parametrize(
    "options",
    [
        "--learner crf --optimize efficiency --tokenizer auto --seed 1 --gazetteer names.tsv",
        "--learner crfsuite --optimize size --tokenizer stock",
        "--learner maxent --tokenizer biomedical",
        "--learner tree",
        "--optimize accuracy --raw-text raw.txt",
    ],
)
def test_train(nerfr, options):
    nerfr(f"{TRAIN} {options}")
    nlp = spacy.load("model")
    assert nlp.pipe_names == ["nerfr"] and nlp.get_pipe("nerfr").set_sentences
    assert nlp.get_pipe("nerfr").threshold == (0.4 if "accuracy" in options else 0)
    assert any(nlp(Path("raw.txt").read_text("utf-8")).ents)


def test_train_reads_as_told_and_resumes(nerfr):
    nerfr(f"train odd.json -l hi -o first {READING}")
    assert set(spacy.load("first").get_pipe("nerfr").labels) == {"PER", "LOC"}
    nerfr("train train.conll --dev dev.conll --resume first --output second")
    assert set(spacy.load("second").get_pipe("nerfr").labels) == {"PER", "LOC", "ORG"}


def test_train_takes_a_partial_config_and_code(nerfr):
    own = '{"@misc": "nerfr.window.v1", "attributes": ["released.first"], "offsets": [0]}'
    settings = f'features = {{"own": {own}}}\nlearner = {{"@misc": "nerfr.boost.v1", "rounds": 40}}'
    Path("my.cfg").write_text(f"[components]\n[components.nerfr]\n{settings}\n")
    nerfr(f"{TRAIN} --learner boost --config my.cfg --code own.py")
    assert "released.first[0]" in nerfr("explain model --code own.py")


def test_train_takes_a_full_config_and_pos_tags(nerfr, pos_tagger):
    Path("my.cfg").write_text(
        '[nlp]\nlang = "hi"\npipeline = ["tagger", "names"]\n[components]\n[components.tagger]\n'
        f'source = {json.dumps(str(pos_tagger))}\n[components.names]\nfactory = "nerfr_crf"\n'
    )
    nerfr("train train.conll --dev dev.conll --config my.cfg --pos --output model")
    assert spacy.load("model").pipe_names == ["tagger", "names"]
    assert "tag[0]" in nerfr("explain model")


def test_evaluate(nerfr, released_model):
    assert "LOC" in nerfr("evaluate", released_model, "test.conll", "--output", "tokens.json")
    assert {"ents_p", "ents_r", "ents_f", "ents_per_type"} <= read_json("tokens.json").keys()
    out = nerfr(
        f"evaluate --raw --json -o raw.json --code own.py {READING}", released_model, "odd.json"
    )
    assert json.loads(out) == read_json("raw.json")
    assert 0.9 < json.loads(out)["ents_per_type"]["PER"]["f"] <= 1


def test_tag(nerfr, released_model, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(KNOWN.encode()), "utf-8"))
    (record,) = records(nerfr("tag", released_model))
    first = {"start": 0, "end": 8, "label": "PER", "score": pytest.approx(1, abs=0.2)}
    assert (record["text"], record["ents"][0]) == (KNOWN, first)

    Path("known.jsonl").write_text(KNOWN, "utf-16")
    tag = "tag --format text --encoding utf-16 --code own.py", released_model, "known.jsonl"
    assert records(nerfr(*tag, "--to", "jsonl", "--output", "-", "--jobs", 1)) == [record]
    assert records(nerfr(*tag, "--threshold", 1, "-j", 1))[0]["ents"] == []
    assert "[तुलसीदास](PER)" in nerfr(*tag, "--to", "text")
    assert "तुलसीदास\tB-PER" in nerfr(*tag, "--to", "conll")
    assert "<mark" in nerfr(*tag, "--to", "html")
    nerfr(*tag, "--to", "spacy", "-o", "out.spacy")
    (doc,) = DocBin().from_disk("out.spacy").get_docs(spacy.blank("hi").vocab)
    assert len(doc.spans["nerfr"].attrs["scores"]) == len(doc.ents) == 2
    assert records(nerfr("tag --format spacy", released_model, "out.spacy"))[0]["text"] == KNOWN

    Path("in.txt").write_text(json.dumps({"text": KNOWN, "id": 7}))
    kept = records(nerfr("tag --format jsonl", released_model, "in.txt", "in.txt"))
    assert kept == [record | {"id": 7}] * 2


def test_tag_lists_uncertain_sentences(nerfr, released_model):
    first, second = records(nerfr("tag --uncertain 2", released_model, "raw.txt"))
    assert 0 < first["confidence"] <= second["confidence"] <= 1
    assert first["origin"].keys() == {"file", "line", "start"}


def test_tag_and_study_take_a_scheduler(nerfr, released_model, scheduler):
    tag = "tag", released_model, "raw.txt"
    assert nerfr(*tag, "--scheduler", scheduler) == nerfr(*tag)
    Path("my.cfg").write_text(GRID)
    data = "--lang hi --train train.conll --dev dev.conll --code own.py"
    nerfr(f"study my.cfg -o out {data} -j 1 --scheduler {scheduler}")
    assert read_json("out/results.json")["rows"][0]["f1"] > 1


def test_explain(nerfr, released_model):
    assert "तुलसीदास" in nerfr("explain --top 2 --code own.py", released_model, KNOWN)
    nerfr("explain --html page.html", released_model)
    assert "lower[0]" in Path("page.html").read_text("utf-8")


def test_convert(nerfr):
    nlp = spacy.blank("hi")
    expected = [
        e.text for doc in read_docs("train.conll", nlp) for e in doc.ents if e.label_ != "ORG"
    ]
    for out in ("out.spacy", "out.conll", "out.tsv", "out.jsonl"):
        nerfr(f"convert odd.json {out} --lang hi {READING}")
        assert [span.text for doc in read_docs(out, nlp) for span in doc.ents] == expected


@pytest.mark.parametrize(
    "format, text",
    [
        ("conll", "Mira\tB-PER\nleft\tO\n"),
        ("csv", "word,tag\nMira,B-PER\nleft,O\n"),
        (
            "conllu",
            "1\tMira\t_\t_\t_\t_\t_\t_\t_\tNER=B-PER\n2\tleft\t_\t_\t_\t_\t_\t_\t_\tNER=O\n",
        ),
        ("ssf", '<Sentence id="1">\n1\tMira\tNNP\t<ne=PER>\n2\tleft\tVM\n</Sentence>\n'),
        ("jsonl", '{"tokens": ["Mira", "left"], "ner_tags": ["B-PER", "O"]}'),
        ("jsonl", '{"text": "Mira left", "spans": [{"start": 0, "end": 4, "label": "PER"}]}'),
        ("jsonl", '{"text": "Mira left", "label": [[0, 4, "PER"]]}'),
        ("jsonl", '["Mira left", {"entities": [[0, 4, "PER"]]}]'),
    ],
)
def test_convert_reads_every_format(nerfr, format, text):
    Path("in.txt").write_text(text)
    nerfr(f"convert in.txt out.spacy -l en --format {format}")
    nerfr("convert out.spacy out.conll -l en --format spacy")
    (doc,) = read_docs("out.conll", spacy.blank("en"))
    assert [(token.text, token.ent_type_) for token in doc] == [("Mira", "PER"), ("left", "")]


def test_check(nerfr):
    assert "LOC" in nerfr("check train.conll dev.conll --lang hi")
    report = json.loads(nerfr(f"check odd.json -l hi --json --strict {READING}", status=1))
    counts = {"file", "documents", "sentences", "tokens", "unknown_tokens", "entities", "types"}
    assert counts <= report["files"][0].keys()
    (finding,) = (each for each in report["findings"] if each["kind"] == "bad_line")
    assert (finding["severity"], finding["file"], finding["count"]) == ("problem", "odd.json", 1)
    assert finding["message"] and finding["occurrences"][0].keys() >= {"line", "detail"}


def test_rank(nerfr):
    assert "में" in nerfr("rank train.conll --lang hi --metric association --offset 1 --top 30")
    own = "--metric released.count --code own.py --attribute lower --min-count 3 --top 2 --json"
    first, second = json.loads(nerfr(f"rank odd.json -l hi {own} {READING}"))
    assert first["value"] and first["score"] == first["count"] >= second["count"]


@pytest.mark.parametrize(
    "options",
    [
        "--lang hi --output out.paths --method brown --clusters 4 --min-count 2",
        "-l hi -o out.paths --method whispers --attribute lower --pretokenized",
    ],
)
def test_cluster(nerfr, options):
    nerfr(f"cluster raw.txt raw.txt {options}")
    lines = [line.split("\t") for line in Path("out.paths").read_text("utf-8").splitlines()]
    assert int({word: count for _, word, count in lines}["में"]) >= 2


def test_study(nerfr, pos_tagger):
    Path("my.cfg").write_text(GRID)
    data = f"-l hi --train odd.json --dev odd.json --test odd.json {READING} --raw-text raw.txt"
    more = "--store cells --jobs 1 --code own.py --tagger"
    nerfr(f"study my.cfg --output out {data} {more}", pos_tagger)
    written = {file.name for file in Path("out").iterdir()}
    assert written >= {"report.html", "results.csv", "results.json", "best.cfg"}
    assert any(Path("cells").iterdir())
    nerfr("train train.conll --dev dev.conll --config out/best.cfg --code own.py -o best")
    assert "वाराणसी" in names("best")


def test_a_public_corpus_must_be_in_its_folder(nerfr):
    nerfr("fetch hi --output corpora --mirror nowhere", status=1)
    nerfr("study quick --output out --corpus hi --corpora nowhere", status=1)


@pytest.mark.corpus
def test_fetch(nerfr, shared):
    nerfr("fetch pud -o corpora --mirror", shared / "corpora")
    train, dev, test = load_splits(name="pud", folder="corpora", nlp=spacy.blank("hi"))
    assert len(train) > len(test) >= len(dev) > 0
