"""Names and units of channels: which spellings mean the same, and which channels are read."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from faultshot.errors import InputError
from faultshot.recordings.recording import ReadOptions

MONO = ("mono",)
"""Asked for as the channels, it mixes all of a file's channels into one."""

CHANNELS_OPTION = "--channels (in training: data.channels=[..])"

_UNIT = re.compile(r"(.+?)\s*[(\[（]([^()\[\]]*)[)\]）]")
_LOST_SIGN = re.compile("\ufffd[u°23·]|[u°23·]\ufffd")
_HOUSEKEEPING = re.compile(r"t|temp|temperat.*|batter.*|rssi|version|height|label")
_QUANTITIES = {
    "h": "h|mag|magnetic|magneticfield|magnetometer|磁场",
    "a": "a|acc|accel|acceleration|accelerometer|加速度",
    "w": "w|as|gyr|gyro|gyroscope|angularvelocity|角速度",
}
# WitMotion writes the micro sign as U+02AF.
_MICRO = str.maketrans(dict.fromkeys("μʯ", "u"))


def split_unit(heading: str) -> tuple[str, str]:
    """'HX(uT)' is the name 'HX' and the unit 'uT'."""
    heading = "".join(filter(str.isprintable, " ".join(heading[:200].split())))
    found = _UNIT.fullmatch(heading)
    if not found or found[2].isdigit():
        return heading, ""
    return found[1], re.sub("^[ʯ\ufffd](?=[A-BD-EG-Za-z]$)", "µ", found[2].strip())


def plain_unit(text: str) -> str:
    """A unit that stands by itself: '[m/(s^2)]' is 'm/s^2', and '-' is none."""
    bare = re.sub(r"[()\[\]]", "", text[:100]).strip("-")
    return split_unit(f"unit({bare})")[1]


@lru_cache(4096)
def channel_key(name: str) -> str:
    """Equal for names that mean one channel, such as hx, HX(uT) and Magnetic field X(µT)."""
    plain = re.sub(r"[\W_]", "", re.sub(r"^X\d+_", "", split_unit(name)[0]).casefold())
    for letter, spellings in _QUANTITIES.items():
        if found := re.fullmatch(f"(?:{spellings})([xyz])", plain):
            return letter + found[1]
    return plain or name


def is_axis(name: str) -> bool:
    """Whether it names an axis of a magnetometer, an accelerometer or a gyroscope."""
    return bool(re.fullmatch(f"[{''.join(_QUANTITIES)}][xyz]", channel_key(name)))


def same_unit(first: str, second: str) -> bool:
    """A file that names no unit agrees with any, and a sign that was not UTF-8 may have been µ, °, ², ³ or ·."""
    one, other = (
        re.sub(r"[\s^]", "", unicodedata.normalize("NFKC", unit)).casefold().translate(_MICRO)
        for unit in (first, second)
    )
    alike = (a == b or _LOST_SIGN.fullmatch(a + b) for a, b in zip(one, other, strict=True))
    return not first or not second or (len(one) == len(other) and all(alike))


def numbered(count: int) -> tuple[str, ...]:
    """The names of channels that the file does not name."""
    return tuple(f"ch{number + 1}" for number in range(count))


def are_unnamed(channels: Sequence[str]) -> bool:
    return all(re.fullmatch(r"ch\d+", channel) for channel in channels)


def find_channels(available: Sequence[str], wanted: Sequence[str]) -> list[int] | None:
    """Where each wanted channel stands, or None if one is missing. An exact name beats a spelling of it."""
    keys = [channel_key(channel) for channel in available]
    if not all(channel_key(channel) in keys for channel in wanted):
        return None
    return [
        available.index(channel) if channel in available else keys.index(channel_key(channel))
        for channel in wanted
    ]


def choose_channels(name: str, available: Sequence[str], options: ReadOptions) -> list[int]:
    """Those asked for; else those expected; else the magnetometer's, as in the printer paper; else all."""
    if options.channels:
        chosen = find_channels(available, options.channels)
        if chosen is None:
            missing = [channel for channel in options.channels if not find_channels(available, [channel])]
            raise InputError(
                f"{name} has no channel {list_names(missing)}. It has {list_names(available)}: "
                f"choose among them with {CHANNELS_OPTION}"
            )
        for channel in set(options.channels) - set(available):
            if len(alike := [other for other in available if channel_key(other) == channel_key(channel)]) > 1:
                raise InputError(f"{name} has {list_names(alike)}: give one in full with {CHANNELS_OPTION}")
        return chosen
    keys = [channel_key(channel) for channel in available]
    magnetic = [at for at, key in enumerate(keys) if key in ("hx", "hy", "hz")]
    # A motion sensor also logs its own state, which says nothing about the machine.
    present = set(keys)
    has_axes = "ax" in present or any({f"{key[:-1]}{axis}" for axis in "xyz"} <= present for key in keys)
    others = [at for at, key in enumerate(keys) if not (has_axes and _HOUSEKEEPING.fullmatch(key))]
    return find_channels(available, options.expected) or magnetic or others


def list_names(names: Sequence[str]) -> str:
    shown = ["".join(filter(str.isprintable, name[:60])) for name in names[:24]]
    return ", ".join(shown) + (f" and {len(names) - len(shown)} more" if len(names) > len(shown) else "")
