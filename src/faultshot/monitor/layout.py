"""What a monitor expects of a recording."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    sample_rate: float
    channels: tuple[str, ...]
    units: tuple[str, ...]
    window: int
    """In samples."""
    sound: bool
    """Its verdicts are `normal` and `anomaly`."""

    @property
    def seconds(self) -> float:
        return self.window / self.sample_rate
