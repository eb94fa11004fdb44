"""A model's errors as one HTML page. It has no script: the filters are styles."""

from collections import Counter
from collections.abc import Sequence

from spacy.language import Language

from spacy_nerfr.support.escaping import html_text

from .causes import causes_of
from .explain.account import Contribution
from .explain.listings import Listing
from .explain.page import render_page
from .mistakes import CONTEXT, KINDS, Mistake, confusions, mistakes_in
from .scores import HEADERS, Mention, Scores

MOST_LISTED = 5000


def errors_page(title: str, scores: Scores, nlp: Language, raw: bool) -> str:
    mistakes, types = mistakes_in(scores), list(scores.per_type)
    matrix = confusions(scores, mistakes)
    rows = [(label, *row) for label, row in matrix["rows"].items()]
    rows.append(("spurious", *matrix["spurious"], "", ""))
    note = "A row is the expected type, and a column the type found with the same edges."
    tables = [
        Listing("Scores", HEADERS, list(map(tuple, scores.rows())), f"{scores}."),
        Listing("Confusion matrix", ("Expected", *types, "boundary", "missed"), rows, note),
    ]
    listed = mistakes[:MOST_LISTED]
    causes = causes_of(listed, scores, nlp, raw)
    body = [
        f"<h2>{len(mistakes):,} errors</h2>",
        f"<p>The first {MOST_LISTED:,} are listed.</p>" * (len(listed) < len(mistakes)),
        _filter("Kind", KINDS, Counter(each.kind for each in listed)),
        _filter("Type", types, Counter(label for each in listed for label in _types(each))),
        *(_error(each, own, scores, types) for each, own in zip(listed, causes, strict=True)),
    ]
    return render_page(title, tables, more="\n".join(body))


def _types(mistake: Mistake) -> set[str]:
    return {side.label for side in (mistake.expected, mistake.found) if side}


def _filter(name: str, choices: Sequence[str], counts: Counter[str]) -> str:
    """Classes are numbered, since a type's name is the user's text."""
    buttons, styles = [f'<label><input type="radio" name="{name}" checked> all</label>'], []
    for number, choice in enumerate(choices):
        key, text = f"{name}{number}", f"{html_text(choice)} ({counts[choice]:,})"
        buttons.append(f'<label><input type="radio" name="{name}" id="{key}"> {text}</label>')
        styles.append(f"body:has(#{key}:checked) article:not(.{key})")
    style = f"<style>{', '.join(styles)} {{ display: none; }}</style>"
    return f"{style}<fieldset><legend>{name}</legend>{' '.join(buttons)}</fieldset>"


def _error(mistake: Mistake, causes: list[Contribution], scores: Scores, types: list[str]) -> str:
    classes = [f"Type{types.index(label)}" for label in sorted(_types(mistake))]
    parts = [f'<article class="Kind{KINDS.index(mistake.kind)} {" ".join(classes)}">']
    parts.append(
        f"<h3>{mistake.kind}: <bdi>{html_text(scores.text_of(mistake.mention))}</bdi></h3>"
    )
    for side, mention in (("Expected", mistake.expected), ("Found", mistake.found)):
        if mention:
            parts.append(f'<b>{side}</b><p dir="auto">{_in_context(mention, scores)}</p>')
    if causes:
        items = (
            f"<li>{each.weight - each.rival_weight:+.2f} <code>{html_text(each.feature)}</code> "
            f"on <bdi>{html_text(each.token)}</bdi></li>"
            for each in causes
        )
        parts.append(f"<b>Why</b><ul>{''.join(items)}</ul>")
    return "".join(parts) + "</article>"


def _in_context(mention: Mention, scores: Scores) -> str:
    text, (_, start, end, label) = scores.texts[mention.doc], mention
    before, after = text[max(start - CONTEXT, 0) : start], text[end : end + CONTEXT]
    # Whole words only, since half a syllable is unreadable.
    before = "… " + before.partition(" ")[2] if start > CONTEXT else before
    after = after.rpartition(" ")[0] + " …" if len(text) > end + CONTEXT else after
    name = f"<mark>{html_text(text[start:end])} <small><bdi>{html_text(label)}</bdi></small></mark>"
    return html_text(before) + name + html_text(after)
