"""evaluate's details, train --curve, check --suspects and --fix."""

import json
import xml.etree.ElementTree as ElementTree
from html.parser import HTMLParser
from pathlib import Path

import pytest
import spacy
from samples import SAMPLE
from spacy.training import iob_to_biluo, tags_to_entities

import spacy_nerfr

TRAIN, TEST = SAMPLE / "hi/train.conll", SAMPLE / "hi/test.conll"


def result(run, *arguments):
    status, out, err = run(*arguments, "--json")
    assert status == 0, err
    return json.loads(out)


def test_the_details_add_up_to_the_scores(run, model):
    found = result(run, "evaluate", model, TEST)
    expected = sum(len(doc.ents) for doc in spacy_nerfr.read(TEST, "hi"))
    trained = {span.text for doc in spacy_nerfr.read(TRAIN, "hi") for span in doc.ents}
    seen = sum(span.text in trained for doc in spacy_nerfr.read(TEST, "hi") for span in doc.ents)
    assert (found["seen"]["entities"], found["unseen"]["entities"]) == (seen, expected - seen)
    lost = sum(found["errors"][kind] for kind in ("missed", "boundary", "type"))
    assert lost == round(expected * (1 - found["ents_r"])) > 0
    assert found["ents_f_interval"][0] < found["ents_f"] <= found["partial"]["f"]


@pytest.mark.parametrize("raw", [[], ["--raw"]])
def test_predictions_give_the_same_f1_when_counted_apart(run, model, raw):
    f1 = result(run, "evaluate", model, TEST, "--predictions", "p.txt", *raw)["ents_f"]
    rows = [
        line.split() or ["", "O", "O"] for line in Path("p.txt").read_text("utf-8").splitlines()
    ]
    gold, ours = ({*tags_to_entities(iob_to_biluo([row[i] for row in rows]))} for i in (1, 2))
    assert 2 * len(gold & ours) / (len(gold) + len(ours)) == pytest.approx(f1)


def test_the_page_lists_each_error_and_keeps_text_as_text(run, model):
    Path("t.conll").write_text(TEST.read_text("utf-8") + "\n<script>\tB-X<i>\n", "utf-8")
    errors = result(run, "evaluate", model, "t.conll", "--errors", "e.html")["errors"]
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.feed(page := Path("e.html").read_text("utf-8"))
    assert tags.count("article") == sum(errors.values()) and {"script", "i"}.isdisjoint(tags)
    assert "&lt;script&gt;" in page and "<code>" in page


def test_any_pipeline_can_be_compared(run, model):
    ruler = spacy.blank("hi")
    name = spacy_nerfr.read(TEST, "hi")[0].ents[0]
    ruler.add_pipe("entity_ruler").add_patterns([{"label": name.label_, "pattern": name.text}])
    ruler.to_disk("ruler")
    ours, theirs = (
        result(run, "evaluate", a, TEST, "--against", b)
        for a, b in ((model, "ruler"), ("ruler", model))
    )
    assert ours["difference"] == pytest.approx(ours["ents_f"] - theirs["ents_f"])
    assert 0 < ours["difference_interval"][0] == pytest.approx(-theirs["difference_interval"][1])
    assert ours["only_first"] == theirs["only_second"] != []
    assert result(run, "evaluate", model, TEST, "--against", model)["difference_interval"] == [0, 0]
    assert "is better" in run("evaluate", model, TEST, "--against", "ruler")[1]


def test_the_curve_rises_and_is_plotted(run):
    status, out, _ = run("train", TRAIN, "--lang", "hi", "-o", "m", "--curve", "--folds", 2)
    f1s = [float(line.split()[2]) for line in out.splitlines() if "##" in line]
    assert status == 0 and len(f1s) > 2 and f1s[0] < f1s[-1]
    assert f"{f1s[-1]:.1f}" in ElementTree.parse("m.curve.svg").getroot().itertext()


def sentences(count, label=lambda number: "B-LOC"):
    rows = ("The\tO\nway\tO\nto\tO\nPatna\t{}\nis\tO\nlong\tO\n{}\tO\n\n" for _ in range(count))
    return "".join(row.format(label(number), number) for number, row in enumerate(rows))


def test_suspects_point_at_the_wrong_lines_and_can_be_written(run):
    Path("a.conll").write_text(sentences(60, lambda n: {20: "O", 41: "B-PER"}.get(n, "B-LOC")))
    options = "--suspects", 2, "-o", "s.json", "--to", "label-studio"
    finding = result(run, "check", "a.conll", "--lang", "en", *options)["findings"][-1]
    assert finding["kind"] == "suspect_label"
    assert sorted(each["line"] for each in finding["occurrences"]) == [8 * 20 + 4, 8 * 41 + 4]
    assert all("suggested LOC on 'Patna'" in each["detail"] for each in finding["occurrences"])
    for task in json.loads(Path("s.json").read_bytes()):
        assert task["predictions"][0]["result"][0]["value"]["labels"] == ["LOC"]


def test_trial_models_are_quiet_in_all_their_threads(run, monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 2)
    status, _, err = run("check", TRAIN, "--lang", "hi", "--suspects", 1)
    assert status == 0 and "Trial model" in err and "Epoch" not in err


def test_fix_writes_a_copy_with_no_problems_and_says_what_it_changed(run):
    labels = {3: "I-LOC", 5: "B-LOCC"}
    content = sentences(900, lambda n: labels.get(n, "B-LOC" if n < 600 else "O")) + sentences(1)
    Path("a.conll").write_text(content.replace("\t", "\tNN\t"))
    before = Path("a.conll").read_bytes()
    changes = " ".join(result(run, "check", "a.conll", "--lang", "en", "--fix", "b.conll")["fixes"])
    assert all(each in changes for each in ("illegal order", "'LOCC'", "unknown", "1 duplicate"))
    assert not result(run, "check", "b.conll", "--lang", "en")["findings"]
    docs = spacy_nerfr.read("b.conll", "en")
    assert (len(docs), docs[0][0].tag_, docs[800][3].ent_iob) == (900, "NN", 0)
    assert run("check", "a.conll", "--lang", "en", "--fix", "a.conll")[0] == 1
    assert Path("a.conll").read_bytes() == before
