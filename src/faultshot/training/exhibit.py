"""Material for the report page, kept apart so that reading results needs no torch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Exhibit:
    """Something that a model wants shown on the report page, a titled panel per tensor."""

    title: str
    caption: str
    kind: Literal["signals", "spectrograms"]
    """Panels are (lines, time) for signals, and (bands, frames) in dB for spectrograms."""
    panels: dict[str, "Tensor"]


_FIGURES: dict[str, tuple[str, str, Literal["signals", "spectrograms"]]] = {
    "samples": (
        "The BiGAN's samples",
        "The first channel of three training windows, after any front end, and of three windows that the "
        "generator made from random codes.",
        "signals",
    ),
    "reconstructions": (
        "The BiGAN's reconstructions",
        "The first channel of three training windows, and what the generator makes of their codes.",
        "signals",
    ),
    "augmentations": (
        "Pseudo-anomalies",
        "A normal training clip, and one draw of each augmentation that the classifier learns.",
        "spectrograms",
    ),
}


def captioned(figure: str, panels: dict[str, "Tensor"]) -> Exhibit:
    """The words are kept here, apart from the models, so that an edit to them retrains nothing."""
    return Exhibit(*_FIGURES.get(figure, (figure, "", "signals")), panels)
