"""Writes measured tables into the docs."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def write_table(page: str, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Replace what stands between `<!-- NAME -->` and `<!-- /NAME -->` in a page of the docs."""
    lines = [header, ["---"] * len(header), *rows]
    table = "".join("| " + " | ".join(map(str, line)) + " |\n" for line in lines)
    print(table, flush=True)
    path = DOCS / page
    opening, closing = f"<!-- {name} -->\n", f"<!-- /{name} -->"
    pattern = f"{re.escape(opening)}.*?{re.escape(closing)}"
    text, found = re.subn(pattern, lambda _: opening + table + closing, path.read_text(), flags=re.DOTALL)
    if not found:
        raise LookupError(f"{page} has no place for the table {name!r}")
    path.write_text(text)
