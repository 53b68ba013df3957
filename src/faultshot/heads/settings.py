"""The constants that a monitor's verdicts rest on. They are saved with it, so a changed default leaves it as it is."""

from typing import Annotated, Any

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
)

Share = Annotated[float, Field(ge=0, le=1)]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ViewSettings(_Frozen):
    drift: PositiveFloat
    """How far, in dB, a new healthy recording is expected to lie from an old one of the same state."""
    least_drift: NonNegativeFloat = 0.05
    """What is left of that, however alike the training recordings are."""
    steady: Annotated[float, Field(gt=0, le=1)] = 1.0
    """The most of `drift` that a value far above its channel's own swing gets, such as a pressure or a current.
    A lesser mean may be a share of gravity, which a slight tilt changes much, so it does not locate either."""
    naming: NonNegativeFloat = 0.35
    """Its weight in naming: high if it changes little with speed and load."""
    locating: NonNegativeFloat = 0.0
    """Its weight in finding the nearest healthy states."""
    falls: Share = 1.0
    """How much a fall counts beside a rise. Wear adds energy and impacts, while a lighter load takes them."""
    narrow: bool = False
    """A fault changes few of its values, and a slight change of speed moves each to its neighbour."""
    relative: bool = False
    """It has no dB scale, so its drifts are multiples of the scatter between healthy windows."""


_VIEWS = {
    "level": ViewSettings(drift=0.7, falls=0.4),
    "offset": ViewSettings(drift=1.4, least_drift=0.01, locating=1, steady=0.25),
    "slow_offset": ViewSettings(drift=0.9, least_drift=0.9),
    "balance": ViewSettings(drift=0.25, naming=1.5),
    "correlation": ViewSettings(drift=0.12, least_drift=0.35, naming=6),
    "bands": ViewSettings(drift=3, locating=1, falls=0.4),
    "lines": ViewSettings(drift=0.55, naming=3, locating=0.2, falls=0.5, narrow=True),
    "shape": ViewSettings(drift=1.3, naming=18, locating=1),
    "impact_shape": ViewSettings(drift=1.5, naming=3),
    "floor": ViewSettings(drift=1.7, naming=1),
    "flux": ViewSettings(drift=0.5),
    "texture": ViewSettings(drift=0.3, naming=3.5),
    "impulsiveness": ViewSettings(drift=0.45, least_drift=0.4, falls=0.2),
    "envelope": ViewSettings(drift=1.5, falls=0, narrow=True),
    "modulation": ViewSettings(drift=1.8),
    "cycle": ViewSettings(drift=0.3, least_drift=0.45, naming=40),
    "learned": ViewSettings(drift=0.5, least_drift=0.5, locating=1, relative=True),
}


class ResidualSettings(_Frozen):
    """Saved by their order: add to the end only."""

    between_states: NonNegativeFloat = 0.05
    """The share of the variance among the weighted neighbours that is allowed too. At a trained state one
    neighbour has all the weight, so this adds nothing; between two speeds it adds part of the step."""
    order: PositiveFloat = 10
    """Of the mean over views. It is high, so that views which see nothing cannot hide one that does."""
    channel_order: PositiveFloat = 3
    """Of the mean over channels: a fault may show in one, but one also drifts by itself."""
    line_order: PositiveFloat = 4
    """Of the mean over a narrow view's squares, which lets a single line count."""
    moved_lines: NonNegativeFloat = 1.5
    """A line must stand out from how far all lines have moved. When they all have, it is the speed."""
    noise_discount: Share = 0.4
    """The share of a wide view's expected noise that is subtracted, so that noise alone scores low."""
    background: NonNegativeFloat = 0.35
    """The score is divided by the median view's, to this power. Drift moves every view a little, so a change
    in one view counts for more while the others are still."""
    least_background: Share = 0.3
    most_background: PositiveFloat = 1.1
    """They bound that gain, and the allowance for a recording that differs a little in everything."""
    between_lines: NonNegativeFloat = 0.3
    """The share of the variance of the neighbours' lines that is allowed in the bands between them: at a speed
    between two trained ones, a line that tall may stand anywhere there."""
    most_channels: PositiveInt = 6
    """The mean over channels takes so many, the highest. More would hide a fault that shows in one."""


