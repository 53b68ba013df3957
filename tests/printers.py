"""Simulated printers of other sizes, speeds and sensors."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from faultshot.data.printer_simulator import Magnet, Printer, simulate_printer
from faultshot.data.signals import Conditions, SignalData
from faultshot.parts.digest import derive_seed
from faultshot.recordings.recording import Recording

Parts = tuple[Conditions, Conditions]
Cases = dict[str, Callable[[], SignalData]]

_STEP = 530
"""Sparser than a run's windows, and no divisor of a cycle."""


def printer_cases() -> Cases:
    def case(
        axes: slice = slice(1, 2), noises: tuple[float, float] = (0, 0), data: Any = None, **design: Any
    ) -> Any:
        def sensed(recording: Recording) -> Recording:
            rng = _rng(recording)
            samples = recording.segments[0][axes]
            samples = samples + np.float32(rng.normal(0, rng.uniform(*noises), samples.shape))
            channels, units = recording.channels[axes], recording.units[axes]
            return replace(recording, segments=(samples,), channels=channels, units=units)

        return lambda: _data(lambda: _each(sensed)((simulate_printer(Printer(**design)), {})), **data or {})

    weak = tuple(Magnet(one.position, tuple(np.divide(one.moment, 4))) for one in Printer().magnets)
    small = {"tower_radius": 130, "rod_length": 215, "circle_radius": 50, "circle_seconds": 4.13}
    cases = {
        "the benchmark": case(),
        "contiguous 10% of D_health": case(data={"health_fraction": 0.1, "health_sampling": "contiguous"}),
        "small, 4.13 s circles, hz, window from the data": case(slice(2, 3), data={"window": None}, **small),
        "11.37 s circles, hx": case(slice(0, 1), circle_seconds=11.37),
        "20.3 s circles, longer than the window": case(circle_seconds=20.3),
        "noise 1.5 µT": case(noise=1.5),
        "extra noise of 0 to 1 µT by recording": case(noises=(0, 1)),
        "magnets a quarter as strong": case(magnets=weak),
        "the same, three axes": case(slice(0, 3), magnets=weak),
        "drift of 2 µT and 5% in gain": case(offset_drift=2, gain_drift=0.05, homing_drift=0.1),
        "speed varies by 1%": case(speed_drift=0.01),
    }
    return {f"simulated printer: {name}": make for name, make in cases.items()}


def _data(load: Callable[[], Parts], **settings: Any) -> SignalData:
    data = SignalData(**{"window": 1620, "step": _STEP} | settings)
    data.load = load  # type: ignore[method-assign]
    data.setup()
    return data


def _rng(recording: Recording) -> np.random.Generator:
    return np.random.default_rng(derive_seed(Path(recording.name).name))


def _each(change: Callable[[Recording], Recording]) -> Callable[[Parts], Parts]:
    def changed(conditions: Conditions) -> Conditions:
        return {name: list(map(change, recordings)) for name, recordings in conditions.items()}

    return lambda parts: (changed(parts[0]), changed(parts[1]))
