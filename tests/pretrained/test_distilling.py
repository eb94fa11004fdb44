from pathlib import Path

import pytest
import spacy
from samples import KNOWN, KNOWN_NAMES, RAW, SAMPLE

from spacy_nerfr.api import teacher as teaching
from spacy_nerfr.bulk.annotator import Annotator
from spacy_nerfr.bulk.reading import read_batches

TEXT, TRAIN, DEV = (SAMPLE / "hi" / name for name in ("raw.txt", "train.conll", "dev.conll"))


def test_the_student_has_no_encoder_and_stands_beside_its_teacher(run, teacher):
    code, out, err = run("distill", teacher, TEXT, "--train", TRAIN, "--dev", DEV, "-o", "student")
    assert code == 0, err
    rows = [line.split() for line in out.splitlines()[-2:]]
    assert [row[0] for row in rows] == ["Teacher", "Student"]
    student = spacy.load("student")
    assert float(rows[1][1]) == round(100 * student.meta["performance"]["ents_f"], 2) > 60
    assert (
        not student.get_pipe("nerfr").tagger.scorers and "[" not in student.meta["requirements"][0]
    )
    assert [span.text for span in student(KNOWN).ents] == KNOWN_NAMES
    assert [path.name for path in Path().iterdir()] == ["student"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_any_pipeline_can_teach(run, jobs):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "GPE", "pattern": [{"IS_TITLE": True}]}])
    nlp.to_disk("rules")
    Path("text.txt").write_text("".join(f"we went to {c}ville today\n\n" for c in "ABCDEFGHIJ" * 3))
    code, out, err = run("distill", "rules", "text.txt", "-o", "student", "--jobs", jobs)
    assert code == 0 and "against the teacher's labels" in out and "100.00" in out, err
    assert [span.text for span in spacy.load("student")("we went to Pune").ents] == ["Pune"]
    Path("text.txt").write_text("nothing here")
    assert "found no entity" in run("distill", "rules", "text.txt", "-o", "student")[2]


def test_doubtful_entities_and_tokens_are_left_unknown(model, tmp_path):
    nlp = spacy.load(model, config={"components.nerfr.spans_key": "s"})
    taught = teaching.label(spacy.load(model), read_batches([TEXT], None, "utf-8"), tmp_path)
    tagged = list(nlp.pipe(filter(str.strip, RAW)))
    scored = [doc.spans["s"] for doc in tagged]
    n_doubtful = 0
    for doc, spans in zip(taught, scored, strict=True):
        sure = spans.attrs["scores"] >= teaching.SETTINGS.certainty
        assert [s.start for s in doc.ents] == [
            s.start for s, k in zip(spans, sure, strict=True) if k
        ]
        doubtful = [doc[s.start] for s, keep in zip(spans, sure, strict=True) if not keep]
        assert not any(token.ent_iob for token in doubtful)
        n_doubtful += len(doubtful)
    assert n_doubtful


def test_an_interrupted_run_goes_on_from_the_text_already_labelled(run, model, monkeypatch):
    monkeypatch.setattr(teaching, "_LINES", 1)
    call, firsts = Annotator.__call__, []

    def annotate(self, batch):
        firsts.append(batch.lines[0])
        if firsts == [1, 2, 3]:
            raise KeyboardInterrupt
        return call(self, batch)

    monkeypatch.setattr(Annotator, "__call__", annotate)
    assert run("distill", model, TEXT, "-o", "resumed")[0] == 130
    assert run("distill", model, TEXT, "-o", "resumed")[0] == 0 and firsts[:4] == [1, 2, 3, 3]
    assert run("distill", model, TEXT, "-o", "whole")[0] == 0
    assert len({Path(name, "nerfr/model.npz").read_bytes() for name in ("resumed", "whole")}) == 1
