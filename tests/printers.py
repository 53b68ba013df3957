"""Hard cases for diagnosis, made from the real recordings and from other simulated printers."""

import re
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


def real_cases(signals: Path) -> Cases:
    """Each name starts with its machine."""

    def case(machine: str, change: Callable[[Parts], Parts] = lambda parts: parts, **settings: Any) -> Any:
        return lambda: _data(lambda: change(SignalData(root=signals / machine).load()), **settings)

    return {
        "cwru": case("cwru"),
        "cwru, shots at load 3": case("cwru", _shots_from("load3|first")),
        "cwru, gains vary by 6 dB": case("cwru", _each(_other_gain)),
        "uestc": case("uestc"),
        "uestc, shots at 800 rpm": case("uestc", _shots_from("_800")),
        "uestc, shots at 1400 rpm": case("uestc", _shots_from("_1400")),
        "uestc, gains vary by 6 dB": case("uestc", _each(_other_gain)),
        "uestc, at 10 kHz": case("uestc", sample_rate=10_000),
        "uestc healthy, with simulated shaft lines or loudness": case("uestc", _plain_faults),
        "hit": case("hit"),
        "hit, shots at 600 rpm": case("hit", _shots_from("_600")),
        "hit, shots at 1200 rpm": case("hit", _shots_from("_1200")),
        "hit, at 12.8 kHz": case("hit", sample_rate=12_800),
        "hit, window from the data": case("hit", window=None),
    }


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


def _other_gain(recording: Recording) -> Recording:
    return replace(recording, segments=(recording.segments[0] * 2 ** _rng(recording).normal(),))


def _shots_from(pattern: str) -> Callable[[Parts], Parts]:
    """Train on the files whose names match, and test on all others."""

    def split(parts: Parts) -> Parts:
        train: Conditions = {name: [] for name in parts[0]}
        test: Conditions = {name: [] for name in parts[0]}
        for name in train:
            for recording in parts[0][name] + parts[1][name]:
                (train if re.search(pattern, Path(recording.name).name) else test)[name].append(recording)
        return train, test

    return split


def _plain_faults(parts: Parts) -> Parts:
    """Faults that ring no resonance: a line at 1 or 3 times the shaft rate, and 20 dB more of everything."""

    def faulty(recording: Recording, order: int) -> Recording:
        (samples,) = recording.segments
        turns = np.arange(recording.length) / recording.sample_rate * int(recording.name.split("_")[-2]) / 60
        line = 3 * samples.std() * np.sin(2 * np.pi * order * turns)
        return replace(recording, segments=(np.float32(samples + line if order else 10 * samples),))

    def conditions(healthy: list[Recording], sources: list[Recording]) -> Conditions:
        orders = {"unbalance": 1, "misalignment": 3, "loud": 0}
        return {"healthy": healthy} | {
            name: [faulty(one, n) for one in sources] for name, n in orders.items()
        }

    train, test = (part["healthy"] for part in parts)
    return conditions(train, [one for one in train if "_1000_" in Path(one.name).name]), conditions(
        test, test
    )
