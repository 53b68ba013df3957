"""The `report.html` of one run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from faultshot.evaluation.outcome import Outcome, RunFacts
from faultshot.reporting.document import (
    QUICK_NOTICE,
    SIMULATED_NOTICE,
    Page,
    PageSection,
    PageTable,
    Picture,
    count,
    percent,
)
from faultshot.reporting.published import SCORE_MEANINGS
from faultshot.reporting.run_files import write_protocol_files
from faultshot.reporting.run_tables import VALIDATION, headline, missing_metrics, result_tables
from faultshot.reporting.settings import budget_name, flat_settings, method_name, setting_text


def write_run_page(
    folder: Path,
    facts: RunFacts,
    outcome: Outcome,
    config: dict[str, Any],
    pictures: bool | Literal["vector"],
) -> dict[str, Path]:
    """Write the page and the protocol's files, and return the pictures in `folder/pictures`, by name."""
    write_protocol_files(folder, outcome)
    drawn = _draw(folder / "pictures", facts, outcome, pictures == "vector") if pictures else {}
    tables = result_tables(outcome)
    settings = [[key, setting_text(value)] for key, value in flat_settings(config).items()]
    tables["config"] = PageTable("config.yaml", ["Setting", "Value"], settings, labels=2, folded=True)

    def section(title: str, text: str, *names: str) -> PageSection:
        shown = [drawn[name] for name in names if name in drawn]
        return PageSection(title, text, shown, [tables[name] for name in names if name in tables])

    exhibits = [name for name in drawn if name.startswith("exhibit")]
    barely_trained = facts["train_steps"] > 0 and config["budget"]["name"] == "quick"
    Page(
        "run",
        f"{facts['task'].capitalize()} with {method_name(facts)}",
        _facts(facts, outcome.metrics, config),
        [
            section("Left out", "", "left_out"),
            section("Verdicts on whole files", "", "verdicts"),
            section(
                "Naming single windows",
                SCORE_MEANINGS["diagnosis"],
                "per_condition",
                "per_recording",
                "confusion",
            ),
            section("Detection", "", "per_machine", "per_domain", "roc", "scores"),
            section("Signals and features", "", "signals", "tsne"),
            section("Would a new fault be noticed?", "Each fault is left out in turn.", "detectability"),
            section("Training", "", "losses", *exhibits),
            section("Settings", "", "config"),
        ],
        headline(outcome.metrics),
        [SIMULATED_NOTICE] * facts["simulated"]
        + [QUICK_NOTICE] * barely_trained
        + missing_metrics(outcome.metrics),
    ).write(folder / "report.html")
    return {name: picture.path for name, picture in drawn.items()}


def _draw(folder: Path, facts: RunFacts, outcome: Outcome, vector: bool) -> dict[str, Picture]:
    # Imported here: most of a sweep's jobs draw nothing.
    from faultshot.reporting.canvas import Album
    from faultshot.reporting.run_pictures import draw_run

    album = Album(folder, f"Data: {facts['data']}. Method: {method_name(facts)}", vector)
    draw_run(album, outcome, facts["seed"])
    return album.pictures


def _facts(facts: RunFacts, metrics: Mapping[str, Any], config: dict[str, Any]) -> dict[str, str]:
    listed = {"Method": method_name(facts), "Data": facts["data"]}
    if "conditions" in metrics:
        listed["Scenario"] = f"{metrics['scenario']}: {', '.join(metrics['conditions'])}"
        windows, seconds = count(metrics["health_windows"], "window"), metrics["health_seconds"]
        listed["Healthy training data"] = (
            f"{windows} of {metrics['window']:,} samples, covering {seconds:,.1f} s of recording"
        )
    if (snr_db := config["data"].get("test_snr_db")) is not None:
        listed["Test noise"] = f"White, at a signal-to-noise ratio of {snr_db:g} dB"
    key, name = VALIDATION[facts["task"]]
    if key in metrics:
        listed[name] = (
            f"{percent(metrics[key], 2)}%, from the training recordings alone: for choosing settings"
        )
    listed["Training"] = (
        f"{facts['train_steps']:,} batches in {facts['train_seconds']:.1f} s; "
        f"budget {budget_name(config)}, seed {facts['seed']}"
    )
    return listed
