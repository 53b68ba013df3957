from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faultshot.errors import InputError
from faultshot.recordings.logs.log import open_log
from faultshot.recordings.reader import open_source, read_recording
from faultshot.recordings.recording import ReadOptions
from tests.recordings.logs import (
    CLEAN,
    LAYOUTS,
    SIGNAL,
    TWO_SENSORS,
    clocked,
    joined,
    lengths,
    log,
    make_signal,
    save,
    unpadded,
)

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
JITTER = np.random.default_rng(0).exponential(0.004, 400)


def read(text, **options):
    return open_log("log", [text.encode()], ReadOptions(**options), []).read()


def assert_whole(recording, signal=SIGNAL, rate=100):
    assert recording.sample_rate == pytest.approx(rate, rel=2e-3)
    assert lengths(recording) == [signal.shape[1]]
    np.testing.assert_allclose(recording.segments[0], signal, rtol=1e-6)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_samples(tmp_path, layout):
    recording = read_recording(save(tmp_path, LAYOUTS[layout]))
    assert_whole(recording)
    assert recording.sample_rate == 100
    assert (recording.channels[0] == "ch1") == (layout in ("no header", "numbered header"))


CLOCKS = {
    "epoch seconds": ("timestamp", lambda i, _: f"{1772442298 + i / 100:.3f}"),
    "epoch milliseconds": ("timestamp", lambda i, _: 1772442298_000 + 10 * i),
    "epoch microseconds": ("ts", lambda i, _: 1772442298_000000 + 10**4 * i),
    "epoch nanoseconds": ("time", lambda i, _: 1772442298_000000000 + 10**7 * i),
    "millis": ("millis", lambda i, _: 5000 + 10 * i),
    "unit in brackets": ("t [µs]", lambda i, _: 10**4 * i),
    "unit in the name": ("elapsedTimeMs", lambda i, _: 10 * i),
    "thousands marks": ("time_ms", lambda i, _: f"{10 * i:,}"),
    "spreadsheet days": ("time", lambda i, _: repr(46083.4 + i / 8640000)),
    "iso": ("when", lambda _, at: at.isoformat() + "Z"),
    "time zone": ("time", lambda i, at: f"{(at + timedelta(hours=i // 200)).isoformat()}+0{1 + i // 200}:00"),
    "day first": ("time", lambda _, at: f"{at:%d.%m.%Y %H:%M:%S,%f}"),
    "noon": ("time", lambda _, at: f"{at + timedelta(hours=2, minutes=55):%m/%d/%Y %I:%M:%S.%f %p}"),
    "midnight": ("time", lambda _, at: f"{at + timedelta(hours=14, minutes=55):%H:%M:%S.%f}"),
    "midnight with a date": ("time", lambda _, at: unpadded(at + timedelta(hours=14, minutes=55))),
    "colon before millis": ("time", lambda _, at: f"{at:%H:%M:%S}:{at.microsecond // 1000}"),
    "minutes and tenths": ("time", lambda _, at: f"{at + timedelta(minutes=55):%M:%S.%f}"[:7]),
    "whole seconds": ("time", lambda _, at: f"{at:%Y-%m-%d %H:%M:%S}"),
    "jitter": ("time", lambda i, _: f"{i / 100 + JITTER[i]:.4f}"),
    "stamped on arrival": ("time", lambda i, _: f"{i // 8 * 0.08 + i % 8 * JITTER[i] / 100:.6f}"),
    "a stall that catches up": ("time", lambda i, _: f"{(230 if 200 < i < 230 else i) / 100}"),
}


@pytest.mark.parametrize("clock", CLOCKS)
def test_every_clock_gives_the_rate_and_no_gap(clock):
    heading, stamp = CLOCKS[clock]
    recording = read(clocked(stamp, heading))
    assert recording.channels == ("hx", "hy", "hz")
    assert recording.sample_rate == pytest.approx(100, rel=0.01)
    assert lengths(recording) == [400]


@pytest.mark.parametrize("rate", [400, 900, 997, 3200, 11025])
def test_a_clock_rounded_to_milliseconds_gives_any_rate(rate):
    signal = make_signal(3000)
    assert_whole(read(clocked(lambda i, _: f"{i / rate:.3f}", signal=signal)), signal, rate)


