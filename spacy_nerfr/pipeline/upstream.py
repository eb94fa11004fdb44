"""Finds the annotation, such as POS tags, that templates need in training."""

import warnings
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from ..errors import NerfrError, NerfrWarning
from ..features.attributes import find_attribute
from ..features.templates import Template


def needs_of(templates: Sequence[Template]) -> list[str]:
    """The spaCy token attributes that the templates read."""
    names = {name for template in templates for name, _ in template.parts}
    return sorted({getattr(find_attribute(name), "needs", None) or "" for name in names} - {""})


def require_docs(items: Iterable[Doc]) -> list[Doc]:
    docs = list(items)
    for kind in set(map(type, docs)):
        if not issubclass(kind, Doc):
            raise NerfrError(
                f"Expected a Doc, not {kind.__name__}. "
                "Pass nlp.make_doc(text) for a text, and example.reference for an Example."
            )
    return docs


def pool_strings(docs: Iterable[Doc]) -> list[Doc]:
    """Let the first Doc's vocabulary spell the words of all, since only that one is asked."""
    docs = require_docs(docs)
    for other in list({id(doc.vocab): doc.vocab for doc in docs}.values())[1:]:
        for string in other.strings:
            docs[0].vocab.strings.add(string)
    return docs


def annotate(docs: Sequence[Doc], needs: Sequence[str], nlp: Language, name: str) -> list[Doc]:
    """The Docs with what the components before `name` predict, since tagging will see that.

    Frozen components are run too. What none of them sets stays as the corpus has it.
    """
    components = (
        nlp.components[: nlp.component_names.index(name)] if name in nlp.component_names else []
    )
    components = [(key, pipe) for key, pipe in components if not _is_ours(nlp, key)]
    if not needs or not components or not docs:
        return list(docs)
    predicted = [bare(doc) for doc in docs]
    for _, pipe in components:
        predicted = list(pipe.pipe(predicted) if hasattr(pipe, "pipe") else map(pipe, predicted))
    if any(len(ours) != len(theirs) for ours, theirs in zip(docs, predicted, strict=True)):
        raise NerfrError(f"A component before {name} changes the tokens. Put it after {name}.")
    annotated = [doc.copy() for doc in docs]
    for need in needs:
        columns: list[Any] = [doc.to_array(need) for doc in predicted]
        values = np.concatenate(columns)
        if len(values) > 20 and values.all() and len(np.unique(values)) == 1:
            raise NerfrError(
                f"The components before {name} give every token the same {need}, so they are not "
                "trained yet. Train them first, then source them and list them in "
                "training.frozen_components."
            )
        if values.any():
            for doc, column in zip(annotated, columns, strict=True):
                doc.from_array([need], column)
    return annotated


def usable(templates: Sequence[Template], docs: Sequence[Doc], pos: bool) -> list[Template]:
    """Leave out, with a warning, the templates whose annotation no Doc has."""
    missing = {need for need in needs_of(templates) if not _any_has(docs, need)}
    if pos and "TAG" in missing:
        raise NerfrError(
            "POS features were asked for, but the training data has no POS tags (token.tag_). "
            "Use a file with a POS column, put a trained tagger first, or leave out --pos."
        )
    kept = [template for template in templates if _can_do_without(template, missing)]
    if not kept:
        raise NerfrError(f"Every template needs {_listed(missing)}, which the training data lacks.")
    if missing:
        message = f"The training data has no {_listed(missing)}: leaving out the templates for it."
        warnings.warn(message, NerfrWarning, stacklevel=2)
    return kept


def _can_do_without(template: Template, missing: set[str]) -> bool:
    return not missing or missing.isdisjoint(needs_of([template]))


def _any_has(docs: Sequence[Doc], need: str) -> bool:
    return any(len(doc) and doc.has_annotation(need) for doc in docs)


def _listed(needs: Collection[str]) -> str:
    return " or ".join(f"token.{need.lower()}_" for need in sorted(needs))


def _is_ours(nlp: Language, name: str) -> bool:
    return nlp.get_pipe_meta(name).factory.startswith("nerfr_")


def bare(doc: Doc) -> Doc:
    words, spaces = [token.text for token in doc], [bool(token.whitespace_) for token in doc]
    starts: Any = doc.to_array("SENT_START")
    copy = Doc(doc.vocab, words, spaces).from_array(["SENT_START"], starts)
    copy.has_unknown_spaces = doc.has_unknown_spaces
    return copy
