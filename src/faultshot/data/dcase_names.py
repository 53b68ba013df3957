"""What DCASE 2023 Task 2 says in its file names and truth files."""

import csv
import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

from faultshot.errors import InputError

EVALUATION_MACHINES = ("bandsaw", "grinder", "shaker", "ToyDrone", "ToyNscale", "ToyTank", "Vacuum")

_LABELLED = re.compile(
    r"section_\d+_(?P<domain>source|target)_(?:train|test)_(?P<truth>normal|anomaly)_\d+_?(?P<attributes>.*)",
    re.IGNORECASE,
)
_SEPARATOR = re.compile(r'\.[a-z]{3,4}"? *([,;\t])', re.IGNORECASE)
_PLAIN = re.compile(r"(?P<truth>normal|anomaly)[_-]", re.IGNORECASE)


@dataclass(frozen=True)
class ClipLabels:
    """Empty text where nothing is known."""

    truth: str = ""
    domain: str = ""
    attributes: str = ""


def parse_name(name: str) -> ClipLabels:
    stem = Path(name).stem
    if found := _LABELLED.fullmatch(stem):
        return ClipLabels(found["truth"].lower(), found["domain"].lower(), found["attributes"])
    if found := _PLAIN.match(stem):
        return ClipLabels(found["truth"].lower(), "source")
    return ClipLabels()


def labels_of(names: list[str], machine: str, truth_folder: Path | None) -> list[ClipLabels]:
    """Labels from the official evaluator's truth files where they list a clip, and otherwise from its name."""
    labels = [parse_name(name) for name in names]
    files = truth_files(machine, truth_folder) if truth_folder else {}
    for field, words in (("truth", ("normal", "anomaly")), ("domain", ("source", "target"))):
        flags = read_flags(files[field]) if field in files else {}
        labels = [
            replace(label, **{field: words[flags[name]]}) if name in flags else label
            for name, label in zip(names, labels, strict=True)
        ]
    return labels


def truth_files(machine: str, folder: Path) -> dict[str, Path]:
    """The evaluator's files for a machine, by the label that each gives, in a folder or one below it."""
    if not folder.is_dir():
        raise InputError(f"The folder of truth files {folder} does not exist.")
    return {
        field: path
        for place in (folder, *folder.iterdir())
        for field, kind in (("truth", "data"), ("domain", "domain"))
        if (path := place / f"ground_truth_{kind}" / f"ground_truth_{machine}_section_00_test.csv").is_file()
    }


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