@pytest.mark.parametrize(
    "text", [log("", "{x} {y} {z}"), clocked(lambda i, _: 10 * i), log("n,a,b,c", "{i},{x},{y},{z}")]
)
def test_a_rate_is_asked_for_rather_than_guessed(tmp_path, text):
    with pytest.raises(InputError, match=r"--rate.*data\.rate="):
        read_recording(save(tmp_path, text))
    assert_whole(read_recording(save(tmp_path, text), ReadOptions(rate=100)))


def test_a_given_rate_wins_over_the_clock_with_a_note():
    recording = read(CLEAN, rate=200)
    assert recording.sample_rate == 200
    assert "100 Hz" in recording.notes[0]


def test_a_gap_is_named_and_timed(tmp_path):
    source = open_source(save(tmp_path, clocked(lambda i, _: (i + 300 * (i >= 250)) / 100)))
    blocks = [(block.samples.shape[1], round(block.start, 6), block.after_gap) for block in source.blocks()]
    assert blocks == [(250, 0, False), (150, 5.5, True)]
    assert (source.sample_rate, source.notes) == (100, ["gap: 3 s are missing at row 251"])


def test_a_clock_that_starts_again_is_a_gap():
    recording = read(clocked(lambda i, _: i % 250 / 100))
    assert (recording.sample_rate, lengths(recording)) == (100, [250, 150])
    assert recording.notes == ("gap: the clock goes back at row 251",)


@pytest.mark.parametrize("cell", ["", "null", "#DIV/0!", "1.2.3"])
@pytest.mark.parametrize("row", ["{t},{x},{y},{z}", "{x},{y},{z}"])
def test_a_missing_value_is_a_hole_and_is_never_made_up(cell, row):
    lines = log("", row).splitlines()
    lines[100] = lines[100].rsplit(",", 1)[0] + "," + cell
    recording = read("\n".join(lines) + "\n", rate=100)
    assert lengths(recording) == [100, 299]
    np.testing.assert_allclose(joined(recording), np.delete(SIGNAL, 100, axis=1), rtol=1e-6)
    assert "row 101" in recording.notes[-1]


def test_a_written_nan_stays_in_the_signal_for_the_sensor_checks():
    signal = SIGNAL.copy()
    signal[1, 7] = np.nan
    samples = joined(read(log("t,a,b,c", "{t},{x},{y},{z}", signal)))
    np.testing.assert_array_equal(np.isfinite(samples), np.isfinite(signal))


def test_a_slower_channel_is_read_at_its_own_rate():
    text = log("time,ax,hx", lambda i, _, x, y, z: f"{i / 100},{x},{y if i % 4 == 0 else ''}")
    assert_whole(read(text), SIGNAL[1:2, ::4], 25)


@pytest.mark.parametrize("tail", ["4", "4.00,21.", "4.00,21.00,2.15,", "4.00,21.00,2.15,-3"])
def test_a_cut_off_last_row_is_dropped(tail):
    recording = read(CLEAN + tail)
    assert_whole(recording)
    assert "cut off" in recording.notes[0]


@pytest.mark.parametrize(("header", "row"), [("time,a,b", "{t},{x},{y}"), ("", "{x},{y}")])
def test_a_smoothly_rising_signal_is_no_clock(header, row):
    signal = np.sin(np.arange(400) / 200) * [[1], [2], [3]]
    assert_whole(read(log(header, row, signal), rate=100), signal[:2])


def test_one_column_with_decimal_commas_is_one_channel():
    assert_whole(read(log("force", "{x}").replace(".", ","), rate=100), SIGNAL[:1])


def test_a_column_of_unreadable_numbers_is_named():
    recording = read(log("time,a,b", "{t},{x},{y} furlongs"))
    assert recording.channels == ("a",)
    assert recording.notes[0].startswith("b is passed over")


def test_one_of_several_sensors_is_chosen_by_name():
    with pytest.raises(InputError, match=r"left, right.*--sensor.*data\.sensor="):
        read(TWO_SENSORS)
    with pytest.raises(InputError, match="no sensor top, only: left, right"):
        read(TWO_SENSORS, sensor="top")
    assert_whole(read(TWO_SENSORS, sensor="LEFT"))
    assert_whole(read(TWO_SENSORS, sensor="right"), SIGNAL[[2, 0, 1]])
    assert_whole(read(LAYOUTS["witmotion app"], sensor="left"))
    assert_whole(read(log("t,id,v", "{t},7,{x}\n{t},8,{y}"), sensor="8"), SIGNAL[1:2])
    assert_whole(read(log("t,side,v", "{t},L,{x}\n{t},R,{y}"), sensor="L"), SIGNAL[:1])


