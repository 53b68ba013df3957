"""Serial captures whose values each have a label, as in `x:1 y:2`. A sample may take several lines."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from faultshot.recordings.arrivals import RESTART
from faultshot.recordings.logs.rewriting import LOST_ROW, Rewriter
from faultshot.recordings.logs.serial import LINE_LIMIT, STAMP, clean
from faultshot.recordings.tables.cells import UNIT

# Figures inside a word or a unit, or before a colon, belong to a label: ch1, m/s^2, Sensor 2:.
_NUMBER = (
    r"(?:[-+]|(?<![\w.^]))(?>\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?+(?!x[\da-fA-F]|\s*[:=]\s*[-+\d])"
    r"|-?\b(?:nan|inf|ovf)\b"
)
_VALUE = re.compile(rf"({STAMP}|{_NUMBER})")
_ADDRESS = re.compile(r"\b[\da-fA-F]{2}(:[\da-fA-F]{2}){5}\b")
_LABELLED = re.compile(
    r"(?<![\w:])[^\W\d]\w*+(?: \d\d?)?(?: ?[(\[][^()\[\]]{1,12}[)\]])?['\"]?\s*+[:=]\s*+[(\[]?\s*+([-+]?\.?\d[\d.]*)"
)
_MARK = re.compile(r"=|:(?<!\d:)|:(?!\d\d?[:.,\s])")
"""A quick sign of labels: a colon or an equals sign that is not part of a time."""
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")

Skeleton = tuple[str, ...]
"""The texts around a line's values."""


def find_rewriter(name: str, lines: Sequence[str], typical: Sequence[str]) -> Rewriter | None:
    if not _MARK.search("\n".join(typical)):
        return None
    judged = [re.sub(STAMP, "", _prepare(line)) for line in typical if len(line) < LINE_LIMIT]
    labelled = {line: values for line in judged if (values := tuple(_LABELLED.findall(line)))}
    if sum(line in labelled for line in judged) <= len(judged) / 2:
        return None
    if len(set(labelled.values())) == 1 < len(labelled):
        return None  # A constant such as gain=2, in one cell of a table.
    records = _Records(all(_has_decimal_commas(line, len(values)) for line, values in labelled.items()))
    skeletons = [records.split(line)[0] for line in lines]
    counts = Counter(texts for texts in skeletons if len(texts) > 1 and re.search("[:=]", "".join(texts)))
    most = max(counts.values(), default=0)
    if most < 2:
        return None
    firsts = [skeletons.index(skeleton) for skeleton, count in counts.items() if count > 0.6 * most]
    if most * len(firsts) < 0.6 * sum(len(skeleton) > 1 for skeleton in skeletons[firsts[0] :]):
        return None
    header: list[str] = []
    for first in firsts:
        records.columns[skeletons[first]] = len(header)
        header += _headings(*records.split(lines[first]))
    records.width = len(header)
    return Rewriter(records.rows, header, firsts[0])


def _prepare(line: str) -> str:
    """A device's address is made one word, so that its figures are no values."""
    return _ADDRESS.sub(lambda address: "_" + address[0].replace(":", ""), clean(line[:LINE_LIMIT]))


def _has_decimal_commas(line: str, labels: int) -> bool:
    return (
        "." not in line and not re.search(r"\d,\d+,\d", line) and len(_DECIMAL_COMMA.findall(line)) >= labels
    )


@dataclass
class _Records:
    has_decimal_commas: bool
    columns: dict[Skeleton, int] = field(default_factory=dict)
    """Where each kind of line puts its values."""
    width: int = 0
    _row: list[str] = field(default_factory=list)

    def split(self, line: str) -> tuple[Skeleton, list[str]]:
        line = _prepare(line)
        parts = _VALUE.split(_DECIMAL_COMMA.sub(".", line) if self.has_decimal_commas else line)
        return tuple(" ".join(text.split()) for text in parts[::2]), parts[1::2]

    def rows(self, lines: list[str]) -> Iterator[str]:
        labels = {text for skeleton in self.columns for text in skeleton if re.search(r"\w.*[:=]", text)}
        # A status after the last value may change, unless it is what tells two kinds of line apart.
        leads = {skeleton[:-1]: start for skeleton, start in self.columns.items()}
        leads = leads if len(leads) == len(self.columns) else {}
        for line in lines:
            skeleton, values = self.split(line)
            start = self.columns.get(skeleton, leads.get(skeleton[:-1]))
            if (is_restart := line.endswith(RESTART)) or start is None:
                # Any other line is a message, unless it is a garbled sample.
                if not self._row and (is_restart or any(label in line for label in labels)):
                    yield LOST_ROW
                continue
            if start < len(self._row):
                yield "\t".join(self._row + [""] * (self.width - len(self._row)))
                self._row = []
            self._row += [""] * (start - len(self._row)) + values
            if len(self._row) == self.width:
                yield "\t".join(self._row)
                self._row = []


def _headings(skeleton: Skeleton, values: list[str]) -> list[str]:
    """`Acceleration X: 1, Y: 2 m/s^2` gives `Acceleration X (m/s^2)` and `Acceleration Y (m/s^2)`."""
    units, labels = zip(
        *(_unit_and_label(text, at > 0 and ":" not in values[at - 1]) for at, text in enumerate(skeleton)),
        strict=True,
    )
    groups: list[list[int]] = []
    names: list[str] = []
    quantity = ""
    for at, words in enumerate(labels[:-1]):
        is_axis = len(words) == 1 and words[0].lower() in ("y", "z")
        if not (groups and (is_axis or not words) and ":" not in values[at] + values[at - 1]):
            groups.append([])
            quantity = " ".join(words[:-1])
        groups[-1].append(at)
        names.append(" ".join([quantity] * is_axis + words).strip())
    for group in groups:
        first = labels[group[0]]
        if len(group) > 1 and first and not any(labels[at] for at in group[1:]):
            # `accel x,y,z: 1, 2, 3` names its values in advance, and `accel: 1, 2, 3` only their quantity.
            ends = first[-len(group) :] if len(first) >= len(group) and len(first[-1]) <= 2 else []
            for number, at in enumerate(group):
                names[at] = " ".join(
                    [*first[: len(first) - len(ends)], ends[number] if ends else str(number + 1)]
                )
        for at in group:
            unit = units[at + 1] or units[group[-1] + 1]
            names[at] += f" ({unit})" if unit and names[at] else ""
    return names


def _unit_and_label(text: str, follows_number: bool) -> tuple[str, list[str]]:
    """The text between two values holds the unit of the one and the words that label the other."""
    unit = re.match(rf"({UNIT})(?=$|[,;|]| [^\s:=])", text, re.IGNORECASE) if follows_number else None
    if unit and not re.search("[:=]", text) and text != unit[0] and not re.match("[,;|]", text[unit.end() :]):
        unit = None
    label = text[unit.end() :] if unit else text
    return unit[0] if unit else "", re.findall(r"\w[\w/^]*+(?: ?[(\[][^()\[\]]*[)\]])?", label)[-4:]
