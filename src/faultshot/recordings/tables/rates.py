"""The sample rate that a file states in a header line, a variable or an attribute."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from faultshot.recordings.recording import MAX_RATE, MIN_RATE
from faultshot.recordings.source import same_rate

TIME_UNITS = {
    r"s|secs?|seconds?|sek|sekunden": 1.0,
    r"ms|msecs?|millis|millisecs?|milliseconds?": 1e-3,
    r"[uµμ]s|[uµμ]sec(?:ond)?s?|micros|microsecs?|microseconds?": 1e-6,
    r"ns|nsecs?|nanos|nanosecs?|nanoseconds?": 1e-9,
    r"min|minutes?": 60.0,
    r"h|hours?": 3600.0,
}
_RATE_UNIT = r"[km]?(?:hz|sps|sas|ss|samples(?:per)?s(?:ec(?:ond)?)?)"
_RATE = re.compile(
    r"(?P<name>fs|sr|srate|sfreq|fsamp(?:le|ling)?|odr|rate|samplespersec(?:ond)?|abtast(?:rate|frequenz)"
    rf"|.*(?:samp(?:le|ling)?|scan|acquisition|data|update|record(?:ing)?|log(?:ging)?)(?:rate|freq|frequency))(?:in)?(?P<unit>{_RATE_UNIT})?"
)
_INTERVAL = re.compile(
    r"(?P<name>dt|ts|delta[tx]|[tx]interval|[tx]?increment|xinc|xdelta|timestep|interval|period"
    rf"|.*sampl(?:e|ing)(?:interval|period)|timeinterval|timeincrement)(?:in)?(?P<unit>{'|'.join(TIME_UNITS)})?"
)


class StatedRate(NamedTuple):
    hertz: float
    """NaN where the file leaves it open."""
    doubt: str = ""
    """What was assumed, or why the rate is left open."""


def seconds_in(unit: str) -> float | None:
    return next((seconds for pattern, seconds in TIME_UNITS.items() if re.fullmatch(pattern, unit)), None)


def round_rate(rate: float, error: float = 5e-6) -> float:
    """The shortest figure within a relative error of the rate. NaN for an impossible rate."""
    if not MIN_RATE <= rate <= MAX_RATE:
        return math.nan
    return next(r for digits in range(9) if abs((r := float(f"{rate:.{digits}e}")) - rate) <= error * rate)


def rate_of_interval(seconds: float) -> StatedRate | None:
    """LabVIEW writes an interval of 1 for values that have none."""
    return StatedRate(round_rate(1 / seconds)) if 0 < seconds != 1 else None


def assume_seconds(rate: float) -> StatedRate:
    """For a clock or an interval with no unit, which would give this rate if it counted seconds."""
    if rate < 9.5:
        return StatedRate(
            math.nan, f"its time gives {rate:g} Hz in seconds, or {1000 * rate:g} Hz in milliseconds"
        )
    if rate < 99:
        return StatedRate(
            rate, f"the time has no unit, so seconds are assumed: {rate:g} Hz, not {1000 * rate:g} Hz"
        )
    return StatedRate(rate)


def find_rate(statements: Iterable[tuple[str, float, str]]) -> StatedRate | None:
    """From (name, value, unit). A plain `rate` yields to a clearer name, since it may be the shaft's."""
    found = [rate for name, value, unit in statements if value > 0 and (rate := _rate(name, value, unit))]
    found = [rate for rate in found if not rate.doubt] or found
    if any(not same_rate(rate.hertz, found[0].hertz) for rate in found[1:]):
        rates = sorted({rate.hertz for rate in found if math.isfinite(rate.hertz)})[:5]
        listed = ", ".join(f"{rate:g} Hz" for rate in rates)
        return (
            StatedRate(math.nan, f"the file states several rates: {listed}") if len(rates) > 1 else found[0]
        )
    return found[0] if found else None


def _rate(name: str, value: float, unit: str) -> StatedRate | None:
    key = re.sub(r"[\W_]", "", (name + unit).lower())[-80:]
    if found := _RATE.fullmatch(key):
        hertz = float(value) * {"k": 1e3, "m": 1e6}.get((found["unit"] or " ")[0], 1)
        is_vague = found["name"] == "rate"
        doubt = f"`rate` is assumed to be the sample rate: {hertz:g} Hz" if is_vague else ""
        return StatedRate(hertz, doubt) if MIN_RATE <= hertz <= MAX_RATE else None
    if not (found := _INTERVAL.fullmatch(key)) or (
        found["name"] in ("interval", "period") and not found["unit"]
    ):
        return None
    hertz = round_rate(1 / value / (seconds_in(found["unit"] or "s") or 1))
    if math.isnan(hertz):
        return None
    if found["name"] == "period":
        return StatedRate(hertz, f"`period` is assumed to be the time between samples: {hertz:g} Hz")
    return StatedRate(hertz) if found["unit"] else assume_seconds(hertz)
