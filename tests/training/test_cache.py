import os

import pytest
import torch

from faultshot.training import cache
from faultshot.training.cache import Cache


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULTSHOT_CACHE", str(tmp_path))


def test_large_results_are_computed_once_and_mapped(monkeypatch):
    monkeypatch.setattr(cache, "_LARGEST_IN_MEMORY", 0)
    inputs = torch.rand(700, 2, 1000)
    Cache().rows("key", torch.sin, inputs, "")
    rows = Cache().rows("key", pytest.fail, inputs, "")
    index = torch.tensor([699, 0, 300])
    assert not isinstance(rows, torch.Tensor)
    assert torch.equal(rows[index], inputs[index].sin())


def test_the_cap_drops_the_oldest_entries_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULTSHOT_CACHE_GB", "2.5e-6")
    (tmp_path / "entries").mkdir()
    (tmp_path / "entries/mine.txt").write_bytes(bytes(9000))
    paths = []
    for age, key in enumerate("abc"):
        paths.append(Cache().entry(key, lambda path: path.write_bytes(bytes(1000))))
        os.utime(paths[-1], (age, age))  # A file system's clock may tick too slowly to tell them apart.
    assert [path.exists() for path in paths] == [False, True, True]
    assert (tmp_path / "entries/mine.txt").exists()


def test_a_write_that_fails_leaves_no_entry():
    def write_half(path):
        path.write_text("half")
        raise OSError

    with pytest.raises(OSError):
        Cache().entry("key", write_half)
    assert Cache().entry("key", lambda path: path.write_text("whole")).read_text() == "whole"
