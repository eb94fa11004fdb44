import re
import sys
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_nerfr.features.attributes.spelling import number_word
from spacy_nerfr.features.text.words import Words
from spacy_nerfr.language import normalize as module
from spacy_nerfr.language.normalize import Spelling, normalize

INVISIBLE = re.compile(f"[{module._INVISIBLE}]")
TRICKY = (
    "\n\n\u200c\u200d\u00ad\ufeffae\u0301\u0323é१৭٣"
    "कजनरड\u093c\u094d\u0951\u095b\u095c\u0929\u093e"
    "তযড\u09bc\u09cd\u09ce\u09c7\u09be\u09d7\u09cb\u09df\u09dc\u09f7"
)
texts = st.text(TRICKY, max_size=12) | st.text()


def pairs_in_each_block():
    for start in (0x600, 0x680, *range(0x900, 0xD80, 0x80)):
        block = [chr(code) for code in range(start, start + 0x80)]
        yield from (first + second for first in block for second in block)


def slowly(text):
    text = INVISIBLE.sub("", text).replace("\u09ce", "\u09a4\u09cd").replace("\u09f7", "।")
    return unicodedata.normalize("NFC", "".join(str(unicodedata.decimal(c, c)) for c in text))


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (["\u095bरा", "ज\u093cरा", "ज\u200d\u093cरा"], "ज\u093cरा"),
        (["\u0929", "न\u093c", "न\u200c\u093c"], "\u0929"),
        (["রা\u09df", "রায\u09bc"], "রায\u09bc"),
        (["হঠা\u09ce", "হঠাত\u09cd\u200d", "হঠাত\u09cd"], "হঠাত\u09cd"),
        (["ম\u09cb", "ম\u09c7\u09be", "ম\u09c7\u200c\u09be"], "ম\u09cb"),
        (["२०१२", "২০১২", "٢٠١٢", "２０１２", "2012"], "2012"),
        (["\u09f7", "।"], "।"),
        (["Jose\u0301", "\ufeffJo\u00ads\u00e9\u200e"], "Jos\u00e9"),
        (["\u200d", ""], ""),
        (["Ca²⁺"], "Ca²⁺"),
    ],
)
def test_encodings_of_a_word_become_one(spellings, expected):
    assert {normalize(spelling) for spelling in spellings} == {expected}


@settings(max_examples=500)
@given(texts)
def test_agrees_with_the_plain_definition_and_is_idempotent(text):
    assert normalize(text) == slowly(text) == normalize(normalize(text))


@given(st.lists(texts))
def test_lines_are_independent(lines):
    assert normalize("\n".join(lines)) == "\n".join(map(normalize, lines))


def test_every_pair_of_indic_characters_agrees_with_the_plain_definition():
    text = "\n".join(pairs_in_each_block())
    assert normalize(text).split("\n") == slowly(text).split("\n")


def test_every_character_that_skips_nfc_is_safe_to_skip():
    everything = "".join(map(chr, range(sys.maxunicode + 1)))
    stable = set(re.findall(f"[{module._STABLE}]", everything))
    assert {c for c in stable if slowly(c) != c and not c.isascii()} == {"\u09f7"}
    assert {c for c in stable if unicodedata.combining(c)} == set(
        map(chr, range(0x94D, 0xD80, 0x80))
    )
    decompositions = (unicodedata.normalize("NFD", c) for c in everything[:0x20000])
    split = {first + second for first, second, _ in module._SPLIT_VOWELS}
    assert {d for d in decompositions if len(d) > 1 and set(d) <= stable} == split


def test_a_long_run_of_marks_reaches_nfc_already_in_order(monkeypatch):
    text = "a" + "\u0301\u0323" * 500
    expected = slowly(text)
    real = unicodedata.normalize

    def checked(form, string):
        assert len(string) == 1 or unicodedata.is_normalized("NFD", string)
        return real(form, string)

    with monkeypatch.context() as patch:
        patch.setattr(unicodedata, "normalize", checked)
        assert normalize(text) == expected


@pytest.mark.parametrize(
    "word",
    ["पाँच", "निन्यानवे", "ह\u095bार", "दसवीं", "ছ\u09df", "তিনটি", "পাঁচশো", "forty-two", "twentieth"],
)
def test_number_words_are_found_after_normalisation(word):
    assert number_word(Words([word], Spelling())).tolist() == ["yes"]


def test_number_words_hold_no_names():
    assert not any(number_word(Words(["", "भारत", "ঢাকা", "the"], Spelling())).tolist())
