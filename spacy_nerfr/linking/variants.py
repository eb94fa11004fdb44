"""How the names of one concept vary, as learned from a list and from mentions."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain
from os.path import commonprefix

import numpy as np

from spacy_nerfr.features.text.strings import Strings
from spacy_nerfr.support.arrays import Ints
from spacy_nerfr.support.index import MIX

from .keys import Digests

# For a word, the words that may stand in its place, each with the share of concepts that allow it.
Synonyms = dict[str, list[tuple[str, float]]]

LONGEST_ENDING, SHORTEST_STEM = 6, 2
_SHORTEST_WITH_SLIP = 8  # shorter names are often one letter apart
_MOST_WORDS, _MOST_SYNONYMS = 5, 10
_FEWEST_STEMS, _LEAST_SHARE = 3, 0.005  # of the mentions, that show an ending


def synonyms_in(keys: Sequence[str], concepts: Ints) -> Synonyms:
    """From names of one concept that differ in one word: `renal failure` and `kidney failure`."""
    lengths = np.array([key.count(" ") + 1 for key in keys], dtype=int)
    chosen = np.flatnonzero((lengths > 1) & (lengths <= _MOST_WORDS))
    if not len(chosen):
        return {}
    lengths, numbers = lengths[chosen], dict[str, int]()
    every = chain.from_iterable(keys[key].split() for key in chosen.tolist())
    words = np.array([numbers.setdefault(word, len(numbers)) for word in every])
    digests, spelled = Digests.of(Strings.of(list(numbers))), list(numbers)
    hashes, concepts = digests.words[words], concepts[chosen].repeat(lengths).astype(np.int64)
    rests = np.add.reduceat(hashes, lengths.cumsum() - lengths).repeat(lengths) - hashes
    rests += concepts.astype(np.uint64) * MIX
    order = np.argsort(rests)
    order = order[digests.codes[words[order]] == 0]
    rests, words, concepts = rests[order], words[order], concepts[order]

    seen: set[tuple[int, int, int]] = set()
    for step in range(1, _MOST_SYNONYMS):
        at = np.flatnonzero((rests[step:] == rests[:-step]) & (words[step:] != words[:-step]))
        low, high = np.sort([words[at], words[at + step]], axis=0).tolist()
        seen.update(zip(low, high, concepts[at].tolist(), strict=True))
    totals = np.bincount(np.unique(words << 32 | concepts) >> 32)
    synonyms: Synonyms = {}
    for pair, count in sorted(Counter(each[:2] for each in seen).items(), key=lambda x: (-x[1], x)):
        for one, other in (pair, pair[::-1]) if count > 1 else ():
            if len(known := synonyms.setdefault(spelled[one], [])) < _MOST_SYNONYMS:
                known.append((spelled[other], round(count / (int(totals[one]) + 3), 4)))
    return synonyms


def endings_in(mentions: Collection[str], names: Collection[str]) -> set[str]:
    """What several mentions add to a name or to another mention, as Bengali adds case endings."""
    counts = Counter(
        ending
        for key in mentions
        if key not in names
        for stem, ending in cuts_of(key)
        if stem in mentions or stem in names
    )
    least = max(_FEWEST_STEMS, _LEAST_SHARE * len(mentions))
    return {ending for ending, count in counts.items() if count >= least}


def cuts_of(key: str) -> list[tuple[str, str]]:
    """Each way to take an ending off the last word."""
    longest = min(LONGEST_ENDING, len(key.rpartition(" ")[2]) - SHORTEST_STEM)
    return [(key[:-n], key[-n:]) for n in range(1, longest + 1) if not key[-1].isdigit()]


def is_slip_for(key: str, other: str) -> bool:
    """Whether one letter was dropped, added or changed, or two were swapped."""
    same = len(commonprefix([key, other]))  # noqa: RUF071  (these are no paths)
    one, two = key[same:], other[same:]
    if min(len(key), len(other)) < _SHORTEST_WITH_SLIP or any(map(str.isdigit, one[:1] + two[:1])):
        return False
    return one[1:] in (two, two[1:]) or two[1:] == one or one[:2][::-1] + one[2:] == two
