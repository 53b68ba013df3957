"""A long recording is judged on several threads, which must change nothing."""

import pytest
import torch

from faultshot.recordings.source import Block, Source
from tests.machines import RATE, default_monitor, hum, recording


@pytest.fixture(scope="module")
def monitor():
    return default_monitor([recording(hum("healthy"))])


@pytest.fixture(autouse=True)
def _two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def arriving(taken, fails=False):
    def blocks():
        for number, condition in enumerate(["healthy"] * 7 + ["rattle"] * 2 + ["healthy"]):
            taken.append(number)
            yield Block(hum(condition, 8, number), 8.0 * number)
        if fails:
            raise OSError("cut off")

    return Source("blocks", RATE, ("ch1",), ("",), blocks)


def test_reading_ahead_gives_the_verdicts_of_a_live_source(monitor):
    ahead, live = (list(monitor.assess(arriving([]), live=live).verdicts()) for live in (False, True))
    assert [(one.start, one.label) for one in ahead] == [(one.start, one.label) for one in live]
    assert [one.score for one in ahead] == pytest.approx([one.score for one in live], rel=1e-3)
    assert {one.status for one in ahead} == {"healthy", "alarm"}


def test_following_waits_for_no_later_block(monitor):
    taken = []
    next(monitor.follow(arriving(taken)))
    assert taken == [0]


def test_torch_keeps_its_threads_after_a_file_that_breaks_off(monitor):
    with pytest.raises(OSError, match="cut off"):
        monitor.predict(arriving([], fails=True))
    assert torch.get_num_threads() == 2
