"""How much of a recording was judged, and whether that is enough to call it healthy."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator

from faultshot.monitor.judge import Judge, Step, Unjudged
from faultshot.monitor.labels import CLIPPED, GAPS, IDLE, TOO_SHORT
from faultshot.monitor.screening import Exclusion, Screening
from faultshot.monitor.tally import Tally

_UNEXPECTED_STOP = Exclusion(
    IDLE, "the machine stopped, or fell far fainter, which it never did in the healthy data"
)


class Coverage:
    def __init__(self, judge: Judge, screening: Screening, span: int) -> None:
        self.judge, self.screening, self.span = judge, screening, span
        self.judged, self.everything = Tally(), Tally()
        self.unjudged: dict[str, Tally] = defaultdict(Tally)
        self._causes: dict[str, Exclusion] = {}
        self._recent: deque[Step | Unjudged] = deque(maxlen=2 * max(span, 2))
        self._recent_exclusions = 0
        self._stopped_seconds = 0.0
        self._failed_sensor: Exclusion | None = None

    def add(self, step: Step | Unjudged) -> None:
        if len(self._recent) == self._recent.maxlen:
            self._recent_exclusions -= isinstance(self._recent[0], Unjudged)
        self._recent.append(step)
        self.everything.add(step, step.ratio)
        if isinstance(step, Step):
            self.judged.add(step, step.ratio)
            return
        label = step.exclusion.label
        self._recent_exclusions += 1
        self.unjudged[label].add(step, step.ratio)
        self._causes.setdefault(label, step.exclusion)
        if label == IDLE:
            self._stopped_seconds += step.seconds * bool(self.judged.count)
        elif label not in (GAPS, TOO_SHORT) and not self._failed_sensor:
            failed = [one.seconds for one in self._excluded() if one.exclusion.label not in (IDLE, GAPS)]
            settings = self.judge.settings
            lasts = len(failed) >= max(self.span, 2) or (
                len(failed) > 1 and sum(failed) >= settings.failed_sensor_seconds
            )
            # Clipping that outlasts a knock, and would be an alarm, may be a violent fault.
            outlasts_a_knock = self.judged.count or len(failed) > settings.longest_knock
            if lasts or (label == CLIPPED and step.ratio > 1 and outlasts_a_knock):
                self._failed_sensor = step.exclusion

    def add_short(self, filled: float) -> None:
        """Samples that were first counted as too few for a window are judged as a short recording."""
        seconds = filled * self.judge.window_seconds
        self.everything.seconds -= seconds
        self.unjudged[GAPS].seconds -= seconds
        self._recent.clear()
        self._recent_exclusions = 0

    @property
    def share(self) -> float:
        return min(1.0, self.judged.seconds / max(self.everything.seconds, 1e-30))

    @property
    def recent_share(self) -> float:
        if not self._recent_exclusions:
            return 1.0
        return 1 - sum(one.seconds for one in self._excluded()) / sum(one.seconds for one in self._recent)

    def recent_exclusion(self) -> Exclusion | None:
        """The commonest, if too little was judged of late. One lost window is too early to say so."""
        if self.recent_share >= self.judge.settings.least_judged:
            return None
        excluded = self._excluded()
        if len(excluded) < 2:
            return None
        label = Counter(one.exclusion.label for one in excluded).most_common(1)[0][0]
        return next(one.exclusion for one in reversed(excluded) if one.exclusion.label == label)

    def unwatched(self) -> Exclusion | None:
        """Why `healthy` cannot be said of the whole, although nothing raised an alarm."""
        window = self.judge.window_seconds
        if self._failed_sensor:
            return self._failed_sensor
        if not self.screening.stops and self._stopped_seconds >= max(
            self.judge.settings.standstill_seconds, 1.5 * window
        ):
            return _UNEXPECTED_STOP
        rested = (
            self.unjudged[IDLE].seconds if IDLE in self.unjudged and self.judged.count >= self.span else 0
        )
        enough = self.judge.settings.least_judged * (self.everything.seconds - rested)
        if not self.judged.count or self.judged.seconds < enough:
            return self._causes[max(self.unjudged, key=lambda label: self.unjudged[label].seconds)]
        return None

    def notes(self, said: Exclusion | None) -> Iterator[str]:
        for label, tally in self.unjudged.items():
            if self.judged.count and tally.seconds > 1e-3 * self.judge.window_seconds:
                cause = "" if self._causes[label] is said else f": {self._causes[label].cause}"
                yield f"not judged ({label}) {tally.when}{cause}"

    def _excluded(self) -> list[Unjudged]:
        return [one for one in self._recent if isinstance(one, Unjudged)]


def too_short(seconds: float, window_seconds: float) -> Exclusion:
    return Exclusion(
        TOO_SHORT,
        f"its longest gap-free stretch of {seconds:.3g} s is too short beside the monitor's window of "
        f"{window_seconds:.3g} s: record for longer",
    )