def test_channels_are_chosen_without_case_or_units():
    recording = read(TWO_SENSORS, sensor="left", channels=("HZ(uT)", "hx"))
    assert_whole(recording, SIGNAL[[2, 0]])
    assert recording.units == ("µt", "µt")
    assert read(LAYOUTS["units row"]).units == ("uT",) * 3
    assert read(log("Id,T,n", "{x},{y},{z}")).channels == ("Id", "T", "n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("#time,accel_x,accel_y\n", "no rows of numbers"),
        (log("time", "{t}"), "no column of measured values"),
        (CLEAN.encode("utf-32-le"), "binary"),
        (clocked(lambda i, _: 10 - i / 100), "backwards"),
        (clocked(lambda i, _: (i + max(i - 1000, 0)) / 100, signal=make_signal(2000)), "one sample rate"),
        (CLEAN + CLEAN.replace("hx,hy", "hy,hx"), "changes its columns"),
        (CLEAN.replace(".", ","), "4 names in its header but 8 cells"),
        ("a\tb\n" + "1,234\t5,678\n" * 9, "1,234 may have a decimal comma"),
        ("1," * 2**20, "over 1 MB"),
    ],
    ids=lambda value: "" if len(value) > 40 else str(value),
)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"log.csv.*{cause}"):
        read_recording(save(tmp_path, content))


def test_blocks_come_before_the_log_has_been_read():
    taken = []

    def endless():
        while True:
            taken.append(1)
            yield log("", "{x},{y},{z}").encode()

    blocks = open_log("log", endless(), ReadOptions(rate=100), []).blocks()
    assert [next(blocks).start for _ in range(3)] == [0, 4, 8]
    assert len(taken) == 3


@seeded
@given(
    separator=st.sampled_from([",", ";", "\t", " ", "|"]),
    comma=st.booleans(),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "Run 7 of the pump", "# logged on 2026-03-02, by hand", "12"]),
    trailing=st.booleans(),
    width=st.integers(1, 6),
    count=st.integers(8, 500),
    rate=st.sampled_from([100, 256, 3200, 12_000]),
    scale=st.sampled_from([1e-6, 1, 1e5]),
)
def test_what_is_written_is_read_back(separator, comma, end, title, trailing, width, count, rate, scale):
    signal = np.random.default_rng(count).normal(0, scale, (width, count))
    rows = [separator.join(map(repr, [i / rate, *values])) for i, values in enumerate(signal.T.tolist())]
    rows = [
        (row.replace(".", ",") if comma and separator != "," else row) + separator * trailing for row in rows
    ]
    names = tuple(f"v{at}" for at in range(width))
    recording = read(end.join([title, separator.join(["time", *names]), *rows, ""]))
    assert (recording.channels, recording.sample_rate, recording.notes) == (names, rate, ())
    assert_whole(recording, signal, rate)


@seeded
@given(
    gaps=st.dictionaries(st.integers(1, 11), st.integers(12, 5000), max_size=3),
    burst=st.sampled_from([1, 2, 4]),
    size=st.integers(200, 9000),
)
def test_gaps_are_found_wherever_the_chunks_end(gaps, burst, size):
    lost = np.cumsum([gaps.get(i / 100, 0) for i in range(1200)])
    signal = make_signal(1200)
    data = clocked(lambda i, _: (i // burst * burst + lost[i]) / 100, signal=signal).encode()
    chunks = [data[:8000], *(data[at : at + size] for at in range(8000, len(data), size))]
    recording = open_log("log", chunks, ReadOptions(), []).read()
    assert recording.sample_rate == 100
    assert lengths(recording) == np.diff([0, *sorted(100 * at for at in gaps), 1200]).tolist()
    np.testing.assert_allclose(joined(recording), signal, rtol=1e-6)


@pytest.mark.parametrize("negative", ["({})", "{}-"])
@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ",")])
def test_a_spreadsheets_negative_numbers_keep_their_sign(tmp_path, negative, separator, decimal):
    values = np.round(np.column_stack([np.arange(99) / 100, np.sin(np.arange(99)), -1.5 - np.arange(99)]), 2)
    rows = [
        [(negative if value < 0 else "{}").format(abs(value)).replace(".", decimal) for value in row]
        for row in values
    ]
    (tmp_path / "log.csv").write_text(
        "".join(separator.join(row) + "\n" for row in [["time", "a", "b"], *rows])
    )
    (samples,) = read_recording(tmp_path / "log.csv").segments
    np.testing.assert_allclose(samples, values[:, 1:].T, rtol=1e-6)
