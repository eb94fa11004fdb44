"""Makes a `LinkModel` from lists of names and from mentions that have ids."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from spacy_nerfr.corpus.mention import Mention
from spacy_nerfr.features.gazetteer.file import Entries
from spacy_nerfr.language.normalize import Spelling
from spacy_nerfr.support.arrays import Bools, Floats, Ints
from spacy_nerfr.support.errors import NerfrError
from spacy_nerfr.support.progress import logger, warn
from spacy_nerfr.support.tally import Tally

from .candidates import DEFAULT_WEIGHTS, Candidates, Case, candidates_of, cases_in
from .dictionary import JOINT, Dictionary, Lines, ids_in
from .keys import keys_of
from .model import LinkModel, sure
from .variants import endings_in, synonyms_in

DEFAULT_THRESHOLD = 0.5
_FOLDS = 10
_PULL = 1.0  # towards the default weights
_LEAST_SHARED = 0.1  # of a type's ids, for another type's entries to be open to it
_THRESHOLDS = sorted((n / 20 for n in range(2, 19)), key=lambda x: abs(x - DEFAULT_THRESHOLD))
_FEWEST_FOR_THRESHOLD = 200


class Answer(NamedTuple):
    """A case and its ids, as annotated."""

    case: Case
    id: str


class _Builder:
    """Gathers a dictionary's entries: first all the listed ones, then the mentions."""

    def __init__(self) -> None:
        self.entries: dict[tuple[str, int, str], int] = {}  # by key, concept and label
        self.names: list[str] = []
        self.ids: list[str] = []
        self._concepts: dict[str, int] = {}
        self._firsts: list[tuple[str, str]] = []  # each concept's label and name

    def concept(self, id: str, label: str, title: str, is_listed: bool = False) -> int:
        """Lists of different types may give one code to different things."""
        if JOINT in id:
            id = JOINT.join(dict.fromkeys(filter(None, map(str.strip, id.split(JOINT)))))
        key = JOINT.join(sorted(id.split(JOINT))) if JOINT in id else id
        number = self._concepts.setdefault(key, len(self.ids))
        if number < len(self.ids) and self._firsts[number][0] != label:
            own = f"{label}\n{key}"
            number = self._concepts.get(own, len(self.ids) if is_listed else number)
            self._concepts[own] = number
        if number == len(self.ids):
            self.ids.append(id)
            self._firsts.append((label, title))
        return number

    def entry(self, name: str, key: str, concept: int, label: str) -> int:
        number = self.entries.setdefault((key, concept, label), len(self.names))
        if number == len(self.names):
            self.names.append(name)
        return number

    def titles(self) -> dict[str, str]:
        """For several ids that each have an entry of their own."""
        return {
            id: JOINT.join(self._firsts[self._concepts[part]][1] for part in id.split(JOINT))
            for id in self.ids
            if JOINT in id and self._concepts.keys() >= set(id.split(JOINT))
        }


def fit_links(
    texts: Sequence[str],
    mentions: Sequence[Sequence[Mention]],
    lists: Iterable[Entries],
    spelling: Spelling,
    labels: Collection[str] = (),
    endings: Collection[str] = (),
) -> LinkModel:
    """`labels` are the types that the pipeline finds, and `endings` those that it cuts off."""
    every = list(
        dict.fromkeys(
            Answer(case, mention.id)
            for doc, (text, own) in enumerate(zip(texts, mentions, strict=True))
            for case, mention in zip(cases_in(doc, text, own), own, strict=True)
        )
    )
    # A mention with no id says something only where others like it have one.
    docs, types = ({each.case[part] for each in every if each.id} for part in (0, 1))
    answers = [each for each in every if each.case.doc in docs and each.case.label in types]
    dictionary, seen = _dictionary(lists, every, spelling, endings)
    fits = _fits(dictionary, answers)
    known = {label.casefold() for label in (*labels, *(each.case.label for each in every))}
    claimed = {kind for kinds in fits.values() for kind in kinds}
    unclaimed = [
        kind
        for kind, label in enumerate(dictionary.labels)
        if kind not in claimed and label.casefold() not in known
    ]
    weights = np.array(list(DEFAULT_WEIGHTS.values()))
    model = LinkModel(dictionary, weights, DEFAULT_THRESHOLD, fits, unclaimed)
    if folds := list(_folds(answers, seen, dictionary)):
        model.weights = _fitted_weights(model, folds)
        model.threshold = _best_threshold(model, folds)
    logger.info(
        "The linker has %s names for %s ids, and gives an id that scores %s or more.",
        *(f"{len(each):,}" for each in (dictionary.names, dictionary.ids)),
        model.threshold,
    )
    return model


