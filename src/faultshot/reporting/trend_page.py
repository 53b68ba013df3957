"""A trend's page, and the CSV beside it."""

import math
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from faultshot.errors import printable
from faultshot.monitor.profile import band_edges
from faultshot.monitor.verdict import Verdict, clock
from faultshot.reporting.canvas import Album
from faultshot.reporting.document import SIMULATED_NOTICE, Cell, Headline, Page, PageSection, PageTable, count
from faultshot.reporting.history import MOST_PAUSES
from faultshot.reporting.trend import Point, Trend
from faultshot.reporting.trend_alarms import IN_A_ROW, Place
from faultshot.reporting.trend_picture import draw_trend

CSV_COLUMNS = (
    *("file", "time", "start", "end", "label", "score", "status", "judged", "reasons"),
    *("change_channel", "change_hertz", "change_db", "file_label", "file_score", "notes", "simulated"),
)
_MOST_REASONS = 8
_SIMULATED_MONITOR = "This monitor was trained on simulated data."


def csv_rows(
    trend: Trend, whole: Verdict, points: Iterable[Point], simulated: bool
) -> Iterator[list[object]]:
    """One file's rows of the trend's CSV.

    Args:
        trend: Gives the channels and bands.
        whole: The verdict on one file.
        points: Of that file.
        simulated: Whether the monitor or the data is.
    """
    layout, notes = trend.monitor.layout, "; ".join(whole.notes)
    edges = band_edges(layout)
    for point in points:
        verdict, time = point.verdict.as_json(), point.first.time
        largest: list[object] = ["", "", ""]
        if (change := point.change) is not None and change.any():
            channel, band = np.unravel_index(np.abs(change).argmax(), change.shape)
            hertz = float(f"{math.sqrt(edges[band] * edges[band + 1]):.4g}")
            largest = [layout.channels[channel], hertz, round(float(change[channel, band]), 2)]
        yield [
            whole.file,
            time and time.isoformat(" ", "milliseconds"),
            *(verdict[name] for name in ("start", "end", "label", "score", "status", "judged")),
            _reasons(point.verdict),
            *largest,
            whole.label,
            whole.score if math.isfinite(whole.score) else None,
            notes,
            simulated,
        ]
        notes = ""


def write_page(trend: Trend, model: Path, path: Path) -> None:
    """Write the trend's HTML page.

    Args:
        trend: That has judged all its files.
        model: The monitor's folder.
        path: Of the page.
    """
    name = printable(Path(os.path.commonpath([one.absolute() for one in trend.paths])).name) or "recordings"
    notices = [SIMULATED_NOTICE if trend.on_simulated_files else _SIMULATED_MONITOR] * trend.simulated
    facts = {"Recordings": describe_recordings(trend), "Monitor": printable(str(model))}
    with tempfile.TemporaryDirectory() as scratch:
        album = Album(Path(scratch), " ".join([*notices, facts["Recordings"]]), vector=False)
        picture = draw_trend(trend, album, f"Score and spectrum of {name}")
        sections = [
            PageSection("Trend", pictures=[picture]),
            PageSection("Alarms", _definition(trend), tables=_filled(_episodes(trend), _recurring(trend))),
            PageSection(
                "Not judged",
                "Nothing is known of the machine's condition at these times.",
                tables=_filled(_pauses(trend), _failures(trend)),
            ),
            PageSection("Files", "The verdicts of faultshot predict.", tables=[_files(trend)]),
        ]
        Page("trend", f"Trend of {name}", facts, sections, headlines(trend), notices).write(path)


def is_trend_page(path: Path) -> bool:
    with path.open("rb") as file:
        return b'content="faultshot trend"' in file.read(1024)


def headlines(trend: Trend) -> list[Headline]:
    """The lasting alarm, the latest verdict, and the verdicts on whole files."""
    episodes, lasting = trend.episodes, trend.episodes.lasting
    if lasting:
        began, first = lasting.began, lasting.first
        details = [f"in {began.name}"] * (str(began) != began.when)
        details += [first.label, *(reason.text for reason in first.reasons)]
        alarm = Headline(
            "Lasting alarm since", _short(began.when), printable("; ".join(details)), is_alarm=True
        )
    else:
        details = ["the latest verdicts are alarms, but too few so far"] * bool(episodes.run)
        if episodes.cleared:
            details.append(f"{episodes.cleared_count} cleared, the last at {episodes.cleared[-1].cleared}")
        state = "not yet" if episodes.run else "none" if trend.latest else "not judged"
        alarm = Headline("Lasting alarm", state, printable("; ".join(details)))
    found = [alarm]
    if latest := trend.latest:
        is_alarm = latest.verdict.status == "alarm"
        detail = "an alarm, " * is_alarm
        detail += f"score {_score(latest.verdict)} at {latest.last}"
        if latest.last != trend.columns[-1].last:
            detail += "; nothing after that could be judged"
        found.append(Headline("Latest verdict", _short(latest.verdict.label), printable(detail), is_alarm))
    if len(trend.paths) == 1:
        verdict = trend.files[0][1]
        detail, is_alarm = f"score {_score(verdict)}", verdict.status == "alarm"
        return [*found, Headline("The whole file", _short(verdict.label), detail, is_alarm)]
    alarms = sum(files for (status, _), files in trend.labels.items() if status == "alarm")
    labels = ", ".join(f"{files:,} {label}" for (_, label), files in trend.labels.most_common())
    return [
        *found,
        Headline("Files with an alarm", f"{alarms:,} of {len(trend.paths):,}", labels, alarms > 0),
    ]