class MonitorSettings(_Frozen):
    # What is expected of a healthy stretch
    views: dict[str, ViewSettings] = _VIEWS
    lone_recording: NonNegativeFloat = 0.4
    """One recording shows no drift at all, so this share more is expected; a quarter of it for two."""
    steady_db: tuple[float, float] = (26, 38)
    """Between these values a view's `steady` share sets in: a mean of 10 to 40 standard deviations."""
    drift_trust: Share = 0.6
    """How far many alike recordings lower the expected drift toward their own, on a log scale."""
    drift_recordings: PositiveFloat = 1.3
    """With this many beyond the first, they lower it half that far."""
    neighbours: PositiveInt = 16
    closeness: PositiveFloat = 2.5
    """A healthy stretch's weight falls with this power of its distance."""
    residual: ResidualSettings = ResidualSettings()

    # The threshold
    false_alarm_rate: Annotated[float, Field(gt=0, le=0.5)] = 0.05
    prior_limit: PositiveFloat = 2.55
    """The limit for a rate of 5% while there are too few recordings to measure it: in expected drifts."""
    unscaled_limit: PositiveFloat = 1.6
    """The same for a scorer with no scale of its own, in held-out medians."""
    prior_spread: PositiveFloat = 0.3
    """Of the log score between recordings. It moves that limit to other rates."""
    prior_recordings: PositiveFloat = 45.0
    """With this many, their held-out scores count as much as the prior."""
    tail_cap: PositiveFloat = 2.0
    """The highest measured limit for 5%, in medians. A few odd recordings must not blind the monitor."""
    near_duplicates: PositiveInt = 6
    """The usual size of a group of similar recordings that are held out together. Clips cut from one recording
    make each other look too normal."""
    domain_allowance: PositiveFloat = 4.0
    """How many times the chosen rate of false alarms one domain may have."""
    outlier_margin: PositiveFloat = 1.3
    """An outlier lies this far beyond both the limit and 99% of the held-out windows; an extreme one, all of them."""
    short_limit: Annotated[float, Field(ge=1)] = 1.3
    """A recording shorter than a window is judged if it needs at most this multiple of a window's limit."""

    # Naming
    radius: PositiveFloat = 0.76
    """A fault's name holds up to this multiple of (scatter x distance from healthy squared) ** (1/3): at
    another speed a fault moves further than its noise, and a strong fault moves most."""
    lead: Share = 0.8
    """A fault is clearly nearest at under this share of the next condition's distance."""
    noise_radius: PositiveFloat = 0.7
    """Within this multiple of the scatter of healthy windows, the nearest fault is named whatever its lead."""
    clear: Share = 0.9
    """A named fault under this share of the distance from healthy is an alarm, even within the limit."""
    distinct: PositiveFloat = 0.5
    """Unless its recording lay within this multiple of the scatter from healthy."""
    least_alignment: Share = 0.15
    """A name needs the strongest views to have changed the same way as the fault's: their mean cosine."""
    aligned_radius: PositiveFloat = 2.0
    """Takes the place of `noise_radius` under a distance that can tell this."""
    contested_radius: PositiveFloat = 1.8
    """The same while another fault is almost as near: a new fault often lies between two known ones."""
    severity: PositiveFloat = 2.0
    """How much a change of a fault's strength counts beside a change of its kind, over the number of windows:
    in few windows, a free strength would only fit their noise."""
    focus: NonNegativeFloat = 4.0
    """How much more a view counts in naming for having changed."""
    knee: PositiveFloat = 0.03
    """The squared distance, in expected drifts, below which a view cannot be any nearer."""

    # From windows to a verdict
    span: PositiveInt = 8
    """The most windows that are averaged into a stretch."""
    horizon: PositiveInt = 6
    """The stretches over which scores are averaged, so that a long log has no more false alarms than a short."""
    excess: PositiveFloat = 0.4
    """Stretches above the limit are an alarm when their log scores, each capped, add up to this
    within two horizons. So a fault that comes and goes is found, while one odd stretch is not."""
    excess_cap: Annotated[float, Field(gt=1)] = 2.0
    longest_horizon_seconds: PositiveFloat = 600.0
    """So that a slow machine's verdict settles in time."""
    longest_knock: PositiveInt = 2
    """In windows: a knock may fall on the border between two."""
    longest_knock_seconds: PositiveFloat = 120.0
    """Extreme windows that add up to more are an alarm: a slow log's one window may hold minutes of a fault."""
    burst_chance: Share = 1e-4
    """Bursts of outliers are an alarm when the healthy machine's own are this unlikely to be so many."""
    recurrence_seconds: PositiveFloat = 60.0
    """Bursts of outliers are counted over this time, or over two horizons. One is a note."""
    least_judged: Share = 0.5
    """A file is unjudged, rather than healthy, if less of it could be judged."""
    standstill_db: PositiveFloat = 20.0
    """A machine with most channels this far under their running level stands still."""
    standstill_seconds: PositiveFloat = 1.0
    """A shorter pause is part of how the machine runs."""
    failed_sensor_seconds: PositiveFloat = 10.0
    """A sensor that fails for so long, or for a whole stretch, leaves the machine unwatched."""
    kept_values: NonNegativeInt = 2**22
    """Samples times channels of the healthy recordings that a monitor keeps, for a later method to be fitted on."""
    longest_dropout: Share = 0.02
    """Of a window. A gap up to this long is bridged where no window would fit otherwise."""

    @field_validator("views", mode="before")
    @classmethod
    def _over_the_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        """So that one constant of one view can be set by itself."""
        defaults = {name: view.model_dump() for name, view in _VIEWS.items()}
        return defaults | {
            name: defaults.get(name, {}) | view if isinstance(view, dict) else view
            for name, view in given.items()
        }
