import re

import numpy as np

from faultshot.recordings.sensor_checks import find_problem, find_problems

TIME = np.arange(1620) / 100
NOISE = np.random.default_rng(0).normal(size=1620)
SLOW = 20 + 9 * np.sin(2 * np.pi * TIME / 8.1)


def in_steps(values):
    return np.round(values / 0.6) * 0.6


SOUND = {
    "noise": NOISE,
    "a few samples on the rail": NOISE.clip(-2.7, 2.7),
    "slow, in steps, with little noise": in_steps(SLOW + 0.05 * NOISE),
    "slow, in steps, with no noise": in_steps(SLOW),
    "barely moving, in steps": in_steps(SLOW / 20 + 0.02 * NOISE),
    "noise of a step or two": in_steps(0.3 * NOISE),
    "a pure tone": np.sin(2 * np.pi * 5 * TIME),
    "a square wave": np.sign(np.sin(2 * np.pi * TIME + 0.1)),
    "updated at half the rate": (SLOW + NOISE)[::2].repeat(2),
}
FAILED = {
    "non-finite": np.where(TIME == 3, np.nan, NOISE),
    "dead": np.full(1620, 3.5),
    "held": in_steps(SLOW + 0.3 * NOISE)[::60].repeat(60),
    "stuck": np.where(TIME > 8, 21.0, in_steps(SLOW + 0.4 * NOISE)),
    "clipped": NOISE.clip(-1.5, 1.5),
    "clipped for seconds on end": (np.sin(TIME / 5) + NOISE / 100).clip(None, 0.7),
    "clipped in steps": in_steps(SLOW + 0.3 * NOISE).clip(None, 25.2),
}


def test_each_failure_is_named_and_nothing_else_is():
    windows = np.array([[NOISE, values] for values in (SOUND | FAILED).values()], np.float32)
    problems = dict(zip(SOUND | FAILED, find_problems(windows, ("a", "b"), 100), strict=True))
    found = {name: [(one.kind, one.channel) for one in own] for name, own in problems.items() if own}
    assert found == {name: [(name.split()[0], "b")] for name in FAILED}


def test_every_failed_channel_of_a_window_is_named():
    window = np.array([[FAILED["clipped"], NOISE, FAILED["dead"]]], np.float32)
    (problems,) = find_problems(window, ("a", "b", "c"), 100)
    assert [(one.channel, one.kind) for one in problems] == [("a", "clipped"), ("c", "dead")]


def test_a_held_channel_is_given_with_its_real_rate():
    problem = find_problem(FAILED["held"][None].astype(np.float32), ("hx",), 100)
    assert re.match(r"channel hx is held.* 1\.7 times a second", str(problem))
