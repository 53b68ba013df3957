"""Tables, pictures and sections as plain data, and the self-contained HTML page made of them."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from faultshot.files import write_whole

SIMULATED_NOTICE = "Simulated data: these figures were not measured on a real machine."
QUICK_NOTICE = "At budget=quick a network is barely trained: such a run tests the set-up, not the method."


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    """Set smaller, after the text."""
    tone: Literal["", "bad", "best", "faint"] = ""
    link: str = ""
    """An address relative to the page."""

    def __str__(self) -> str:
        return f"{self.text} {self.detail}".strip()


@dataclass(frozen=True)
class PageTable:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]
    note: str = ""
    labels: int = 1
    """How many leading columns hold words rather than numbers."""
    folded: bool = False
    """Closed until the reader opens it."""


@dataclass(frozen=True)
class Picture:
    path: Path
    caption: str

    @property
    def data_url(self) -> str:
        return "data:image/png;base64," + base64.b64encode(self.path.read_bytes()).decode()


@dataclass(frozen=True)
class PageSection:
    title: str
    text: str = ""
    pictures: Sequence[Picture] = ()
    tables: Sequence[PageTable] = ()
    side_by_side: bool = False


@dataclass(frozen=True)
class Headline:
    """A headline number."""

    name: str
    value: str
    detail: str = ""
    is_alarm: bool = False


@dataclass(frozen=True)
class Page:
    kind: Literal["run", "comparison", "trend"]
    title: str
    facts: dict[str, str]
    sections: Sequence[PageSection]
    figures: Sequence[Headline] = ()
    notices: list[str] = field(default_factory=list)

    def write(self, path: Path) -> None:
        write_whole(path, _template().render(page=self))


def percent(fraction: float | None, digits: int = 1) -> str:
    return "–" if fraction is None else f"{100 * fraction:.{digits}f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@cache
def _template() -> Template:
    return Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    ).get_template("page.html.jinja")
