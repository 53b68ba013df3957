"""What DCASE Task 2, from 2020 to 2025, says in its file names and truth files."""

import csv
import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

from faultshot.data.sections import Section
from faultshot.errors import InputError

_SINCE_2021 = re.compile(
    r"section_\d+_(?P<domain>source|target)_(?:train|test)_(?:(?P<truth>normal|anomaly)_)?\d+_?(?P<attributes>.*)",
    re.IGNORECASE,
)
_SECTION = re.compile(r"(section_\d+)_.*|(?:normal_|anomaly_)?(id_\d+)_\d+\.\w+", re.IGNORECASE)
_SEPARATOR = re.compile(r'\.[a-z]{3,4}"? *([,;\t])', re.IGNORECASE)
_PLAIN = re.compile(r"(?P<truth>normal|anomaly)[_-]", re.IGNORECASE)
_TRUTH_FOLDERS = {
    "truth": ("ground_truth_data", ("normal", "anomaly")),
    "domain": ("ground_truth_domain", ("source", "target")),
}


@dataclass(frozen=True)
class ClipLabels:
    """Empty text where nothing is known."""

    truth: str = ""
    domain: str = ""
    attributes: str = ""


Truth = dict[str, dict[str, str]]
"""By a clip's name, the fields of its labels that the truth files give."""


def parse_name(name: str) -> ClipLabels:
    stem = Path(name).stem
    if found := _SINCE_2021.fullmatch(stem):
        return ClipLabels((found["truth"] or "").lower(), found["domain"].lower(), found["attributes"])
    if found := _PLAIN.match(stem):
        return ClipLabels(found["truth"].lower(), "source")
    return ClipLabels()


def section_in(name: str) -> str:
    """Such as "section_01" or "id_04"; empty for a clip that is not named as DCASE's are."""
    found = _SECTION.fullmatch(name)
    return (found[1] or found[2]).lower() if found else ""


def with_truth(labels: ClipLabels, name: str, truth: Truth) -> ClipLabels:
    return replace(labels, **truth.get(name, {}))


def read_truth(section: Section, folder: Path) -> Truth:
    """From the official evaluator's files, which lie in `folder` or in a folder directly below it."""
    if not folder.is_dir():
        raise InputError(f"The folder of truth files {folder} does not exist.")
    truth: Truth = {}
    for place in (folder, *folder.iterdir()):
        if section.rules == "dcase2020" and (path := place / "eval_data_list.csv").is_file():
            truth |= _read_2020_list(path, section)
        for field, (kind, words) in _TRUTH_FOLDERS.items():
            for stem in dict.fromkeys(map(section.file_stem, ("source", "target"))):
                if (path := place / kind / f"ground_truth_{stem}.csv").is_file():
                    for name, flag in read_flags(path).items():
                        truth.setdefault(name, {})[field] = words[flag]
    return truth


def _read_2020_list(path: Path, section: Section) -> Truth:
    """A machine type stands alone on a line, above its rows of `name,revealed name,0 or 1`."""
    truth, machine_type = {}, ""
    with path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
        for line, row in enumerate(csv.reader(file), start=1):
            cells = [cell.strip() for cell in row if cell.strip()]
            if len(cells) == 1:
                (machine_type,) = cells
            elif cells and machine_type == section.machine_type and section_in(cells[0]) == section.name:
                if cells[2:] not in (["0"], ["1"]):
                    raise InputError(f"{path}, line {line}: expected two names of a clip, and 0 or 1.")
                truth[cells[0]] = {"truth": "anomaly" if cells[2] == "1" else "normal"}
    return truth


def read_values(path: Path) -> dict[str, float]:
    """A header-less file of `name,value` rows, also as a spreadsheet saves it: `name;0,5`."""
    values: dict[str, float] = {}
    with path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
        for line, text in enumerate(file, start=1):
            separator = found[1] if (found := _SEPARATOR.search(text)) else ","
            row = next(csv.reader([text], delimiter=separator), [])
            cells = [cell.strip() for cell in row if cell.strip(" \t\r\n;")]
            if not cells:
                continue
            try:
                name, number = cells
                value = float(number.replace(",", "."))
            except ValueError:
                raise InputError(
                    f"{path}, line {line}: expected a clip's name, a comma and a number, "
                    f"with no header, but found {text.strip()[:80]!r}."
                ) from None
            if name in values:
                raise InputError(f"{path}, line {line}: {name} is listed twice.")
            if not math.isfinite(value):
                raise InputError(f"{path}, line {line}: the value of {name} is not finite.")
            values[name] = value
    if not values:
        raise InputError(f"{path} is empty.")
    return values


def read_flags(path: Path) -> dict[str, bool]:
    values = read_values(path)
    if not set(values.values()) <= {0, 1}:
        raise InputError(f"{path} must hold only the values 0 and 1.")
    return {name: bool(value) for name, value in values.items()}
