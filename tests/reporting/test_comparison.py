import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

from faultshot.cli.main import main
from faultshot.reporting.comparison import compare
from faultshot.reporting.run_folders import load_runs
from tests.reports import ODD_NAMES, PageReader, config, detection, diagnosis, facts, write_run


@pytest.fixture
def add(tmp_path):
    """Adds a finished job to the sweep in `tmp_path`."""

    def add_job(overrides=None, accuracy=0.9, results=None, **changes):
        folder = tmp_path / f"job{len(list(tmp_path.iterdir()))}"
        metrics = facts() | diagnosis(accuracy=accuracy).metrics | (results or {})
        return write_run(folder, config(overrides, **changes), metrics)

    return add_job


@pytest.fixture
def charts(monkeypatch):
    """The saved figures, by name."""
    figures, save = {}, Figure.savefig

    def spy(figure, path, **options):
        figures[path.stem] = figure
        save(figure, path, **options)

    monkeypatch.setattr(Figure, "savefig", spy)
    return figures


def report(folder):
    assert main(["report", str(folder)]) == 0
    return PageReader(folder / "report.html")


def read_csv(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def differing(folder):
    (comparison,) = compare(load_runs([folder]))
    return comparison.differing


def legend(figure):
    return [text.get_text().replace("\n", " ") for text in figure.legends[0].get_texts()]


def test_seeds_are_averaged_with_students_interval_and_a_repeat_counts_once(tmp_path, add):
    accuracies = [0.80, 0.83, 0.88]
    jobs = [add({"seed": seed}, accuracy) for seed, accuracy in enumerate(accuracies)]
    shutil.copytree(jobs[0], tmp_path / "deeper" / "copy")
    add({"data.window": 800}, 0.5)
    page = report(tmp_path)
    rows = {row["data.window"]: row for row in read_csv(tmp_path / "results.csv")}
    expected = stats.t.interval(0.95, 2, np.mean(accuracies), stats.sem(accuracies))
    assert [float(rows["null"][end]) for end in ("low", "high")] == pytest.approx(expected)
    assert (rows["null"]["seeds"], rows["null"]["interval_over"]) == ("3", "seeds")
    assert (float(rows["800"]["low"]), rows["800"]["interval_over"]) == (pytest.approx(0.48), "shots")
    assert ["800", "1", "50.00 (48.00–52.00)†", "0.0"] in page.rows
    assert "1 repeat" in page.text and "Simulated data" in page.text and page.is_self_contained


def test_settings_that_follow_from_the_model_are_not_listed(tmp_path, add):
    add({"model": "os_ek"})
    add({"model": "dcae"}, results={"model": "dcae"}, model={"name": "dcae", "stages": {"a": 1, "b": 2}})
    assert differing(tmp_path) == ["method"]
    add({"model.stages.encoder.width": 16, "trials": 5})
    assert differing(tmp_path) == ["method", "trials", "model.stages.encoder.width"]


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"provenance": {"source": "edited", "data": {"train: a.wav": "123"}}}, "provenance.source"),
        ({"provenance": {"source": "abc", "data": {"train: a.wav": "456"}}}, "data"),
        ({"model": {"name": "os_ek", "stages": {"encoder": {"width": 9}}}}, "model.stages.encoder.width"),
    ],
)
def test_a_change_that_no_override_names_is_not_averaged_away(tmp_path, add, changes, key):
    add()
    add({"seed": 1}, **changes)
    assert differing(tmp_path) == [key]


