"""Markdown tables, and their marked places in the pages."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from spacy_nerfr.support.output import text_file


def table(headers: Sequence[str], rows: Iterable[Sequence[str]], caption: str = "") -> str:
    rule = ["---"] + ["---:"] * (len(headers) - 1)
    lines = (f"| {' | '.join(row)} |" for row in [headers, rule, *rows])
    return f"{caption}\n\n".lstrip() + "\n".join(lines)


def page_of(section: str, page: Path) -> Path:
    """The profiles beside `page`, if they have the section's marks; or else `page`."""
    profiles = page.with_name("profiles.md")
    is_profile = profiles.exists() and f"<!-- {section} -->" in profiles.read_text("utf-8")
    return profiles if is_profile else page


def rewrite(page: Path, section: str, content: str) -> None:
    """Replace what stands between the section's marks. A page that lacks them gains them."""
    start, end = f"<!-- {section} -->", f"<!-- /{section} -->"
    text = page.read_text("utf-8") if page.exists() else ""
    if start not in text:
        text += f"\n{start}\n{end}\n"
    before, _, rest = text.partition(start)
    if end not in rest:
        raise ValueError(f"{page} has {start} but no {end} after it.")
    block = f"{start}\n{content}\n{end}"
    with text_file(page) as stream:
        stream.write(before + block + rest.partition(end)[2])