def _dictionary(
    lists: Iterable[Entries],
    answers: Sequence[Answer],
    spelling: Spelling,
    endings: Collection[str],
) -> tuple[Dictionary, Ints]:
    """Also (pairs, 2): each entry, and a document that has it."""
    builder = _Builder()
    for each in lists:
        rows = zip(each.names, keys_of(each.names, spelling), each.labels, each.ids, strict=True)
        for name, key, label, id in rows:
            if key and id.strip(JOINT):
                builder.entry(name, key, builder.concept(id, label, name, is_listed=True), label)
    n_listed, listed_ids = len(builder.names), len(builder.ids)

    # The commonest name comes first, and so is the title of an id that no list has.
    times = Counter((each.case.name, each.id) for each in answers)
    answers = sorted(answers, key=lambda each: -times[each.case.name, each.id])
    names = list({name: None for each in answers for name in each.case[2:]})
    key_of, seen, own_ids = dict(zip(names, keys_of(names, spelling), strict=True)), set(), set()
    for (doc, label, name, second), id in (
        a for a in answers if ids_in(a.id) and key_of[a.case.name]
    ):
        own_ids.add(concept := builder.concept(" ".join(id.split()), label, " ".join(name.split())))
        for each in (name,) if second.startswith(name) else (name, second):
            if key := key_of[each]:
                seen.add((builder.entry(" ".join(each.split()), key, concept, label), doc))
    if not builder.names:
        raise NerfrError(
            "There are no ids to link to. Train on a file whose mentions have ids, or give a "
            "list whose lines have a name, a type and an id, with tabs between."
        )
    if listed_ids and own_ids and min(own_ids) >= listed_ids:
        warn(
            f"No id of the training data, such as {builder.ids[-1]!r}, is in the lists, which have "
            f"ids such as {builder.ids[0]!r}. If they are of one vocabulary, write them alike."
        )

    keys, concepts, labels = map(list, zip(*builder.entries, strict=True))
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    pairs, concepts = np.array(sorted(seen), dtype=int).reshape(-1, 2), np.array(concepts)
    mentioned = {key_of[each.case.name] for each in answers} - {""}
    return Dictionary(
        names=Lines.of(builder.names),
        keys=Lines.of(keys),
        ids=Lines.of(builder.ids),
        titles=builder.titles(),
        concepts=concepts,
        kinds=np.array([numbers[label] for label in labels]),
        counts=np.bincount(pairs[:, 0], minlength=len(keys)),
        n_listed=n_listed,
        labels=list(numbers),
        synonyms=synonyms_in(keys[:n_listed], concepts),
        endings=sorted(
            {*keys_of(list(endings), spelling), *endings_in(mentioned, set(keys[:n_listed]))}
        ),
        spelling=spelling,
    ), pairs


