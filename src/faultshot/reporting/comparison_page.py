"""One page that compares any set of runs."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from faultshot.errors import InputError
from faultshot.reporting import comparison_tables as tables
from faultshot.reporting import published
from faultshot.reporting.canvas import Album
from faultshot.reporting.comparison import (
    FRACTION,
    SAMPLING,
    Comparison,
    Estimate,
    Setup,
    compare,
    group_by,
    is_number,
    setting_name,
)
from faultshot.reporting.comparison_pictures import ScoreGrid, bars_size, draw_bars, draw_curves
from faultshot.reporting.document import Page, Picture, Section, count
from faultshot.reporting.run_folders import RunFolder, load_runs

MOST_BARS = 60
MOST_FEATURE_SPACES = 36


def write_comparison(folders: Sequence[Path], out: Path) -> Path:
    """Write `report.html`, `results.csv`, `jobs.csv` and `pictures/` into `out`, and return the page."""
    runs = load_runs(folders)
    if not runs:
        raise InputError(f"No runs in {', '.join(map(str, folders))}. Name the `out` of a run or a sweep.")
    _refuse_to_overwrite(out)
    out.mkdir(parents=True, exist_ok=True)
    comparisons = compare(runs)
    missing = tables.left_out(runs)
    sections = [Section("Failed jobs", tables=[missing])] if missing.rows else []
    for comparison in comparisons:
        sections += _sections(comparison, out / "pictures")
    theirs = [published.FIGURES[comparison.task] for comparison in comparisons]
    sections += [
        Section("The papers' own figures", published.CAUTION, tables=theirs),
        Section("Settings", tables=[tables.shared_settings(comparison) for comparison in comparisons]),
    ]
    names = dict.fromkeys(str(run.config["name"]) for run in runs if "name" in run.config)
    title = f"Comparison of {count(len(runs), 'run')}: {', '.join(names)}"
    Page("comparison", title, _facts(runs, comparisons), sections, notices=tables.cautions(runs)).write(
        out / "report.html"
    )
    for name, text in {"results.csv": tables.results_csv, "jobs.csv": tables.jobs_csv}.items():
        (out / name).write_text(text(comparisons), encoding="utf-8", errors="replace")
    return out / "report.html"


def _refuse_to_overwrite(out: Path) -> None:
    page = out / "report.html"
    ours = page.is_file() and b'content="faultshot comparison"' in page.read_bytes()[:300]
    taken = [
        name for name in ("config.yaml", "report.html", "results.csv", "jobs.csv") if (out / name).exists()
    ]
    if taken and not ours:
        raise InputError(
            f"{out} has a {taken[0]} that is not a comparison's. Name another folder with --out."
        )


def _facts(runs: Sequence[RunFolder], comparisons: Sequence[Comparison]) -> dict[str, str]:
    setups = [setup for comparison in comparisons for setup in comparison.setups]
    states = [f"{number} {state}" for state, number in Counter(run.status for run in runs).items()]
    if repeats := sum(bool(run.results) for run in runs) - sum(len(setup.runs) for setup in setups):
        states.append(f"{count(repeats, 'repeat')} of the same config and seed counted once")
    differing = [setting_name(key) for comparison in comparisons for key in comparison.differing]
    facts = {"Jobs": ", ".join(states), "What differs": ", ".join(dict.fromkeys(differing))}
    for name, key in {
        "Data": "data",
        "Method": "method",
        "Scenario": "scenario",
        "Budget": "budget.name",
    }.items():
        values = sorted({setup.text(key) for setup in setups} - {""})
        facts[name] = "; ".join(values) if len(values) < 5 else ""
    seeds = sorted({run.results["seed"] for run in runs if run.results})
    facts["Seeds"] = f"{len(seeds)} (seed={','.join(map(str, seeds))})" if seeds else ""
    facts |= {each.score_name: published.SCORE_MEANINGS[each.task] for each in comparisons}
    return {name: value for name, value in facts.items() if value}


def _sections(comparison: Comparison, pictures: Path) -> Iterator[Section]:
    scored = [setup for setup in comparison.setups if setup.score]
    on_curves: set[Setup] = set()
    for key in comparison.differing:
        if curves := _curves(comparison, scored, key):
            members = Comparison(comparison.task, [setup for curve in curves for setup in curve])
            yield (_sensitivity if key == FRACTION else _trend)(
                members, key, curves, Album(pictures, members.shared)
            )
            on_curves.update(members.setups)
    if rest := [setup for setup in scored if setup not in on_curves]:
        # A sensitivity curve's last point is that method's ordinary result, so it joins the others.
        ends = {
            setup for setup in on_curves if FRACTION in comparison.differing and setup.settings[FRACTION] == 1
        }
        members = Comparison(comparison.task, [setup for setup in scored if setup in {*rest, *ends}])
        yield from _side_by_side(members, Album(pictures, members.shared))
    yield _feature_spaces(comparison)
    yield Section(f"All {comparison.task} results", tables=[tables.overview(comparison)])


def _curves(comparison: Comparison, setups: Sequence[Setup], key: str) -> list[list[Setup]]:
    """The rows of setups that differ in a numeric setting alone."""
    numeric = sorted((s for s in setups if is_number(s.settings.get(key))), key=lambda s: s.settings[key])
    rows = group_by(numeric, lambda setup: comparison.label(setup, [key])).values()
    return [row for row in rows if len(row) >= (2 if key == FRACTION else 3)]


def _sensitivity(comparison: Comparison, key: str, curves: list[list[Setup]], album: Album) -> Section:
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
            x_label = "Healthy recording used for training (s)"
            caption = (
                "Training sees one unbroken stretch of healthy recording, so this tells how long to record."
            )
        else:
            x_label = "Healthy windows used for training (%)"
            caption = (
                "Windows are drawn at random, as in Fig. 7 of the printer paper. Where they overlap, a small "
                "share still covers most of the recording, so this does not tell how long to record."
            )
        like_theirs = any(published.printer_scenario(row[0].results) == "combined" for row in rows)
        theirs = published.PRINTER_SENSITIVITY if like_theirs and not contiguous else {}
        caption += " " + _interval_caption(_score(setup) for row in rows for setup in row)
        title = "Accuracy by amount of healthy data"
        with album.draw(f"sensitivity_{sampling}", title, caption, (7.6, 3.6 + 0.1 * len(lines))) as figure:
            draw_curves(figure, lines, x_label, f"{comparison.score_name} (%)", theirs)
    return Section("How much healthy data is needed?", pictures=list(album.pictures.values()))


def _trend(comparison: Comparison, key: str, curves: list[list[Setup]], album: Album) -> Section:
    lines = {comparison.label(row[0], [key]): [(s.settings[key], _score(s)) for s in row] for row in curves}
    title = f"{comparison.score_name} by {key}"
    name = re.sub(r"\W", "_", f"{comparison.task}_by_{key}")
    with album.draw(
        name, title, _interval_caption(map(_score, comparison.setups)), (7.6, 3.6 + 0.1 * len(lines))
    ) as figure:
        draw_curves(figure, lines, key, f"{comparison.score_name} (%)", {})
    return Section(title, pictures=list(album.pictures.values()))


def _interval_caption(estimates: Iterable[Estimate]) -> str:
    return tables.interval_note(list(estimates)).replace("† ", "")


def _side_by_side(comparison: Comparison, album: Album) -> Iterator[Section]:
    def section(name: str, title: str, grid: ScoreGrid, theirs: dict[Setup, float]) -> Section:
        heading = f"{comparison.score_name} by {title.lower()}"
        table = tables.score_grid(comparison, f"{heading}, in %", grid)
        if len(table.rows) > MOST_BARS:
            return Section(title, tables=[table])
        caption = _interval_caption(each for column in grid.values() for each in column.values())
        with album.draw(name, heading, caption, bars_size(comparison, grid)) as figure:
            draw_bars(figure, comparison, grid, theirs)
        return Section(title, "", [album.pictures[name]], [table])

    by_place = group_by(comparison.setups, lambda setup: comparison.place(setup) or comparison.score_name)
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
        yield section("machines", "Machine", machines, {})
    yield Section(f"{comparison.task.capitalize()} in detail", tables=tables.breakdowns(comparison))


def _feature_spaces(comparison: Comparison) -> Section:
    shown = []
    for setup in sorted(comparison.setups, key=comparison.place):
        paths = (run.path / "pictures" / "tsne.png" for run in setup.runs)
        shown += [Picture(path, comparison.label(setup)) for path in paths if path.is_file()][:1]
    text = (
        "Test windows' features laid out in a plane by t-SNE, for one seed of each setup, as in Fig. 6 of the "
        "printer paper. Conditions that mix here are hard to tell apart; sizes and gaps are not to scale."
    )
    return Section("Feature spaces", text, shown[:MOST_FEATURE_SPACES], side_by_side=True)


def _score(setup: Setup) -> Estimate:
    assert setup.score is not None
    return setup.score
