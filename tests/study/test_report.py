import csv
import json
from html.parser import HTMLParser
from pathlib import Path

from samples import sample_docs

from spacy_nerfr.corpus.passage import entities_of
from spacy_nerfr.language.blank import blank_pipeline


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_the_page_has_every_part_and_needs_no_other_file(study):
    study.replace("[study]", "[study]\nsizes = [null, 400]\nstand_in = true")
    study.add('title = "शब्द $x^$"\npublished = {"crf": 12.34}\nlearners = ["crf"]')
    results = study()
    page = Page("out/report.html")
    text = " ".join(page.texts)
    for part in ["features kept", "number of clusters", "training size", "gap from", "stand-in"]:
        assert part in text
    assert {"12.34", f"{results['rows'][2]['f1']:.2f}", "Cluster:", "missed"} <= set(page.texts)
    assert page.tags.count("svg") == 7 and "mark" in page.tags
    assert all(link.startswith("#") for link in page.links) and "image" not in page.tags
    # In the plots too, it is text for the browser to shape.
    assert Path("out/report.html").read_text("utf-8").count(">शब्द $x^$</text>") == 4


def test_samples_show_each_kind_of_template_and_words_on_both_sides(study):
    study.grid.write_text(
        '[study]\nextends = "quick"\nlearners = ["crf"]\nseeds = [0]\n[rows]\n[rows.a]\n'
        '[rows.b]\nreduce = {"words": "chi2", "affixes": "chi2"}\n'
        '[rows.c]\nreduce = {"words": "chi2"}'
    )
    study()
    shown = [
        text for text in Page("out/report.html").texts if text.endswith(("(chi2)", "(frequency)"))
    ]
    assert {"lower[-1]", "lower[+1]", "prefix:3[0]", "suffix:3[0]"} <= {t.split()[0] for t in shown}
    assert sum("&" in text for text in shown) == 1  # the baseline's, which is not repeated


def test_users_text_stays_text(study):
    for part in ("train", "dev", "test"):
        lines = []
        for doc in sample_docs(blank_pipeline("hi"), part):
            tags = ["O"] * len(doc)
            for start, end, label in entities_of(doc):
                tags[start:end] = [f"B-{label}<u>"] + [f"I-{label}<u>"] * (end - start - 1)
            lines += [f"<script>{t.text}\t{tag}" for t, tag in zip(doc, tags, strict=True)] + [""]
        Path(f"{part}.conll").write_text("\n".join(lines), "utf-8")
    title = "=1+1</text><script>\x1b[31m"
    study.add(f"title = {json.dumps(title)}")
    study(train="train.conll", dev="dev.conll", test="test.conll")
    page = Page("out/report.html")
    assert not {"script", "u"} & set(page.tags) and "PER<u>" in page.texts
    assert "\x1b" not in study.out + study.err + "".join(page.texts)
    with Path("out/results.csv").open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert rows[2]["title"] == "'=1+1</text><script>\\x1b[31m"
    assert float(rows[2]["low"]) <= float(rows[2]["high"])
