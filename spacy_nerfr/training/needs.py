"""The annotation, such as POS tags, that templates need of the Docs."""

from collections.abc import Collection, Sequence

from spacy.tokens import Doc

from spacy_nerfr.features.attributes.lookup import find_attribute
from spacy_nerfr.features.templates import Template
from spacy_nerfr.support.errors import NerfrError
from spacy_nerfr.support.progress import warn


def needs_of(templates: Sequence[Template]) -> list[str]:
    """The spaCy token attributes that the templates read."""
    names = {name for template in templates for name, _ in template.parts}
    return sorted({getattr(find_attribute(name), "needs", None) or "" for name in names} - {""})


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
        warn(message)
    return kept


def _can_do_without(template: Template, missing: set[str]) -> bool:
    return not missing or missing.isdisjoint(needs_of([template]))


def _any_has(docs: Sequence[Doc], need: str) -> bool:
    return any(len(doc) and doc.has_annotation(need) for doc in docs)


def _listed(needs: Collection[str]) -> str:
    return " or ".join(f"token.{need.lower()}_" for need in sorted(needs))
