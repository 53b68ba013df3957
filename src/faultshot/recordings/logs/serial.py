"""Serial captures whose rows stand behind a terminal's time stamp, or in brackets."""

import re
from collections.abc import Iterator, Sequence

from faultshot.recordings.logs.dialect import (
    find_separator,
    is_message,
    split_header,
    split_row,
)
from faultshot.recordings.logs.rewriting import Rewriter

STAMP = r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?[ T_])?\d\d?:\d\d:\d\d(?:[.,:]\d+)?(?:Z|[-+]\d\d:\d\d)?"
LEADING_STAMP = re.compile(
    rf"\s*\[?(?P<stamp>{STAMP})(?P<mark>\]?[\w .:\[-]{{0,40}}\b(?:INFO|DEBUG)\]?:?(?: -(?= ))?|\]:?| ?-?>|: )?"
)
"""As the Arduino IDE, PlatformIO, Tera Term and Python's logging put it before a line."""

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_ESP_IDF_MILLIS = re.compile(r"^[IWD] \((\d+)\) [\w-]+:")
# Bytes, a tuple or a list as Python prints them, or a row that a semicolon closes.
_WRAPPED = re.compile(
    r"\s*(?:b'(.*?)(?:\\r)?(?:\\n)?'|[\[(<{](?=.*[, ;])([^\[\]()<>{}]*+)[\])>}][,;]?|(?=.*,)([^;]*+);)\s*"
)
LINE_LIMIT = 2000


def find_rewriter(name: str, lines: Sequence[str], typical: Sequence[str]) -> Rewriter | None:
    if not re.search(r"[\]>)}']|;$|: |INFO|DEBUG", "\n".join(typical), re.MULTILINE):
        return None
    judged = [clean(line) for line in typical]
    parts = [_unwrap(line) for line in judged]
    if sum(body != line for (_, body), line in zip(parts, judged, strict=True)) <= len(judged) / 2:
        return None
    separator = find_separator([body for _, body in parts])
    width = len(split_row(parts[-1][1], separator))
    is_stamped = sum(bool(stamp) for stamp, _ in parts) > len(judged) / 2

    def is_header(body: str, names: list[str]) -> bool:
        return len(names) == width and all(names[:2]) and not is_message(body, names, separator)

    def rows(batch: list[str]) -> Iterator[str]:
        for stamp, body in (_unwrap(clean(line)) for line in batch):
            if not (is_stamped and body.strip()):
                yield body
            elif re.search(r"(^|[,;\t])\s*[-+.\d]|\d\.\d", body):
                yield f"{stamp.replace(' ', 'T').replace(',', '.') or '?'}{separator}{body}"
            elif is_header(body, names := split_header(body, separator, width)):
                yield separator.join(["time", *names])
            else:
                yield f"# {body}"

    return Rewriter(rows)


def clean(line: str) -> str:
    return _ESP_IDF_MILLIS.sub(r"millis=\1,", _COLOUR.sub("", line))


def _unwrap(line: str) -> tuple[str, str]:
    """The time that a terminal put before the line, and the line itself without brackets."""
    found = LEADING_STAMP.match(line)
    stamp, body = (found["stamp"], line[found.end() :].lstrip(" ")) if found and found["mark"] else ("", line)
    wrapped = _WRAPPED.fullmatch(body) if len(body) < LINE_LIMIT else None
    return stamp, "".join(wrapped.groups("")) if wrapped else body
