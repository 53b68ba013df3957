"""A log's clock gives the same times however its dates are spelled, and survives a stray stamp."""

from datetime import datetime, timedelta

import pytest

from faultshot.recordings.reader import read_recording

START = datetime(2026, 3, 31, 8)
TIMES = [START + timedelta(days, row / 100) for days in (0, 2) for row in range(300)]


def read(tmp_path, times, spelling="%Y-%m-%d"):
    rows = (f"{time:{spelling} %H:%M:%S.%f};{number % 7 / 10}\n" for number, time in enumerate(times))
    (tmp_path / "log.csv").write_text("time;x\n" + "".join(rows))
    return read_recording(tmp_path / "log.csv")


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y", "%d-%b-%Y", "%B %d, %Y", "%d.%m.%Y"])
def test_a_first_date_that_is_clear_decides_for_the_later_ones(tmp_path, spelling):
    recording = read(tmp_path, TIMES, spelling)
    assert recording.started == START
    assert recording.segment_starts == pytest.approx((0, 2 * 86400))


def test_a_date_that_is_unclear_at_first_stays_unread(tmp_path):
    over_midnight = [datetime(2026, 3, 12, 23, 59, 58) + timedelta(0, row / 100) for row in range(400)]
    recording = read(tmp_path, over_midnight, "%d/%m/%Y")
    assert (recording.started, len(recording.segments)) == (None, 1)


@pytest.mark.parametrize("unset", [slice(150, 151), slice(0, 100)], ids=["a stray stamp", "a late setting"])
def test_a_clock_that_is_set_adds_no_time(tmp_path, unset):
    times = TIMES[:300]
    times[unset] = [time.replace(year=2000) for time in times[unset]]
    assert read(tmp_path, times).segment_starts[-1] < 3
