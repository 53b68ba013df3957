"""Excel and OpenDocument workbooks. A sheet is read as the text log that it would be saved as."""

import re
from dataclasses import replace
from datetime import date, time, timedelta
from pathlib import Path
from zipfile import is_zipfile

from faultshot.errors import InputError
from faultshot.recordings.channels import find_channels, list_names
from faultshot.recordings.formats.guards import check_loaded, check_zip, too_large
from faultshot.recordings.formats.isolation import load_isolated
from faultshot.recordings.formats.registry import WORKBOOK, read_head
from faultshot.recordings.formats.text import open_text
from faultshot.recordings.logs.log import CHUNK_BYTES, open_log
from faultshot.recordings.recording import NotARecordingError, ReadOptions
from faultshot.recordings.source import Source

_DAMAGED = "is damaged, too large, locked, or no workbook: save it again as XLSX or CSV, or unpack it"
_MAX_CELLS = 10_000_000
_ROW_OF_FIGURES = re.compile(rb"^[^\n]*?(?<![^\t\n])[-+(]?\d", re.MULTILINE)


def open_workbook(path: Path, options: ReadOptions) -> Source:
    if not WORKBOOK.matches(read_head(path)):
        return open_text(path, options)  # Many loggers give their text files the suffix .xls.
    check_loaded(path, path.stat().st_size)
    sheets = load_isolated(_load, _DAMAGED, path)
    named = [title for title in sheets if title.casefold() == (options.sensor or "").casefold()]
    if named:
        return _open_sheet(path, sheets[named[0]], replace(options, sensor=None))
    # Sheets of settings and summaries are far shorter than those of samples.
    rows = {title: len(_ROW_OF_FIGURES.findall(text)) for title, text in sheets.items()}
    titles = [title for title in sheets if rows[title] > max(rows.values()) / 10]
    if not titles:
        raise NotARecordingError(f"{path} has no rows of numbers, so no samples")
    if len(titles) == 1:
        return _open_sheet(path, sheets[titles[0]], options)
    fitting = [source for title in titles if (source := _open_if_wanted(path, sheets[title], options))]
    if len(fitting) != 1:
        raise InputError(
            f"{path} has several sheets of numbers: {list_names(titles)}. "
            "Choose one with --sensor NAME (in training: data.sensor=NAME)"
        )
    return fitting[0]


def _open_sheet(path: Path, text: bytes, options: ReadOptions) -> Source:
    chunks = (text[start : start + CHUNK_BYTES] for start in range(0, len(text), CHUNK_BYTES))
    return open_log(str(path), chunks, options, [])


def _open_if_wanted(path: Path, text: bytes, options: ReadOptions) -> Source | None:
    try:
        source = _open_sheet(path, text, options)
    except InputError:
        return None
    return source if find_channels(source.channels, options.channels or options.expected) else None


def _load(path: Path) -> dict[str, bytes]:
    """Each visible sheet, with tabs between its cells."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if is_zipfile(path):
        check_zip(path)
    sheets, count = {}, 0
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        for sheet in book.sheets_metadata:
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
                cells = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                if (count := count + cells.height * cells.width) > _MAX_CELLS:
                    raise too_large(path, "10 million cells")
                rows = cells.to_python()
                sheets[sheet.name] = "".join("\t".join(map(_text, row)) + "\n" for row in rows).encode()
    return sheets


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60 % 24:.0f}:{minutes % 60:.0f}:{seconds:f}"
    if type(cell) is date:
        return f"{cell}T00:00:00"  # This is how a moment at midnight comes.
    return cell.isoformat() if isinstance(cell, date | time) else " ".join(str(cell).split())
