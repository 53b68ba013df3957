"""LabVIEW's TDMS files. Their channels are read a block at a time."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager

from faultshot.errors import InputError
from faultshot.recordings.formats.guards import check_ratio, refusing
from faultshot.recordings.recording import ReadOptions
from faultshot.recordings.source import Source
from faultshot.recordings.tables.cells import moment
from faultshot.recordings.tables.rates import StatedRate, find_rate, rate_of_interval
from faultshot.recordings.tables.variables import Variable, open_variables

_DAMAGED = "is damaged or is not a TDMS file: copy or record it again"


@dataclass(frozen=True)
class _Channel:
    path: Path
    channel: Any

    def __len__(self) -> int:
        return len(self.channel)

    def __getitem__(self, part: slice) -> np.ndarray:
        with refusing(self.path, _DAMAGED):
            values = self.channel[part]
            if len(values) != len(range(len(self))[part]):
                raise ValueError("fewer values than stated")
        return values.astype(str) if values.dtype.kind == "O" else values


def open_tdms(path: Path, options: ReadOptions) -> Source:
    log_manager.set_level(logging.CRITICAL)
    variables, spectra = [], 0
    with refusing(path, _DAMAGED):
        # Given a name, npTDMS would trust an index file beside it, which may be out of date.
        file = TdmsFile.open(path.open("rb"))
        for group in file.groups():
            for channel in group.channels():
                check_ratio(path, path.stat().st_size, len(channel))
                stated = {**file.properties, **group.properties, **channel.properties}
                if str(stated.get("wf_xname", "")).lower().startswith("freq"):
                    spectra += 1
                elif len(channel) > 1 and channel.dtype.kind in "fiuMO":
                    variables.append(
                        _variable(path, f"{group.name.replace('.', '_')}.{channel.name}", channel, stated)
                    )
        is_cut_off = file.file_status.incomplete_final_segment
    notes = ["the file was cut off, and is read as far as it goes"] if is_cut_off else []
    if spectra and not variables:
        raise InputError(f"{path} is a spectrum, not a recording: export the samples over time")
    return open_variables(str(path), _as_runs(variables), options, notes)


def _as_runs(variables: list[Variable]) -> list[Variable]:
    """Groups with the same channels that started at different times are runs, not further channels."""
    alike: dict[tuple[str, StatedRate | None], list[Variable]] = {}
    for variable in variables:
        alike.setdefault((variable.name.partition(".")[2], variable.rate), []).append(variable)
    joined = []
    for (name, _), runs in alike.items():
        starts = {run.started.replace(microsecond=0) for run in runs if run.started}
        is_repeated = len(starts) == len(runs) > 1
        joined += [replace(runs[0], name=name, runs=[run.runs[0] for run in runs])] if is_repeated else runs
    return joined


def _variable(path: Path, name: str, channel: Any, stated: dict[str, Any]) -> Variable:
    start = stated.get("wf_start_time")
    started = (
        moment((start - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
        if isinstance(start, np.datetime64)
        else None
    )
    unit = stated.get("unit_string") or stated.get("NI_UnitDescription") or ""
    return Variable(name, [_Channel(path, channel)], str(unit), _rate(stated), started)


def _rate(stated: dict[str, Any]) -> StatedRate | None:
    numbers = {name: float(value) for name, value in stated.items() if isinstance(value, int | float)}
    return rate_of_interval(numbers.get("wf_increment", 0)) or find_rate(
        (name, value, "") for name, value in numbers.items()
    )
