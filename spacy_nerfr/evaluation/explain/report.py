"""What `nerfr explain` does."""

from pathlib import Path

from spacy_nerfr.pipeline.loading import load_pipeline
from spacy_nerfr.support.checks import require_range
from spacy_nerfr.support.output import text_file

from .account import decision_table
from .decisions import explain_text
from .links import link_tables
from .listings import Listing
from .page import render_page
from .summary import explain_model


def report(model: str, text: str | None, top: int, html: Path | None) -> list[Listing]:
    """Explain the text, or without one the model. The tables also go to `html`, if it is given."""
    require_range("--top", top, 1, whole=True)
    nlp = load_pipeline(model)
    if text is None:
        title, ents, tables = f"What {model} learned", [], explain_model(nlp, top)
    else:
        decisions = explain_text(nlp, text)
        title, ents = f"Entities found by {model}", [each.entity for each in decisions]
        tables = [decision_table(each, top) for each in decisions] or [
            Listing("No entities", (), [])
        ]
        tables += link_tables(nlp, text, ents, top)
    if html:
        with text_file(html) as stream:
            stream.write(render_page(title, tables, text or "", ents))
    return tables
