import pytest
import torch
from matplotlib.figure import Figure
from matplotlib.text import Text

from faultshot.evaluation.outcome import Outcome, Prediction
from faultshot.reporting.run_page import write_run_page
from faultshot.reporting.terminal import print_metrics, print_result
from faultshot.training.exhibit import Exhibit
from tests.reports import ODD_NAMES, PageReader, config, detection, diagnosis, facts


@pytest.fixture
def drawn_text(monkeypatch):
    """The words in each saved picture, by its name."""
    words, save = {}, Figure.savefig

    def spy(figure, path, **options):
        save(figure, path, **options)
        words[path.stem] = " ".join(text.get_text().replace("\n", " ") for text in figure.findobj(Text))

    monkeypatch.setattr(Figure, "savefig", spy)
    return words


def test_a_diagnosis_page_has_the_papers_tables(tmp_path):
    assert write_run_page(tmp_path, facts(variant="modified: metric"), diagnosis(), config(), False) == {}
    page = PageReader(tmp_path / "report.html")
    assert ["SB1", "99.90", "96.56", "98.20"] in page.rows
    assert ["JB1", "12.5", "0", "87.5"] in page.rows
    assert ["JB1", "passes as H", "1.00 (3.00)", "1.01 (3.00)", "–"] in page.rows
    assert ["SB1", "seen as new", "1.01 (3.00)", "–", "1.01 (3.00)"] in page.rows
    assert ["SB1/b.csv", "SB1", "H", "0.500"] in page.rows
    for words in (
        "88.00 to 92.00, over 20 draws of the shots",
        "modified: metric",
        "Simulated",
        "1 of 3 right",
    ):
        assert words in page.text
    assert not (tmp_path / "pictures").exists()


def test_the_monitors_rates_stand_ahead_of_the_accuracy(tmp_path, capsys):
    outcome = diagnosis()
    outcome.metrics |= {"quiet": 0.75, "found": 0.5, "named": 0.25, "left_out": ["a.csv: idle to 30 s"]}
    write_run_page(tmp_path, facts(), outcome, config(), False)
    print_result(facts(), outcome, tmp_path)
    for text in (PageReader(tmp_path / "report.html").text, capsys.readouterr().out):
        assert text.index("75.0%") < text.index("50.0%") < text.index("25.0%") < text.index("90.00%")
        assert "a.csv: idle to 30 s" in text


def test_real_data_is_not_called_simulated(tmp_path):
    write_run_page(tmp_path, facts(data="rig", simulated=False), diagnosis(), config(), False)
    assert "simulated" not in PageReader(tmp_path / "report.html").text.lower()


def test_odd_names_stay_text_in_page_pictures_and_terminal(tmp_path, drawn_text, capsys):
    outcome = diagnosis(ODD_NAMES)
    pictures = write_run_page(tmp_path, facts(), outcome, config(), True)
    page = PageReader(tmp_path / "report.html")
    assert page.is_self_contained and page.tags.count("img") == 3
    assert pictures == {
        name: tmp_path / "pictures" / f"{name}.png" for name in ("signals", "tsne", "confusion")
    }
    for name in ODD_NAMES:
        assert [name, "99.90", "96.56", "98.20"] in page.rows
    for words in drawn_text.values():
        assert "simulated delta printer" in words and "$x_{$" in words and "_轴承" in words
    print_result(facts(), outcome, tmp_path)
    printed = capsys.readouterr().out
    assert "[bold]x[/red]" in printed and "\x1b[2J" not in printed and "Accuracy: 90.00%" in printed


def test_a_detection_page_has_the_rates_really_obtained(tmp_path, drawn_text):
    outcome = detection()
    outcome.losses = {"encoder": [{"step": 0, "error": 2.0}, {"step": 1, "error": 1.0}]}
    outcome.exhibits = [
        Exhibit("Pseudo-anomalies", "On one clip.", "spectrograms", {"warp": torch.rand(8, 9)}),
        Exhibit("Generated", "Beside real ones.", "signals", {"real": torch.rand(2, 9)}),
    ]
    pictures = write_run_page(
        tmp_path, facts(task="detection", data="simulated fans"), outcome, config(), True
    )
    page = PageReader(tmp_path / "report.html")
    assert ["pump", "80.00", "60.00", "55.00", "70.00", "12.50", "75.00"] in page.rows
    assert ["pump", "target", "–", "–", "40.00", "–"] in page.rows
    assert "set for 5.0%" in page.text and "On one clip." in page.text
    assert set(pictures) == {"roc", "scores", "losses", "exhibit_1", "exhibit_2"}
    assert page.tags.count("img") == 5
    assert all("simulated fans" in words for words in drawn_text.values())


def test_a_healthy_only_run_says_why_it_has_no_accuracy(tmp_path, capsys):
    outcome = Outcome(
        {"scenario": "combined", "conditions": ["H"], "health_windows": 9, "health_seconds": 2, "window": 64},
        [],
        1,
    )
    write_run_page(tmp_path, facts(), outcome, config(), True)
    print_result(facts(), outcome, tmp_path)
    for text in (PageReader(tmp_path / "report.html").text, capsys.readouterr().out):
        assert "no faults to tell apart" in text and "Accuracy" not in text


def test_unlabelled_clips_get_scores_and_no_metrics(tmp_path):
    rows = [Prediction("a.wav", "", "normal", 0.7, "fan")]
    outcome = Outcome({"unscored": {"fan": "its clips have no label"}}, rows, 16000)
    assert set(write_run_page(tmp_path, facts(task="detection"), outcome, config(), True)) == {"scores"}
    page = PageReader(tmp_path / "report.html")
    assert "No metrics for fan: its clips have no label" in page.text and "Official score" not in page.text


def test_collapsed_features_do_not_cost_the_run_its_page(tmp_path):
    outcome = diagnosis()
    outcome.signals, outcome.windows.embeddings[:] = {}, 1
    assert set(write_run_page(tmp_path, facts(), outcome, config(), True)) == {"confusion"}


def test_scores_without_decisions_print_no_rates(capsys):
    machines = {"fan": {"official_score": 0.6, "auc_source": 0.7, "pauc": 0.525}}
    print_metrics({"official_score": 0.6, "official_scores": {"evaluation": 0.6}, "machines": machines})
    printed = capsys.readouterr().out
    assert "52.50" in printed and "evaluation machines" in printed and "Recall" not in printed
