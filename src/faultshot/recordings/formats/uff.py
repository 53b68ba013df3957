"""The Universal File Format: the time responses among its data sets of type 58, as text or binary."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import pyuff

from faultshot.errors import InputError
from faultshot.recordings.formats.guards import check_loaded, refusing
from faultshot.recordings.recording import ReadOptions
from faultshot.recordings.source import Source
from faultshot.recordings.tables.rates import StatedRate, round_rate
from faultshot.recordings.tables.variables import Variable, open_variables

_GENERAL, _TIME_RESPONSE = 0, 1
_UNKNOWN_AXIS, _TIME_AXIS = 0, 17
_DIRECTIONS = ("", "X", "Y", "Z", "RX", "RY", "RZ")


def open_uff(path: Path, options: ReadOptions) -> Source:
    check_loaded(path, path.stat().st_size)
    with refusing(path, "is damaged or is not a UFF file: export it again"):
        file = pyuff.UFF(str(path))
        functions = [file.read_sets(at) for at, kind in enumerate(file.get_set_types()) if kind == 58]
        signals = [function for function in functions if _is_signal(function)]
        if not signals:
            held = "spectra or other functions" if functions else "no complete data set 58"
            raise InputError(f"{path} holds {held}, not a recording: export the time responses")
        if any(len(signal["data"]) < signal["num_pts"] for signal in signals):
            raise ValueError("fewer values than stated")
        titles = [_text(signal["id1"]) for signal in signals]
        # Many programs title each data set by its kind, as in "Time record".
        are_names = len(set(titles)) == len(titles) and "time" not in "".join(titles).lower()
        names = titles if are_names else list(map(_point, signals))
        variables = [_variable(name, signal) for name, signal in zip(names, signals, strict=True)]
        if not signals[0]["abscissa_spacing"]:
            variables.append(Variable("time (s)", [signals[0]["x"][: signals[0]["num_pts"]]]))
    others = len(functions) - len(signals)
    return open_variables(
        str(path), variables, options, [f"other functions were passed over: {others}"] * bool(others)
    )


def _is_signal(function: dict[str, Any]) -> bool:
    kind, axis = function["func_type"], function["abscissa_spec_data_type"]
    is_timed = (kind, axis) in (
        (_TIME_RESPONSE, _TIME_AXIS),
        (_TIME_RESPONSE, _UNKNOWN_AXIS),
        (_GENERAL, _TIME_AXIS),
    )
    return is_timed and function["data"].dtype.kind == "f" and function["num_pts"] > 1


def _text(field: str) -> str:
    return "" if field.strip().upper() == "NONE" else field.strip()


def _point(signal: dict[str, Any]) -> str:
    return (
        f"{_text(signal['rsp_ent_name']) or 'node'} {signal['rsp_node']}{_DIRECTIONS[abs(signal['rsp_dir'])]}"
    )


def _variable(name: str, signal: dict[str, Any]) -> Variable:
    interval = signal["abscissa_inc"] * (1e-3 if signal["abscissa_axis_units_lab"].strip() == "ms" else 1)
    rate = StatedRate(round_rate(1 / interval)) if signal["abscissa_spacing"] and interval > 0 else None
    started = None
    with suppress(ValueError):
        started = datetime.strptime(signal["id3"].strip(), "%d-%b-%y %H:%M:%S")
    values = signal["data"][: signal["num_pts"]]  # Some writers fill the last line with zeros.
    return Variable(name.replace(".", "_"), [values], _text(signal["ordinate_axis_units_lab"]), rate, started)
