import pandas as pd
import pytest

from tests import test_docs


def test_the_guide_ends_in_a_tuned_method_a_figure_and_a_table_with_significance(tmp_path):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    test_docs.test_a_guide_runs_as_written("docs/research.md", "Best by validation", tmp_path)
    paper = tmp_path / "paper"
    assert (paper / "pictures/diagnosis_by_shots.pdf").read_bytes().startswith(b"%PDF")
    table = (paper / "tables/diagnosis.tex").read_text()
    assert (
        "mine (custom) &" in table
        and "Holm" in table
        and "Simulated" in table
        and "like for like" not in table
    )
    assert len(pd.read_csv(paper / "tests.csv")) == 9
