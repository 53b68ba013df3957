"""The comparison as a W&B Report, whose panels draw on the synced runs."""

from collections.abc import Iterator, Sequence
from typing import Any

import wandb
import wandb_workspaces.reports.v2 as wr
from wandb_workspaces import expr

from faultshot.errors import InputError
from faultshot.reporting import published
from faultshot.reporting.comparison import (
    FRACTION,
    PLACE,
    SAMPLING,
    SCORES,
    Comparison,
    Setup,
    compare,
    group_by,
)
from faultshot.reporting.document import SIMULATED_NOTICE
from faultshot.reporting.run_folders import RunFolder
from faultshot.reporting.run_tables import RATES
from faultshot.reporting.wandb_setup import config_key, machine_key, refusals_explained, run_id, start_wandb

_SPREAD: dict[str, Any] = {"groupby_aggfunc": "mean", "groupby_rangefunc": "stderr"}


def save_report(runs: Sequence[RunFolder], entity: str | None, project: str | None) -> str:
    """Save the report and return its address. Entity and project are by default those of the runs."""
    tracked = [run for run in runs if run.results and run_id(run.path)]
    if not tracked:
        raise InputError("None of the finished jobs has a W&B run. Run them without logger.mode=disabled.")
    logger = tracked[0].config["logger"]
    start_wandb("online")
    with refusals_explained():
        owner = entity or logger["entity"] or wandb.Api().default_entity
        return build_report(tracked, str(owner), project or logger["project"]).save().url


def build_report(runs: Sequence[RunFolder], entity: str, project: str) -> wr.Report:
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
        keys = [key for key in comparison.differing if key not in without] or ["method"]
        groups = [f"config.{config_key(key)}" for key in keys]
        runset = wr.Runset(name=title, filters=[expr.Metric("ID").isin(ids)], groupby=groups)
        yield wr.H2(title)
        yield wr.PanelGrid(runsets=[runset], panels=panels)

    def bars(title: str, metric: str) -> wr.BarPlot:
        return wr.BarPlot(
            title=title, metrics=[metric], range_x=(0, 1), max_bars_to_show=len(setups), **_SPREAD
        )

    yield wr.H1(comparison.task.capitalize())
    yield wr.P(
        f"{published.score_meaning(setups[0].results)} Bands and whiskers are standard errors over seeds."
    )
    if FRACTION in comparison.differing and comparison.task == "diagnosis":
        for sampling, members in group_by(setups, lambda setup: setup.text(SAMPLING)).items():
            x = "health_seconds" if sampling == "contiguous" else "health_fraction"
            curve = wr.LinePlot(title=f"{score_name} by {x}", x=x, y=[score], **_SPREAD)
            yield from section(f"Sensitivity ({sampling})", [curve], members, [FRACTION])
    for place, members in group_by(setups, comparison.place).items():
        panels: list[Any] = [bars(score_name, score)]
        panels += [bars(name, key) for key, name in RATES.items() if key in members[0].results]
        machines = dict.fromkeys(name for setup in members for name in setup.results.get("machines", {}))
        panels += [bars(f"{score_name}: {name}", machine_key(name, score)) for name in machines]
        if any((run.path / "pictures" / "tsne.png").exists() for setup in members for run in setup.runs):
            panels.append(wr.MediaBrowser(title="Feature spaces", media_keys=["pictures/tsne"]))
        yield from section(
            ": ".join(filter(None, [f"By {comparison.subject}", place])), panels, members, PLACE
        )