def _fits(dictionary: Dictionary, answers: Sequence[Answer]) -> dict[str, list[int]]:
    """A type with a list of its own keeps to that. Another takes those that have its ids."""
    ids: dict[str, set[str]] = defaultdict(set)
    for case, id in answers:
        ids[case.label] |= ids_in(id)
    having = [
        {dictionary.ids[concept] for concept in np.unique(own).tolist()}
        for kind in range(len(dictionary.labels))
        for own in [dictionary.concepts[dictionary.kinds == kind]]
    ]
    listed = {dictionary.labels[kind] for kind in np.unique(dictionary.kinds[dictionary.is_listed])}
    return {
        label: [
            kind
            for kind, other in enumerate(dictionary.labels)
            if other.casefold() == label.casefold()
            or (label not in listed and len(own & having[kind]) >= _LEAST_SHARED * len(own))
        ]
        for label, own in ids.items()
    }


class _Fold(NamedTuple):
    """Some documents' answers, and the dictionary's counts without those documents."""

    cases: Sequence[Case]
    ids: Sequence[frozenset[str]]
    counts: Ints


def _folds(answers: Sequence[Answer], seen: Ints, dictionary: Dictionary) -> Iterator[_Fold]:
    """Every training name is in the dictionary, so it must be hidden from itself."""
    for fold in range(_FOLDS):
        if held := [each for each in answers if each.case.doc % _FOLDS == fold]:
            rest = seen[seen[:, 1] % _FOLDS != fold, 0]
            counts = np.bincount(rest, minlength=len(dictionary.keys))
            yield _Fold([each.case for each in held], [ids_in(each.id) for each in held], counts)


def _fitted_weights(model: LinkModel, folds: Sequence[_Fold]) -> Floats:
    dictionary, parts, first = model.dictionary, [], 0
    for cases, ids, counts in folds:
        found = candidates_of(cases, dictionary, counts, model.fitting)
        pairs = zip(found.cases.tolist(), dictionary.concepts[found.entries].tolist(), strict=True)
        is_right = np.array(
            [ids_in(dictionary.ids[c]) == ids[case] for case, c in pairs], dtype=bool
        )
        # A listed name that has no id here was more likely passed over than rejected.
        is_exact = np.bincount(found.cases, found.features[:, 0], len(cases)) > 0
        kept = (np.array([bool(each) for each in ids]) | ~is_exact)[found.cases]
        parts.append([each[kept] for each in (found.cases + first, *found[1:], is_right)])
        first += len(cases)
    *columns, is_right = map(np.concatenate, zip(*parts, strict=True))
    found = Candidates(columns[0], columns[1], columns[2].astype(float))
    fitted = minimize(loss, model.weights, (found, is_right, model.weights), "L-BFGS-B", jac=True)
    return np.asarray(fitted.x)


def loss(
    weights: Floats, found: Candidates, is_right: Bools, prior: Floats
) -> tuple[float, Floats]:
    """Minus the log of the probability of each case's right entries, or of no id if it has none."""
    odds = np.exp((found.features @ weights).clip(-50, 50))
    total, right = 1 + np.bincount(found.cases, odds), np.bincount(found.cases, odds * is_right)
    right[right == 0] = 1
    slopes = odds / total[found.cases] - odds * is_right / right[found.cases]
    drift = weights - prior
    value = np.log(total / right).sum() + _PULL * (drift @ drift) / 2
    return float(value), slopes @ found.features + _PULL * drift


def _best_threshold(model: LinkModel, folds: Sequence[_Fold]) -> float:
    """By the F1 of (document, id) pairs. Of equals, the nearest to the default."""
    cases = [case for fold in folds for case in fold.cases]
    if len(cases) < _FEWEST_FOR_THRESHOLD:
        return DEFAULT_THRESHOLD
    links = [each for fold in folds for each in model.ranked(fold.cases, fold.counts, 1)]
    ids = (each for fold in folds for each in fold.ids)
    expected = {(case.doc, id) for case, own in zip(cases, ids, strict=True) for id in own}

    def f1(threshold: float) -> float:
        given = zip(cases, (sure(each, threshold) for each in links), strict=True)
        found = {(case.doc, id) for case, link in given if link for id in ids_in(link.id)}
        return Tally(len(found & expected), len(found), len(expected)).f1

    return max(_THRESHOLDS, key=f1)