def test_a_contiguous_share_is_plotted_in_seconds(tmp_path, add, charts):
    for sampling in ("windows", "contiguous"):
        for fraction in (1.0, 0.1, 0.5):
            overrides = {"data.health_fraction": fraction, "data.health_sampling": sampling}
            add(overrides, 0.5 + fraction / 4, {"health_seconds": 600 * fraction})
    report(tmp_path)
    assert set(charts) == {"sensitivity_windows", "sensitivity_contiguous"}
    by_windows, by_seconds = (charts[f"sensitivity_{name}"] for name in ("windows", "contiguous"))
    np.testing.assert_allclose(by_windows.axes[0].lines[0].get_xydata(), [[10, 52.5], [50, 62.5], [100, 75]])
    np.testing.assert_allclose(by_seconds.axes[0].lines[0].get_xdata(), [60, 300, 600])
    assert legend(by_seconds) == ["os_ek (as published)", "95% interval over shots"]
    assert legend(by_windows)[-1] == "the paper's BiGAN, on its own data"


def test_folds_get_a_mean_and_a_spread_and_no_curve(tmp_path, add, charts):
    for fold, accuracy in enumerate((0.7, 0.8, 0.9)):
        for seed in (0, 1):
            add({"data.fold": fold, "seed": seed}, accuracy + 0.02 * seed)
    assert ["os_ek (as published)", "3", "2", "81.00 ± 10.00", "0.0"] in report(tmp_path).rows
    assert set(charts) == {"diagnosis"}


def test_unequal_windows_and_shots_are_shown(tmp_path, add, capsys):
    add()
    add(results={"model": "rf_ek", "window": 8192, "shots": "all"}, model={"name": "rf_ek"})
    page = report(tmp_path)
    assert differing(tmp_path) == ["method", "shots", "window"]
    for text in (page.text, capsys.readouterr().out, (tmp_path / "tables/diagnosis.tex").read_text()):
        assert "1620 for os" in text and "8192 for rf" in text and "all for rf" in text


def test_runs_are_linked_and_a_papers_table_stands_only_beside_its_experiment(tmp_path, add):
    job = add(results=diagnosis(["healthy", "inner"]).metrics).rename(tmp_path / "a=1 #2")
    (job / "report.html").touch()
    page = report(tmp_path)
    assert "a%3D1%20%232/report.html" in page.addresses and "99.55" not in page.text
    add({"trials": 5})
    assert "99.55" in report(tmp_path).text


def test_any_numeric_setting_gets_a_curve(tmp_path, add, charts):
    for window in (1600, 200, 800):
        add({"data.window": window}, window / 2000)
    report(tmp_path)
    line = charts["diagnosis_by_data_window"].axes[0].lines[0]
    np.testing.assert_allclose(line.get_xydata(), [[200, 10], [800, 40], [1600, 80]])


def test_methods_by_scenario_keep_published_and_modified_apart(tmp_path, add, charts):
    for scenario, accuracy in (("belt", 0.8), ("combined", 0.7)):
        for variant, gain in (("modified: metric", 0.1), ("as published", 0)):
            results = {"scenario": scenario, "variant": variant}
            model = {"name": "os_ek", "modified": bool(gain)}
            job = add({}, accuracy + gain, results, scenario={"name": scenario}, model=model)
    (job / "pictures").mkdir()
    Figure((1, 1)).savefig(job / "pictures" / "tsne.png")
    page = report(tmp_path)
    at = page.rows.index(["Setup", "belt", "combined"])
    assert page.rows[at + 1 : at + 3] == [
        ["os_ek (as published)", "80.00 (78.00–82.00)†", "70.00 (68.00–72.00)†"],
        ["os_ek (modified)", "90.00 (88.00–92.00)†", "80.00 (78.00–82.00)†"],
    ]
    marks = [line for axes in charts["diagnosis"].axes for line in axes.lines if line.get_marker() == "D"]
    assert [mark.get_xydata().tolist() for mark in marks] == [[[pytest.approx(79.13), 0]]]
    assert page.tags.count("img") == 2 and "Feature spaces" in page.text


def test_the_changes_to_a_method_are_named_where_they_differ(tmp_path, add):
    for change in ("metric", "invariance"):
        add(results={"variant": f"modified: {change}"}, model={"name": "os_ek", "changes": {change: True}})
    (comparison,) = compare(load_runs([tmp_path]))
    labels = list(map(comparison.label, comparison.setups))
    assert labels == ["os_ek (modified: invariance)", "os_ek (modified: metric)"]


