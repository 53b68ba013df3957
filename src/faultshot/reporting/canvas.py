"""The look that all pictures share, and their saving."""

import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from faultshot.reporting.document import Picture

COLOURS = ("#1a5fa8", "#e07b00", "#1d9a6c", "#c8372d", "#8558b5", "#8c5a3c", "#d46bb0", "#2ab0c9", "#8f9400")
GREY = "#6b7280"
MARKERS = "os^Dv"
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a `$` in a condition's name is not a formula
    "text.usetex": False,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.dpi": "figure",
    "font.size": 9,
    "figure.titlesize": 11,
    "figure.labelsize": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "grid.color": "#e3e6eb",
    "legend.frameon": False,
}


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def wrap(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=3, placeholder="…")


@dataclass
class Album:
    """Saves pictures in a folder. Each is titled, and stamped with where its data came from."""

    folder: Path
    stamp: str
    vector: bool = True
    """Whether a PDF is saved beside each PNG, which doubles the time."""
    pictures: dict[str, Picture] = field(default_factory=dict)

    @contextmanager
    def draw(self, name: str, title: str, caption: str, size: tuple[float, float]) -> Iterator[Figure]:
        with matplotlib.rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            width, height = size
            stamp = wrap(self.stamp, int(15 * width))
            heading = 0.5 + 0.14 * stamp.count("\n")
            height += heading
            figure = Figure((width, height), dpi=130)
            FigureCanvasAgg(figure)
            layout = ConstrainedLayoutEngine(h_pad=0.06, rect=(0, 0, 1, 1 - heading / height))
            figure.set_layout_engine(layout)
            figure.text(0.1 / width, 1 - 0.06 / height, title, va="top", size=11, weight="bold")
            figure.text(0.1 / width, 1 - 0.28 / height, stamp, va="top", size=8, color=GREY)
            yield figure
            self.folder.mkdir(parents=True, exist_ok=True)
            path = self.folder / f"{name}.png"
            # Laid out once here: saving would draw all of it a second time for that.
            layout.execute(figure)
            figure.set_layout_engine(None)
            figure.savefig(path, metadata={"Title": title, "Description": self.stamp})
            if self.vector:
                figure.savefig(path.with_suffix(".pdf"), metadata={"Title": title, "CreationDate": None})
        self.pictures[name] = Picture(path, caption)


@dataclass(frozen=True)
class Grid:
    """A titled panel per name, in rows of equal length where the count allows."""

    names: Sequence[str]
    most_columns: int = 4
    panel: tuple[float, float] = (2.6, 1.8)

    @property
    def shape(self) -> tuple[int, int]:
        rows = math.ceil(len(self.names) / self.most_columns)
        return rows, math.ceil(len(self.names) / rows)

    @property
    def size(self) -> tuple[float, float]:
        rows, columns = self.shape
        return max(6.0, columns * self.panel[0]), rows * self.panel[1] + 0.7

    def panels(self, figure: Figure, x: str, y: str) -> dict[str, Axes]:
        panels = {name: figure.add_subplot(*self.shape, i + 1) for i, name in enumerate(self.names)}
        for i, (name, axes) in enumerate(panels.items()):
            # A fixed height spares matplotlib from measuring every tick to place the title.
            axes.set_title(wrap(name, int(12 * self.size[0] / self.shape[1])), y=1)
            axes.locator_params(nbins=4)
            if i % self.shape[1] == 0:
                axes.set_ylabel(y)
            if i >= len(panels) - self.shape[1]:
                axes.set_xlabel(x)
        return panels


def add_legend(figure: Figure, entries: dict[str, Any], columns: int = 4, beside: bool = False) -> None:
    # Labels are set afterwards, since matplotlib hides those that start with an underscore.
    legend = figure.legend(
        entries.values(),
        ["-"] * len(entries),
        loc="outside right center" if beside else "outside lower center",
        ncols=columns,
    )
    for text, label in zip(legend.get_texts(), entries, strict=True):
        text.set_text(wrap(label, 24 if beside else max(34, 100 // columns)))
