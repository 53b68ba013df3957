"""Serial captures: rows behind a terminal's time stamp or in brackets, and values that each have a label."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from faultshot.recordings.logs.dialect import find_separator, typical_lines
from faultshot.recordings.logs.rewriting import LOST_ROW, Rewriter
from faultshot.recordings.tables.cells import UNIT

_STAMP = r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?[ T_])?\d\d?:\d\d:\d\d(?:[.,:]\d+)?(?:Z|[-+]\d\d:\d\d)?"
LEADING_STAMP = re.compile(rf"\s*\[?(?P<stamp>{_STAMP})(?P<mark>\]:?| ?-?>|: )?")

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_ESP_IDF_MILLIS = re.compile(r"^[IWD] \((\d+)\) [\w-]+:")
# A tuple, a list, or bytes, as Python prints them.
_WRAPPED = re.compile(
    r"\s*(?:b'(.*?)(?:\\r)?(?:\\n)?'|[\[(<{]([^\[\]()<>{}]*[, ;][^\[\]()<>{}]*)[\])>}][,;]?)\s*"
)
# Figures inside a word or a unit, or before a colon, belong to a label: ch1, m/s^2, Sensor 2:.
_NUMBER = (
    r"(?:[-+]|(?<![\w.^]))(?>\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?+(?!x[\da-fA-F]|\s*[:=]\s*[-+\d])"
    r"|-?\b(?:nan|inf|ovf)\b"
)
_VALUE = re.compile(rf"({_STAMP}|{_NUMBER})")
_LABELLED = re.compile(
    r"(?<![\w:])[^\W\d]\w*+(?: \d\d?)?(?: ?[(\[][^()\[\]]{1,12}[)\]])?['\"]?\s*[:=]\s*(?=[-+]?\.?\d)(?!0x)"
)
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_LINE_LIMIT = 2000

Skeleton = tuple[str, ...]
"""The texts around a line's values."""


def find_rewriter(name: str, lines: Sequence[str]) -> Rewriter | None:
    judged = [_clean(line) for line in typical_lines(lines)]
    if not judged or max(map(len, judged)) > _LINE_LIMIT * 100:
        return None
    if rewriter := _find_labelled(lines, judged):
        return rewriter
    parts = [_unwrap(line) for line in judged]
    if sum(body != line for (_, body), line in zip(parts, judged, strict=True)) <= len(judged) / 2:
        return None
    separator = find_separator([body for _, body in parts])
    is_stamped = sum(bool(stamp) for stamp, _ in parts) > len(judged) / 2

    def rows(batch: list[str]) -> Iterator[str]:
        for stamp, body in (_unwrap(_clean(line)) for line in batch):
            is_row = re.match(r"\s*[-+.\d]", body)
            if is_stamped and body.strip():
                # The stamp of a header or a message is no time of a sample.
                clock = (
                    stamp.replace(" ", "T").replace(",", ".")
                    if is_row or re.search(r"\d\.\d", body)
                    else "time"
                )
                yield f"{clock or '?'}{separator}{body.lstrip('# ')}"
            else:
                yield body

    return Rewriter(rows)


def _clean(line: str) -> str:
    return _ESP_IDF_MILLIS.sub(r"millis=\1,", _COLOUR.sub("", line))


def _unwrap(line: str) -> tuple[str, str]:
    """The time that a terminal put before the line, and the line itself without brackets."""
    found = LEADING_STAMP.match(line)
    stamp, body = (found["stamp"], line[found.end() :].lstrip(" ")) if found and found["mark"] else ("", line)
    wrapped = _WRAPPED.fullmatch(body) if len(body) < _LINE_LIMIT else None
    return stamp, (wrapped[1] or wrapped[2] or "") if wrapped else body


def _split(line: str) -> tuple[Skeleton, list[str]]:
    parts = _VALUE.split(line)
    return tuple(" ".join(text.split()) for text in parts[::2]), parts[1::2]


def _find_labelled(lines: Sequence[str], judged: list[str]) -> Rewriter | None:
    """Lines such as `x:1 y:2` are alike but for their values. A sample may take several of them in turn."""
    labelled = [
        line for line in judged if len(line) < _LINE_LIMIT and _LABELLED.search(_VALUE.sub(_mask_stamp, line))
    ]
    # A constant such as gain=2 in one cell of a table does not make it one of labelled values.
    changing = {line[found.start() :][:40] for line in labelled for found in _LABELLED.finditer(line)}
    if len(labelled) <= len(judged) / 2 or (len(changing) == 1 < len(set(judged)) and "," in judged[0]):
        return None
    has_commas = not any(
        "." in _unwrap(line)[1] or re.search(r"\d,\d+,\d", line) for line in labelled
    ) and all(len(_DECIMAL_COMMA.findall(line)) >= len(_LABELLED.findall(line)) for line in labelled)
    records = _Records(has_commas)
    skeletons = [records.split(line)[0] for line in lines]
    counts = Counter(s for s in skeletons if len(s) > 1 and re.search("[:=]", "".join(s)))
    most = max(counts.values(), default=0)
    recurring = [skeleton for skeleton, count in counts.items() if count > 0.6 * most]
    if most < 2 or sum(counts[s] for s in recurring) < 0.6 * sum(
        len(s) > 1 for s in skeletons[skeletons.index(recurring[0]) :]
    ):
        return None
    header: list[str] = []
    for skeleton in recurring:
        records.columns[skeleton] = len(header)
        header += _headings(skeleton, records.split(lines[skeletons.index(skeleton)])[1])
    records.width = len(header)
    return Rewriter(records.rows, header, skeletons.index(recurring[0]))


def _mask_stamp(value: re.Match[str]) -> str:
    return "" if ":" in value[0] else value[0]


@dataclass
class _Records:
    has_decimal_commas: bool
    columns: dict[Skeleton, int] = field(default_factory=dict)
    """Where each kind of line puts its values."""
    width: int = 0
    _row: list[str] = field(default_factory=list)

    def split(self, line: str) -> tuple[Skeleton, list[str]]:
        line = _clean(line[:_LINE_LIMIT])
        return _split(_DECIMAL_COMMA.sub(".", line) if self.has_decimal_commas else line)

    def rows(self, lines: list[str]) -> Iterator[str]:
        labels = {text for skeleton in self.columns for text in skeleton if re.search(r"\w.*[:=]", text)}
        for line in lines:
            skeleton, values = self.split(line)
            if (start := self.columns.get(skeleton)) is None:
                # Any other line is a message, unless it is a garbled sample.
                if not self._row and (line.endswith("[restart]") or any(label in line for label in labels)):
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