def describe_recordings(trend: Trend) -> str:
    kinds = {"snapshot": len(trend.paths) - trend.logs, "log": trend.logs}
    text = " and ".join(count(number, kind) for kind, number in kinds.items() if number)
    if len(trend.paths) > 1:
        dated = trend.by_clock and any(column.first.time for column in trend.columns)
        text += f" in order of their {'clocks' if dated else 'names'}"
        text += printable(f", from {trend.paths[0].name} to {trend.paths[-1].name}")
    return f"{text}, {clock(trend.recorded)} of recording"


def _definition(trend: Trend) -> str:
    snapshots = f"{IN_A_ROW} snapshots in a row"
    log = f"{clock(IN_A_ROW * trend.span * trend.monitor.layout.seconds)} of a log without a break"
    length = " or ".join([snapshots] * (trend.logs < len(trend.paths)) + [log] * bool(trend.logs))
    return (
        f"An alarm is lasting once it holds for {length}, and it has cleared once as much is healthy. "
        "What could not be judged counts for neither."
    )


def _episodes(trend: Trend) -> PageTable:
    episodes = trend.episodes
    rows = [
        _row(one.began, one.cleared or Cell("still holds", tone="bad"), one.first.label, _reasons(one.first))
        for one in filter(None, (*episodes.cleared, episodes.lasting))
    ]
    note = _part(len(episodes.cleared), episodes.cleared_count, "that cleared")
    return PageTable("Lasting alarms", ["Began", "Cleared", "Verdict", "First reasons"], rows, note, 4)


def _recurring(trend: Trend) -> PageTable:
    rows = [
        _row(
            one.first.text,
            one.since.when,
            one.latest.text,
            one.until.when,
            f"{one.count / trend.reasons.alarms:.0%}",
        )
        for one in trend.reasons.most_common(_MOST_REASONS)
    ]
    header = ["Reason when first given", "At", "When last given", "At", "Of all alarms"]
    return PageTable("The most frequent reasons", header, rows, labels=4)


def _pauses(trend: Trend) -> PageTable:
    rows = [
        _row(place, pause.label, pause.cause, clock(pause.seconds))
        for pause, place in sorted(trend.pauses, key=lambda one: (one[1].number, one[0].start))
    ]
    note = f"The {MOST_PAUSES} longest." * (len(rows) == MOST_PAUSES)
    return PageTable(
        "Standstills, gaps and sensor faults", ["From", "Verdict", "Cause", "For"], rows, note, 3
    )


def _failures(trend: Trend) -> PageTable:
    rows = [_row(place, verdict.label, "; ".join(verdict.notes)) for place, verdict in trend.failures]
    failed = sum(files for (status, _), files in trend.labels.items() if status == "unjudged")
    return PageTable("Files", ["File", "Verdict", "Cause"], rows, _part(len(rows), failed, "files"), 3)


def _files(trend: Trend) -> PageTable:
    rows = [
        _row(
            place,
            Cell(verdict.label, tone="bad" if verdict.status == "alarm" else ""),
            "; ".join(filter(None, (_reasons(verdict), *verdict.notes))),
            _score(verdict),
        )
        for place, verdict in trend.files
    ]
    header, note = (
        ["File", "Verdict", "Reasons and notes", "Score"],
        _part(len(rows), len(trend.paths), "files"),
    )
    return PageTable("Verdict on each file", header, rows, note, 3, folded=len(rows) > 12)


def _row(*cells: Place | Cell | str) -> list[Cell | str]:
    return [cell if isinstance(cell, Cell) else printable(str(cell)) for cell in cells]


def _filled(*tables: PageTable) -> list[PageTable]:
    return [table for table in tables if table.rows]


def _part(shown: int, total: int, what: str) -> str:
    return f"The latest {shown} of {total:,} {what}. The CSV has every verdict." * (shown < total)


def _reasons(verdict: Verdict) -> str:
    return "; ".join(reason.text for reason in verdict.reasons)


def _score(verdict: Verdict) -> str:
    return "–" if verdict.status == "unjudged" else f"{verdict.score:.2f}"


def _short(text: str) -> str:
    return printable(text if len(text) <= 24 else f"…{text[-23:]}")