def test_augmentations_are_compared_by_machine(tmp_path, charts):
    for name, score in (("none", 0.6), ("all", 0.7)):
        settings = config({"augment": name}, augment={name: {"level": 1}})
        write_run(tmp_path / name, settings, facts(task="detection") | detection(score=score).metrics)
    page = report(tmp_path)
    assert ["augment=none", "60.00", "60.00"] in page.rows and ["Setup", "fan", "pump"] in page.rows
    assert ["all", "1", "70.00", "12.5", "75.0", "0.0"] in page.rows
    assert set(charts) == {"detection", "machines"}


def test_odd_names_stay_text_in_page_and_csv(tmp_path, add, charts):
    for name in ODD_NAMES:
        add({"data.root": name}, results=diagnosis(ODD_NAMES).metrics | {"data": name})
    page = report(tmp_path)
    assert page.is_self_contained and ["Setup", "Measure", *ODD_NAMES] in page.rows
    assert "'=1+1" in {row["data"] for row in read_csv(tmp_path / "results.csv")}
    assert {"'=1+1", ODD_NAMES[0]} <= {row["condition"] for row in read_csv(tmp_path / "jobs.csv")}
    assert not any("paper" in label for label in legend(charts["diagnosis"]))


def test_jobs_without_a_result_are_listed_and_in_no_mean(tmp_path, add, capsys):
    add(results={"accuracy": 0.75})
    (add({"seed": 1}) / "metrics.json").write_text('{"accur')
    (add({"seed": 2}) / "config.yaml").write_bytes(b"\xff: [")
    write_run(tmp_path / "killed", config({"seed": 3}))
    (write_run(tmp_path / "early", {"overrides": {}}) / "failed.txt").write_text("<b>No such key</b>\n")
    write_run(tmp_path / "not a run", {"another": "tool"})
    page = report(tmp_path)
    assert page.rows[1:5] == [
        ["early", "failed", "<b>No such key</b>"],
        ["job1", "failed", "Its metrics.json is damaged."],
        ["job2", "failed", "Its config.yaml is damaged."],
        ["killed", "unfinished", "Run it again to resume."],
    ]
    assert [(row["seeds"], row["accuracy"]) for row in read_csv(tmp_path / "results.csv")] == [("1", "0.75")]
    assert "killed" in capsys.readouterr().out


def test_both_tasks_and_a_run_without_metrics_share_a_page(tmp_path):
    healthy = {"scenario": "combined", "conditions": ["H"], "health_windows": 9, "health_seconds": 2.0}
    write_run(tmp_path / "healthy", config(), facts() | healthy)
    write_run(tmp_path / "unlabelled", config(model={"name": "fusion"}), facts(task="detection"))
    report(tmp_path)
    rows = read_csv(tmp_path / "results.csv")
    assert [(row["task"], row["accuracy"], row["official_score"]) for row in rows] == [
        ("diagnosis", "", ""),
        ("detection", "", ""),
    ]


def test_only_an_earlier_comparison_is_overwritten(tmp_path, add, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    job = add()
    own = [job / "report.html", tmp_path / "results.csv"]
    for path in own:
        path.write_text("mine")
        assert main(["report", str(job), "--out", str(path.parent)]) == 2
        assert "--out" in capsys.readouterr().err
    for _ in range(2):
        assert main(["report", str(job)]) == 0
    assert "90.00" in PageReader(Path(job, "comparison", "report.html")).text
    assert [path.read_text() for path in own] == ["mine", "mine"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["."], "No runs"), (["absent"], "not a folder"), ([".", "--entity", "me"], "add --wandb")],
)
def test_a_mistake_gets_one_line(tmp_path, capsys, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    assert main(["report", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not list(tmp_path.iterdir())
