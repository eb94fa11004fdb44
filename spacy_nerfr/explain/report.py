"""What `nerfr explain` does."""

from pathlib import Path

from ..output import text_file
from ..pipeline.loading import load_pipeline
from ..settings import require_range
from .decisions import explain_text
from .page import render_page
from .summary import explain_model
from .tables import Table, decision_table


def report(model: str, text: str | None, top: int, html: Path | None) -> list[Table]:
    """Explain the text, or without one the model. The tables also go to `html`, if it is given."""
    require_range("--top", top, 1, whole=True)
    nlp = load_pipeline(model)
    if text is None:
        title, ents, tables = f"What {model} learned", [], explain_model(nlp, top)
    else:
        decisions = explain_text(nlp, text)
        title, ents = f"Entities found by {model}", [each.entity for each in decisions]
        tables = [decision_table(each, top) for each in decisions] or [Table("No entities", (), [])]
    if html:
        with text_file(html) as stream:
            stream.write(render_page(title, tables, text or "", ents))
    return tables
