import pytest
import spacy

from spacy_nerfr.corpus.reading import ReadOptions, read_docs
from spacy_nerfr.support.option_names import as_flag, naming_options


@pytest.fixture(scope="session")
def nlp():
    return spacy.blank("xx")


@pytest.fixture
def read(nlp, tmp_path):
    """Save text or bytes as a file, and read it."""

    def read(content, name="data.txt", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with naming_options(as_flag):  # as in a command
            return read_docs(path, nlp, ReadOptions(**options))

    return read


@pytest.fixture(scope="session")
def show():
    """Docs as a string for each sentence, with `[an entity]TYPE` and `unknown?` marked."""

    def word(token):
        text = token.text + "?" * (token.ent_iob == 0)
        if token.ent_iob_ == "B":
            text = "[" + text
        is_last = token.i + 1 == len(token.doc) or token.nbor().ent_iob_ != "I"
        return f"{text}]{token.ent_type_}" if token.ent_type_ and is_last else text

    return lambda docs: [" ".join(map(word, sent)) for doc in docs for sent in doc.sents]
