"""Chooses the charts and tables of a comparison from the settings that differ."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from faultshot.reporting import comparison_tables as tables
from faultshot.reporting import published
from faultshot.reporting.canvas import Album
from faultshot.reporting.comparison import FRACTION, SAMPLING, SNR, Comparison, is_number
from faultshot.reporting.comparison_pictures import ScoreGrid, bars_size, draw_bars, draw_curves
from faultshot.reporting.document import PageSection, Picture
from faultshot.reporting.setups import Estimate, Setup, group_by

MOST_CURVES = 16
MOST_BARS = 60
MOST_FEATURE_SPACES = 36
_AXES = {
    "shots": ("number of shots", "Shots of each condition"),
    SNR: ("noise", "Signal-to-noise ratio of the test data (dB)"),
}


def comparison_sections(comparison: Comparison, pictures: Path) -> Iterator[PageSection]:
    """Curves where a number was swept, and bars for the setups that lie on no curve."""
    scored = [setup for setup in comparison.setups if setup.score]
    on_curves: set[Setup] = set()
    yield _verdicts(comparison)
    for key in comparison.differing:
        curves = _curves(comparison, scored, key)
        is_sensitivity = key == FRACTION and comparison.task == "diagnosis"
        charts = group_by(curves, lambda curve: comparison.place(curve[0]))
        for place, some in ({"": curves} if is_sensitivity and curves else charts).items():
            if len(some) <= MOST_CURVES:
                members = Comparison(comparison.task, [setup for curve in some for setup in curve])
                album = Album(pictures, members.shared)
                yield (
                    _sensitivity(members, key, some, album)
                    if is_sensitivity
                    else _trend(members, key, some, album, place)
                )
                on_curves.update(members.setups)
    if rest := [setup for setup in scored if setup not in on_curves]:
        # A sensitivity curve's last point is that method's ordinary result, so it joins the others.
        if FRACTION in comparison.differing:
            rest = [setup for setup in scored if setup not in on_curves or setup.settings[FRACTION] == 1]
        members = Comparison(comparison.task, rest)
        yield from _side_by_side(members, Album(pictures, members.shared))
    yield _feature_spaces(comparison)


def _verdicts(comparison: Comparison) -> PageSection:
    """With one data set, the table of every setup says the same."""
    places = group_by(comparison.setups, comparison.place)
    grids = [
        tables.score_grid(
            comparison,
            f"{name}, in %",
            {
                place: {s: rate for s in setups if (rate := s.estimate(key))}
                for place, setups in places.items()
            },
            lower_is_better=key == "false_alarm_rate",
        )
        for key, name in tables.rates(comparison).items()
        if len(places) > 1
    ]
    return PageSection(f"Verdicts on whole files: {comparison.task}", tables=grids)


def _curves(comparison: Comparison, setups: Sequence[Setup], key: str) -> list[list[Setup]]:
    """The rows of setups that differ in a numeric setting alone."""
    numeric = sorted((s for s in setups if is_number(s.settings.get(key))), key=lambda s: s.settings[key])
    rows = group_by(numeric, lambda setup: comparison.label(setup, [key])).values()
    return [row for row in rows if len(row) >= (2 if key == FRACTION else 3)]


def _sensitivity(comparison: Comparison, key: str, curves: list[list[Setup]], album: Album) -> PageSection:
    for sampling, rows in group_by(curves, lambda curve: curve[0].text(SAMPLING)).items():
        contiguous = sampling == "contiguous"
        lines = {
            comparison.label(row[0], [key, SAMPLING]): [
                (setup.mean("health_seconds") if contiguous else 100 * setup.settings[key], _score(setup))
                for setup in row
            ]
            for row in rows
        }
        if contiguous:
            title, x_label = "Accuracy by length of recording", "Healthy recording used for training (s)"
            caption = (
                "Training sees one unbroken stretch of healthy recording, so this tells how long to record."
            )
        else:
            title, x_label = "Accuracy by share of windows", "Healthy windows used for training (%)"
            caption = (
                "Windows are drawn at random, as in Fig. 7 of the printer paper. Where they overlap, a small "
                "share still covers most of the recording, so this does not tell how long to record."
            )
        like_theirs = any(published.printer_scenario(row[0].results) == "combined" for row in rows)
        theirs = published.PRINTER_SENSITIVITY if like_theirs and not contiguous else {}
        caption += " " + _interval_caption(_score(setup) for row in rows for setup in row)
        with album.draw(f"sensitivity_{sampling}", title, caption, (7.6, 3.6 + 0.1 * len(lines))) as figure:
            draw_curves(figure, lines, x_label, f"{comparison.score_name} (%)", theirs)
    return PageSection("How much healthy data is needed?", pictures=list(album.pictures.values()))


def _trend(
    comparison: Comparison, key: str, curves: list[list[Setup]], album: Album, place: str
) -> PageSection:
    lines = {comparison.label(row[0], [key]): [(s.settings[key], _score(s)) for s in row] for row in curves}
    subject, x_label = _AXES.get(key, (key, key))
    title = ": ".join(filter(None, [f"{comparison.score_name} by {subject}", place]))
    name = re.sub(r"\W", "_", f"{comparison.task}_by_{key}_{place}").rstrip("_")[:100]
    caption = _interval_caption(map(_score, comparison.setups))
    with album.draw(name, title, caption, (7.6, 3.6 + 0.1 * len(lines))) as figure:
        draw_curves(figure, lines, x_label, f"{comparison.score_name} (%)", {})
    return PageSection(title, pictures=list(album.pictures.values()))


def _interval_caption(estimates: Iterable[Estimate]) -> str:
    return tables.interval_note(list(estimates)).replace("† ", "")


def _side_by_side(comparison: Comparison, album: Album) -> Iterator[PageSection]:
    def section(name: str, subject: str, grid: ScoreGrid, theirs: dict[Setup, float]) -> PageSection:
        title = f"{comparison.score_name} by {subject}"
        table = tables.score_grid(comparison, f"{title}, in %", grid)
        if len(table.rows) > MOST_BARS:
            return PageSection(title, tables=[table])
        caption = _interval_caption(each for column in grid.values() for each in column.values())
        with album.draw(name, title, caption, bars_size(comparison, grid)) as figure:
            draw_bars(figure, comparison, grid, theirs)
        return PageSection(title, "", [album.pictures[name]], [table] if name == "machines" else [])

    by_place = group_by(comparison.setups, comparison.place)
    grid = {place: {setup: _score(setup) for setup in setups} for place, setups in by_place.items()}
    theirs = {s: score for s in comparison.setups if (score := published.printer_accuracy(s.results))}
    yield section(comparison.task, comparison.subject, grid, theirs)
    machines: dict[str, dict[Setup, Estimate]] = {}
    for setup in comparison.setups:
        for machine in setup.results.get("machines", {}):
            if estimate := setup.estimate("machines", machine, "official_score"):
                column = ": ".join(filter(None, [comparison.place(setup), machine]))
                machines.setdefault(column, {})[setup] = estimate
    if len(machines) > len(grid):
        yield section("machines", "machine", machines, {})
    yield PageSection(f"{comparison.task.capitalize()} in detail", tables=tables.breakdowns(comparison))


def _feature_spaces(comparison: Comparison) -> PageSection:
    shown = []
    for setup in sorted(comparison.setups, key=comparison.place):
        paths = (run.path / "pictures" / "tsne.png" for run in setup.runs)
        shown += [Picture(path, comparison.label(setup)) for path in paths if path.is_file()][:1]
    text = (
        "Test windows' features laid out in a plane by t-SNE, for one seed of each setup, as in Fig. 6 of the "
        "printer paper. Conditions that mix here are hard to tell apart; sizes and gaps are not to scale."
    )
    return PageSection("Feature spaces", text, shown[:MOST_FEATURE_SPACES], side_by_side=True)


def _score(setup: Setup) -> Estimate:
    assert setup.score is not None
    return setup.score
