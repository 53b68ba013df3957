import numpy as np
import pandas as pd
import pytest
from scipy import stats

from faultshot.cli.main import main
from faultshot.evaluation.significance import holm, paired_t
from tests.reports import PageReader, config, diagnosis, facts, write_run


def add(folder, model, accuracy, data="rig", seed=0, **results):
    metrics = facts(model=model, data=data) | diagnosis(accuracy=accuracy).metrics | results
    write_run(
        folder / f"{model}{data}{seed}",
        config({"seed": seed, "data.root": data}, model={"name": model}),
        metrics,
    )


def reported_tests(folder):
    assert main(["report", str(folder)]) == 0
    return pd.read_csv(folder / "tests.csv")


def test_holm_matches_a_worked_example():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005, 0.6])) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.6])


def test_folds_are_tested_more_cautiously_and_a_constant_difference_is_no_certainty():
    differences = np.array([0.02, 0.05, 0.03, 0.04, 0.01])
    t = stats.ttest_1samp(differences, 0).statistic * np.sqrt((1 / 5) / (1 / 5 + 1 / 4))
    assert paired_t(differences, folds=True) == pytest.approx(2 * stats.t.sf(t, 4))
    assert (paired_t(np.full(2, 0.1)), paired_t(np.zeros(9))) == (0.5, 1)


@pytest.mark.parametrize("over", ["seeds", "shots"])
def test_methods_are_paired_by_seed_or_else_by_trial(tmp_path, over):
    rng = np.random.default_rng(0)
    luck = rng.uniform(0.5, 0.8, 6)
    scores = {"a": luck + 0.05 + rng.normal(0, 0.005, 6), "b": luck + 0.05 * (luck > luck.min()), "c_%": luck}
    for model, values in scores.items():
        for seed, value in enumerate(values if over == "seeds" else [values.mean()]):
            add(tmp_path, model, value, seed=seed, trial_accuracies=values.tolist())
    tests = reported_tests(tmp_path)
    expected = [
        stats.ttest_rel(scores[a], scores[b]).pvalue for a, b in (("a", "b"), ("a", "c_%"), ("b", "c_%"))
    ]
    assert tests["p"].tolist() == pytest.approx(expected) and set(tests["over"]) == {over}
    rows = [
        line
        for line in (tmp_path / "tables/diagnosis.tex").read_text().splitlines()
        if "published) &" in line
    ]
    assert ["{*}" in row for row in rows] == [False, False, True] and rows[2].startswith(r"c\_\% ")


def test_data_sets_give_mean_ranks_and_a_failed_one_flatters_nobody(tmp_path):
    scores = np.random.default_rng(1).uniform(0.5, 0.6, (3, 9)) + np.array([[0.3], [0.02], [0]])
    for model, values in zip("abc", scores, strict=True):
        for number, value in enumerate(values):
            add(tmp_path, model, value, f"rig{number}", quiet=0.5)
    add(tmp_path, "c", 0.98, "easy", quiet=1)
    tests = reported_tests(tmp_path).query("where == 'all' and measure == 'accuracy'")
    assert tests["p"].iloc[2] == pytest.approx(stats.wilcoxon(scores[1], scores[2]).pvalue)
    page = PageReader(tmp_path / "report.html")
    rank = stats.rankdata(-scores, axis=0).mean(1)[2]
    assert ["c (as published)", "50.0", f"{100 * scores[2].mean():.1f}*", f"{rank:.2f}"] in page.rows
    assert "no result there: easy" in page.text and (tmp_path / "tables/diagnosis_summary.tex").exists()
