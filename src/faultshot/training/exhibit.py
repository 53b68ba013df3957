"""Material for the report page, kept apart so that reading results needs no torch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Exhibit:
    """Something that a learner wants shown on the report page, a titled panel per tensor."""

    title: str
    caption: str
    kind: Literal["signals", "spectrograms"]
    """Panels are (lines, time) for signals, and (bands, frames) in dB for spectrograms."""
    panels: dict[str, "Tensor"]
