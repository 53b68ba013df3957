"""The comparison as a W&B Report, whose panels draw on the synced runs."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import wandb
import wandb_workspaces.reports.v2 as wr
from wandb_workspaces import expr

from faultshot.errors import InputError
from faultshot.reporting import published
from faultshot.reporting.comparison import FRACTION, PLACE, SAMPLING, Comparison, compare, is_number
from faultshot.reporting.comparison_tables import rates
from faultshot.reporting.document import SIMULATED_NOTICE
from faultshot.reporting.run_folders import SavedRun
from faultshot.reporting.setups import SCORES, Setup, group_by
from faultshot.reporting.wandb_setup import config_key, machine_key, refusals_explained, run_id, start_wandb

_SPREAD: dict[str, Any] = {"groupby_aggfunc": "mean", "groupby_rangefunc": "stderr"}


def save_report(runs: Sequence[SavedRun], entity: str | None, project: str | None) -> str:
    """Save the report and return its address. Entity and project are by default those of the runs."""
    tracked = [run for run in runs if run.results and run_id(run.path)]
    if not tracked:
        raise InputError("None of the finished jobs has a W&B run. Run them without logger.mode=disabled.")
    start_wandb("online")
    project = project or _one(tracked, "project", "WANDB_PROJECT")
    entity = entity or _one(tracked, "entity", "WANDB_ENTITY")
    with refusals_explained():
        return build_report(tracked, str(entity or wandb.Api().default_entity), str(project)).save().url


def _one(runs: Sequence[SavedRun], key: str, variable: str) -> str | None:
    """Where the runs were logged to. One that named no entity was synced to that of the environment."""
    names = {run.config["logger"].get(key) or os.environ.get(variable) for run in runs}
    if len(names) > 1:
        listed = " and ".join(sorted(name or "your default" for name in names))
        raise InputError(
            f"A W&B Report draws on one {key}, and these runs are in {listed}: report on them apart."
        )
    return names.pop()


def build_report(runs: Sequence[SavedRun], entity: str, project: str) -> wr.Report:
    blocks = [block for comparison in compare(runs) for block in _blocks(comparison)]
    names = ", ".join(dict.fromkeys(str(run.config["name"]) for run in runs))
    simulated = any(run.results["simulated"] for run in runs)
    return wr.Report(
        entity=entity,
        project=project,
        title=f"faultshot: {names}"[:128],
        description=SIMULATED_NOTICE * simulated,
        blocks=blocks,
        width="fluid",
    )


def _blocks(comparison: Comparison) -> Iterator[Any]:
    score, score_name = SCORES[comparison.task]
    setups = [setup for setup in comparison.setups if setup.score]
    if not setups:
        return

    def section(
        title: str, panels: list[Any], members: Sequence[Setup], without: Sequence[str] = ()
    ) -> Iterator[Any]:
        ids = [run_id(run.path) for setup in members for run in setup.runs]
        keys = [key for key in comparison.differing if key not in (*without, "window")] or ["method"]
        groups = [f"config.{config_key(key)}" for key in keys]
        runset = wr.Runset(name=title, filters=[expr.Metric("ID").isin(ids)], groupby=groups)
        yield wr.H2(title)
        yield wr.PanelGrid(runsets=[runset], panels=panels)

    def bars(title: str, metric: str) -> wr.BarPlot:
        return wr.BarPlot(
            title=title, metrics=[metric], range_x=(0, 1), max_bars_to_show=len(setups), **_SPREAD
        )

    yield wr.H1(comparison.task.capitalize())
    yield wr.P(f"{published.score_meaning(setups[0].results)} Whiskers are standard errors over seeds.")
    # Each run is one point, through which W&B's line plot draws nothing.
    for key in comparison.swept:
        numeric = [setup for setup in setups if is_number(setup.settings.get(key)) and key != "window"]
        for sampling, members in group_by(numeric, lambda setup: setup.text(SAMPLING)).items():
            if len({setup.text(key) for setup in members}) < 2:
                continue
            in_seconds = key == FRACTION and sampling == "contiguous"
            x = wr.SummaryMetric("health_seconds") if in_seconds else wr.Config(config_key(key))
            title = f"{score_name} by {x.name}"
            yield from section(title, [wr.ScatterPlot(title=title, x=x, y=wr.SummaryMetric(score))], members)
    for place, members in group_by(setups, comparison.place).items():
        measures = rates(Comparison(comparison.task, members)) | {score: score_name}
        panels: list[Any] = [bars(name, key) for key, name in measures.items()]
        machines = dict.fromkeys(name for setup in members for name in setup.results.get("machines", {}))
        panels += [bars(f"{score_name}: {name}", machine_key(name, score)) for name in machines]
        if any((run.path / "pictures" / "tsne.png").exists() for setup in members for run in setup.runs):
            panels.append(wr.MediaBrowser(title="Feature spaces", media_keys=["pictures/tsne"]))
        yield from section(
            ": ".join(filter(None, [f"By {comparison.subject}", place])), panels, members, PLACE
        )
