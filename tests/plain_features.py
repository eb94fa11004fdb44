"""Slow, obvious twins of the attributes, the layout and the featurizer, on Python strings."""

import re
import unicodedata
from itertools import groupby

from spacy_nerfr.features.text.words import CLOSING_MARKS, OPENING_MARKS
from spacy_nerfr.language.data import bengali, english, hindi
from spacy_nerfr.language.normalize import Spelling

normalize = Spelling()  # which has tests of its own
NUMBER_WORDS = {normalize(word) for data in (hindi, bengali, english) for word in data.NUMBER_WORDS}


def kind(character):
    category = unicodedata.category(character)
    if category in ("Lu", "Lt"):
        return "X"
    if category == "Ll":
        return "x"
    if category[0] in "LM":
        return "a"
    return "d" if category == "Nd" else character


def peel(token):
    """The marks before the word, the word, and the marks after it."""
    word, before, after = normalize(token), [], []
    if any(kind(character) in "Xxad" for character in word):
        while len(before) < 3 and word[0] in OPENING_MARKS:
            before.append(word[0])
            word = word[1:]
        while len(after) < 3 and word[-1] in CLOSING_MARKS:
            if word[-1] == "." and kind(word[-2]) in "Xx":
                break
            after.insert(0, word[-1])
            word = word[:-1]
    return before, word, after


def lower(word):
    return "".join(character.lower()[0] for character in word)


def shape(word, longest=1):
    return "".join(key * min(len(list(run)), longest) for key, run in groupby(map(kind, word)))


def case(word):
    letters = "".join(each for each in map(kind, word) if each in "Xx")
    if not letters:
        return ""
    if "X" not in letters or "x" not in letters:
        return "lower" if "x" in letters else "upper"
    return "title" if kind(word[0]) == "X" and letters.count("X") == 1 else "mixed"


def root(word):
    pieces = re.sub(r"\d+", "0", word)
    return lower("".join(character for character in pieces if kind(character) in "Xxad"))


def yes(holds):
    return "yes" if holds else ""


ATTRIBUTES = {
    "bias": lambda word: "yes",
    "word": lambda word: word,
    "lower": lower,
    "prefix:1": lambda word: word[:1],
    "prefix:4": lambda word: word[:4],
    "suffix:3": lambda word: lower(word)[-3:],
    'suffix_in:["पुर", "ING"]': lambda word: yes(word.lower().endswith(("पुर", "ing"))),
    "shape": shape,
    "shape:2": lambda word: shape(word, 2),
    "case": case,
    "initial_capital": lambda word: yes(kind(word[0]) == "X"),
    "all_capitals": lambda word: yes(case(word) == "upper"),
    "has_digit": lambda word: yes(re.search(r"\d", word)),
    "number_word": lambda word: yes(lower(word) in NUMBER_WORDS),
    "symbols": lambda word: "".join(each for each in word if kind(each) not in "Xxad")[:3],
    "root": root,
    "length": lambda word: str(len(word)) if len(word) < 12 else "12+",
}


def pieces(tokens):
    """What the model sees of a sentence."""
    peeled = (peel(token) for token in tokens if normalize(token).strip())
    return [piece for before, word, after in peeled for piece in (*before, word, *after)]


def feature(words, at, parts, offset):
    """The readable feature of one template at one position, or None."""
    places = [at + offset + step for _, step in parts]
    values = [
        ATTRIBUTES[name](words[place]) if 0 <= place < len(words) else "<edge>"
        for (name, _), place in zip(parts, places, strict=True)
    ]
    names = (f"{name}[{offset + step:+d}]".replace("[+0]", "[0]") for name, step in parts)
    return f"{' & '.join(names)} = {' '.join(values)}" if any(values) else None
