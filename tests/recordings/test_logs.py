"""Instruments' exports, serial captures and JSON: each gives the clean samples, or names what is wrong."""

import bz2
import gzip
import json
import lzma
import math
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from faultshot.errors import InputError
from faultshot.recordings.logs.log import open_log
from faultshot.recordings.reader import open_unrated, read_recording
from faultshot.recordings.recording import ReadOptions
from tests.recordings.logs import CLEAN, SIGNAL, START, clocked, joined, lengths, log, make_signal, save

NONE = math.nan
PLAIN, XYZ, H = ("ch1", "ch2", "ch3"), ("x", "y", "z"), ("hx", "hy", "hz")
ROWS = log("", "{x},{y},{z}")
BOOT = "ets Jun  8 2016 00:22:57\n\nrst:0x1 (POWERON_RESET),boot:0x13\nclk_drv:0x00,q_drv:0x00,d_drv:0x00\n"
FRAME = pd.DataFrame({"time": np.arange(400) / 100, **dict(zip(H, SIGNAL, strict=True))})
RECORDS = FRAME.to_dict("records")


def lvm(columns, body, titles="X_Value\thx\thy\thz\tComment", interval="0,010000", time="09:04:58,01"):
    first = f"LabVIEW Measurement\t\nWriter_Version\t2\nX_Columns\t{columns}\n***End_of_Header***\t\n\t\n"
    return first + lvm_segment(titles, interval, time) + body


def lvm_segment(titles, interval, time):
    def row(key, value):
        return "\t".join([key, *("" if title == "X_Value" else value for title in titles.split("\t")[1:-1])])

    stated = {"Samples": "400", "Date": "2026/03/02", "Time": time, "Y_Unit_Label": "uT", "Delta_X": interval}
    return "\n".join(
        ["Channels\t3\t", *(row(*pair) for pair in stated.items()), "***End_of_Header***", titles, ""]
    )


def tektronix(i, _, x, y, z):
    settings = ["Record Length,4.0e+02", "Sample Interval,1.0e-02", "Source,CH1", "Vertical Units,V"]
    return f"{settings[i] if i < 4 else ','},,{i / 100 - 2:.6f},{x},{y},{z},"


LVM_ROWS = log("", "\t{x}\t{y}\t{z}").replace(".", ",")
READ = {
    # What a header states
    "rate in a title": ("Sample rate: 100 Hz\n" + ROWS, 100, PLAIN),
    "rate in kHz": (
        "Sampling frequency (kHz);25,6\n" + ROWS.replace(",", ";").replace(".", ","),
        25_600,
        PLAIN,
    ),
    "rate with thousands": ("# Fs = 25,600 Hz, range 16 g\n" + ROWS, 25_600, PLAIN),
    "rate for each channel": ("Channel,x,y,z\nSample Rate,100,100,100\nx,y,z\n" + ROWS, 100, XYZ),
    "interval": ("Sample Interval,4.0e-06\nx,y,z\n" + ROWS, 250_000, XYZ),
    "interval in ms": ("# sampling period: 2 ms\n" + ROWS, 500, PLAIN),
    "other rates": ("# baud rate: 9600\n# FS: 16 g\n# frequency: 50 Hz\n" + ROWS, NONE, PLAIN),
    "two rates": ("# acc sample rate: 100\n# gyro sample rate: 400\n" + ROWS, NONE, PLAIN),
    "rate settles a clock's unit": ("ODR=1600Hz\n" + clocked(lambda i, _: i * 0.625), 1600, H),
    "rigol": (
        log("X,CH1,CH2,CH3,Start,Increment,\nSequence,Volt,Volt,Volt,-2,1e-02", "{i},{x},{y},{z},"),
        100,
        ("CH1", "CH2", "CH3"),
    ),
    "keysight": (log("x-axis,1,2,3\nsecond,Volt,Volt,Volt", "{t},{x},{y},{z}"), 100, PLAIN),
    "picoscope": (
        log("Time,x,y,z\n(ms),(V),(V),(V)\n", lambda i, _, x, y, z: f"{i / 10},{x},{y},{z}"),
        10_000,
        XYZ,
    ),
    "tektronix": (log("", tektronix), 100, PLAIN),
    "duet": (log("Sample,x,y,z", "{i},{x},{y},{z}") + "Rate 100, overflows 0\n", 100, XYZ),
    "semicolon comments": (
        log(";Title, X16\n;SampleRate, 100,Hz\n;Time, x, y, z", "{t}, {x}, {y}, {z}"),
        100,
        XYZ,
    ),
    "settings as wide as the rows": (
        log("Gain\t1\t1\t1\nOffset\t0\t0\t0\ntime\tx\ty\tz", "{t}\t{x}\t{y}\t{z}"),
        100,
        XYZ,
    ),
    "campbell": (
        log('"TOA5","Stn","CR1000","12"\nTIMESTAMP,x,y,z\nTS,g,g,g\n,Smp,Smp,Smp', "{at},{x},{y},{z}"),
        100,
        XYZ,
    ),
    "a title before the names": (log(";Headers, time,x,y,z", "{t},{x},{y},{z}"), 100, XYZ),
    "a device's address": (log("t\tdevice\tx\ty\tz", "{t}\tWT(d4:5f:12:aa:01:02)\t{x}\t{y}\t{z}"), 100, XYZ),
    "a constant setting": (log("t,note,x,y,z", "{t},gain=2,{x},{y},{z}"), 100, XYZ),
    "rows closed by semicolons": (log("", "{x},{y},{z};"), NONE, PLAIN),
    "savetxt": (log("# time, x, y, z", "{t:e} {x:e} {y:e} {z:e}"), 100, XYZ),
    # LabVIEW
    "lvm": (lvm("No", LVM_ROWS), 100, H),
    "lvm with a column never written": (lvm("No", LVM_ROWS, "X_Value\thx\thy\thz\tspare\tComment"), 100, H),
    "lvm with comments": (lvm("One", log("", "{t}\t{x}\t{y}\t{z}\tgear 2")), 100, H),
    "lvm with a clock each": (
        lvm(
            "Multi", log("", "{t}\t{x}\t{t}\t{y}\t{t}\t{z}"), "X_Value\thx\tX_Value\thy\tX_Value\thz\tComment"
        ),
        100,
        H,
    ),
    "lvm without timing": (lvm("One", log("", "{i}\t{x}\t{y}\t{z}"), interval="1.000000"), NONE, H),
    # Columns that are no channels
    "split clock": (log("", "{at.hour},{at.minute},{at.second},{at.microsecond},{x},{y},{z}"), 100, PLAIN),
    "split clock within a second": (
        log("", lambda i, _, x, y, z: f"9;39;39;{65664 + 40 * i:.4e};{x};{y};{z}"),
        25_000,
        PLAIN,
    ),
    "split clock with a date": (log("", "{at:%Y %m %d %H %M %S.%f} {x} {y} {z}"), 100, PLAIN),
    "named split clock": (
        log("Hour,Minute,Second,Micro-second,x,y,z", "{at:%H,%M,%S},{at.microsecond},{x},{y},{z}"),
        100,
        XYZ,
    ),
    "stamp and milliseconds": (
        log("Time,ms,x,y,z", lambda i, at, x, y, z: f"{at:%X},{i % 100 * 10},{x},{y},{z}"),
        100,
        XYZ,
    ),
    "ros": (
        log(
            "stamp.secs,stamp.nsecs,x,y,z",
            lambda i, _, x, y, z: f"{1772442298 + i // 100},{i % 100 * 10**7},{x},{y},{z}",
        ),
        100,
        XYZ,
    ),
    "split clock in whole seconds": (log("h,m,second,x,y,z", "{at:%H,%M,%S},{x},{y},{z}"), 100, XYZ),
    "stamp and uptime": (
        log(
            "Time,uptime_ms,x,y,z", lambda i, _, x, y, z: f"09:04:{10 + (i + 100) // 250},{4 * i},{x},{y},{z}"
        ),
        250,
        XYZ,
    ),
    "date apart": (log("", "{at:%d.%m.%Y};{at:%H:%M:%S.%f};{x};{y};{z}"), 100, PLAIN),
    "clock last": (log("", "{x},{y},{z},{t}"), 100, PLAIN),
    "jittery nameless millis": (
        log("", lambda i, _, x, y, z: f"{10 * i + i * i % 7 + i // 40},{x},{y},{z}"),
        NONE,
        PLAIN,
    ),
    "named label": (
        log("t,x,y,z,faultType", lambda i, _, x, y, z: f"{i / 100},{x},{y},{z},{i // 300}"),
        100,
        XYZ,
    ),
    "nameless label": (log("", "{x},{y},{z},2"), NONE, PLAIN),
    "pandas numbering": (pd.DataFrame(SIGNAL.T).to_csv(), NONE, PLAIN),
    "pandas numbering from 1": (pd.DataFrame(SIGNAL.T, FRAME.time, [1, 2, 3]).to_csv(), 100, PLAIN),
    "pandas appending": (
        "".join(pd.DataFrame(part).to_csv(index=False) for part in np.split(SIGNAL.T, 4)),
        NONE,
        PLAIN,
    ),
    "pandas index that restarts": (pd.DataFrame(SIGNAL.T, np.arange(400) % 16, XYZ).to_csv(), NONE, XYZ),
    "one name thrice": ("g,g,g\n" + ROWS, NONE, ("g", "g_2", "g_3")),
    "summary beside the first row": (
        log("", "{t};{x};{y};{z}").replace("\n", ";20.9;-5;-38\n", 1),
        100,
        PLAIN,
    ),
    "units in cells": (log("t,x,y,z", "{t},{x} uT,{y}uT,{z} m/s^2"), 100, XYZ),
    # Serial captures
    "boot text": (BOOT + "Sensor found\n" + ROWS, NONE, PLAIN),
    "a greeting of three words": (
        "Testing device connections\nMPU6050 connection successful\n" + ROWS.replace(",", " "),
        NONE,
        PLAIN,
    ),
    "noise before the baud rate is set": (
        bytes(range(256)) * 2 + b"\r\nx,y,z\r\n" + ROWS.encode(),
        NONE,
        XYZ,
    ),
    "arduino stamps": (
        log("09:04:57.100 -> Starting...\n09:04:57.900 -> x\ty\tz", "{at:%X.%f} -> {x}\t{y}\t{z}"),
        100,
        XYZ,
    ),
    "arduino stamps on a greeting": (
        log("09:04:57.100 -> Hello, world\n09:04:57.900 -> IMU up", "{at:%X.%f} -> {x},{y},{z}"),
        100,
        PLAIN,
    ),
    "a greeting with a comma": ("Sensor found, starting\n" + ROWS, NONE, PLAIN),
    "tera term stamps": (log("", "[{at:%Y-%m-%d %X.%f}] {x}, {y}, {z}"), 100, PLAIN),
    "tuples": (log("", "({x}, {y}, {z})"), NONE, PLAIN),
    "lists": (log("", "[{x}, {y}, {z}]"), NONE, PLAIN),
    "python bytes": (log("", "b'{x},{y},{z}\\r\\n'"), NONE, PLAIN),
    "plotter": (BOOT + log("", "x:{x} y:{y} z:{z}"), NONE, XYZ),
    "labels with commas": (log("", "x:{x},y:{y},z:{z}"), NONE, XYZ),
    "labels with decimal commas": (log("", "x={x:.2f}; y={y:.2f}; z={z:.2f}").replace(".", ","), NONE, XYZ),
    "labels with stamps": (
        log("", "{at:%X.%f} -> AcX = {x} | AcY = {y} | AcZ = {z}"),
        100,
        ("AcX", "AcY", "AcZ"),
    ),
    "labels with a clock": (
        log("", lambda i, _, x, y, z: f"time: {10 * i} ms, x: {x}, y: {y}, z: {z}"),
        100,
        XYZ,
    ),
    "numbered labels": (
        log("", "Sensor 1: {x}  Sensor 2: {y}  Sensor 3: {z}"),
        NONE,
        ("Sensor 1", "Sensor 2", "Sensor 3"),
    ),
    "one label for three": (log("", "accel x,y,z: {x}, {y}, {z}"), NONE, ("accel x", "accel y", "accel z")),
    "a line for each value": (log("", ">x:{x}\n>y:{y}\n>z:{z}"), NONE, XYZ),
    "adafruit": (
        log("Adafruit MPU6050 test!", "Acceleration X: {x}, Y: {y}, Z: {z} m/s^2\nTemperature: 26.4 degC\n"),
        NONE,
        ("Acceleration X", "Acceleration Y", "Acceleration Z"),
    ),
    "esp-idf": (
        log("", lambda i, _, x, y, z: f"\x1b[0;32mI ({300 + 10 * i}) imu: x={x} y={y} z={z}\x1b[0m"),
        100,
        XYZ,
    ),
    "python logging": (log("", "{at:%Y-%m-%d %X,%f} - INFO - {x},{y},{z}"), 100, PLAIN),
    "a labelled tuple": (log("", "Acc: ({x}, {y}, {z}) m/s^2"), NONE, ("Acc 1", "Acc 2", "Acc 3")),
    "a status that changes": (
        log("", lambda i, _, x, y, z: f"x={x} y={y} z={z} {'ok' if i < 350 else 'hot'}"),
        NONE,
        XYZ,
    ),
    "python dicts": (log("", "{{'x': {x}, 'y': {y}, 'z': {z}}}"), NONE, XYZ),
    # JSON
    "json lines": ("".join(json.dumps(record) + "\n" for record in RECORDS), 100, H),
    "nested json lines": (
        log("connected", 'plant/fan {{"ts": "{at:%Y-%m-%dT%X.%f}Z", "acc": [{x}, {y}, {z}]}}'),
        100,
        ("acc_1", "acc_2", "acc_3"),
    ),
    "json records": (json.dumps({"device": "a", "data": RECORDS}, indent=1), 100, H),
    "json columns": (FRAME.to_json(), 100, H),
    "json split": (FRAME.to_json(orient="split"), 100, H),
    "json arrays": (
        json.dumps({"sample_rate": 100, **dict(zip(XYZ, SIGNAL.tolist(), strict=True))}),
        100,
        XYZ,
    ),
    "json rows": (json.dumps(SIGNAL.T.tolist()), NONE, PLAIN),
    "edge impulse": (
        json.dumps(
            {
                "payload": {
                    "interval_ms": 0.625,
                    "sensors": [{"name": n, "units": "g"} for n in XYZ],
                    "values": SIGNAL.T.tolist(),
                }
            }
        ),
        1600,
        XYZ,
    ),
    # Wrappings
    "utf-16": (CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"), 100, H),
    **{library.__name__: (library.compress(CLEAN.encode()), 100, H) for library in (gzip, bz2, lzma)},
}


@pytest.mark.parametrize("kind", READ)
def test_the_samples_are_read_and_nothing_else(tmp_path, kind):
    content, rate, channels = READ[kind]
    recording = open_unrated(save(tmp_path, content, "capture"), ReadOptions()).read()
    assert (recording.channels, lengths(recording)) == (channels, [400])
    np.testing.assert_allclose(joined(recording), SIGNAL, rtol=1e-6)
    np.testing.assert_equal(recording.sample_rate, rate)


@pytest.mark.parametrize(
    "kind", ["lvm", "arduino stamps", "a line for each value", "nested json lines", "utf-16"]
)
def test_a_stream_gives_the_same_however_it_is_cut(kind):
    data = content if isinstance(content := READ[kind][0], bytes) else content.encode()
    chunks = [data[:5001], *(data[at : at + 333] for at in range(5001, len(data), 333))]
    recording = open_log("pipe", chunks, ReadOptions(rate=100), []).read()
    assert lengths(recording) == [400]
    np.testing.assert_allclose(joined(recording), SIGNAL, rtol=1e-6)


@pytest.mark.parametrize(
    "row", ["x:{x} y:{y} z:{z}", '{{"x": {x}, "y": {y}, "z": {z}}}', "x:{x}\ny:{y}\nz:{z}"]
)
def test_a_garbled_sample_is_a_gap(tmp_path, row):
    parts = [log("", row, SIGNAL[:, part]) for part in (slice(100), slice(100, 101), slice(101, None))]
    parts[1] = parts[1].replace("y", "?")
    recording = read_recording(save(tmp_path, "".join(parts)), ReadOptions(rate=100))
    assert lengths(recording) == [100, 299]


@pytest.mark.parametrize(("time", "expected"), [("09:05:02,01", [800]), ("09:06:00", [400, 400])])
def test_lvm_segments_are_joined_only_where_they_follow_on(tmp_path, time, expected):
    second = "\n" + lvm_segment("X_Value\thx\thy\thz\tComment", "0,010000", time) + LVM_ROWS
    recording = read_recording(save(tmp_path, lvm("No", LVM_ROWS + second)))
    assert (lengths(recording), recording.units, recording.started) == (expected, ("uT",) * 3, START)


def test_a_clock_with_no_unit_is_asked_about_or_noted(tmp_path):
    with pytest.raises(InputError, match=r"1\.6 Hz in seconds, or 1600 Hz.*--rate"):
        read_recording(save(tmp_path, clocked(lambda i, _: i * 0.625)))
    path = save(tmp_path, clocked(lambda i, _: i / 20))
    assert "seconds are assumed" in read_recording(path).notes[0]
    assert read_recording(path, ReadOptions(rate=20)).notes == ()
    assert read_recording(save(tmp_path, clocked(lambda i, _: i * 0.625, "time (s)"))).sample_rate == 1.6


def test_a_clock_that_contradicts_the_header_wins_with_a_note(tmp_path):
    recording = read_recording(save(tmp_path, "Sample rate: 400 Hz\n" + clocked(lambda i, _: 10 * i, "ms")))
    assert recording.sample_rate == 100
    assert "states 400 Hz" in recording.notes[0]


def test_a_label_is_left_out_with_a_note_unless_it_is_asked_for(tmp_path):
    path = save(tmp_path, READ["named label"][0])
    assert "faultType" in read_recording(path).notes[0]
    for options in (ReadOptions(channels=("x", "faultType")), ReadOptions(expected=("x", "faultType"))):
        assert read_recording(path, options).channels == ("x", "faultType")
    assert read_recording(save(tmp_path, log("t,fault_current,a,b", "{t},{x},{y},0"))).channels == (
        "fault_current",
        "a",
        "b",
    )


def test_a_channel_named_like_minutes_is_no_part_of_the_clock(tmp_path):
    assert read_recording(save(tmp_path, log("time_s,gap_mm,x", "{t},7,{x}"))).channels == ("gap_mm", "x")


def test_lost_samples_and_repeated_values_are_noted(tmp_path):
    duet = READ["duet"][0].replace("overflows 0", "overflows 4")
    assert "4 overflows" in read_recording(save(tmp_path, duet)).notes[0]
    thrice = clocked(lambda i, _: i / 300, signal=SIGNAL.repeat(3, axis=1))
    assert "about 100 Hz" in read_recording(save(tmp_path, thrice)).notes[0]


def test_buffers_on_each_line_are_refused_until_their_axes_are_named(tmp_path):
    path = save(tmp_path, "".join(" ".join(map(str, row)) + "\n" for row in SIGNAL.T.reshape(25, 48)))
    with pytest.raises(InputError, match=r"whole buffer.*--channels"):
        read_recording(path, ReadOptions(rate=100))
    for options in (ReadOptions(XYZ, rate=100), ReadOptions(rate=100, expected=XYZ)):
        recording = read_recording(path, options)
        assert lengths(recording) == [16] * 25
        np.testing.assert_allclose(joined(recording), SIGNAL, rtol=1e-6)
    many = make_signal().repeat(12, axis=0) * np.arange(1, 37)[:, None]
    path = save(tmp_path, pd.DataFrame(many.T).to_csv(index=False, header=False))
    assert len(read_recording(path, ReadOptions(rate=100)).channels) == 36


@pytest.mark.parametrize(
    ("text", "started"),
    [
        (clocked(lambda _, at: at.isoformat() + "+01:00"), START - timedelta(hours=1)),
        (clocked(lambda i, _: 1772442298_000 + 10 * i), START),
        (READ["date apart"][0], START),
        (READ["split clock with a date"][0], START),
        ("StartTime: 2026-03-02 09:04:58.000\n" + CLEAN, START),
        (clocked(lambda _, at: f"{at:%X.%f}"), None),
        (CLEAN, None),
    ],
    ids=range(7),
)
def test_the_start_is_known_where_the_log_has_a_date(tmp_path, text, started):
    assert read_recording(save(tmp_path, text)).started == started


REFUSED = {
    "spectrum, not a recording.*raw_data": log("freq,psd_x,psd_y", "{t},{x},{y}"),
    "spectrum": log("Frequency (Hz)\tMagnitude", "{i}\t{x}"),
    "not understood": log("", "$ACC,{x},{y},{z}*{i:X}"),
    "most of its lines": log("", "{x},{y}\nsensor says\nnothing"),
    "JSON that is damaged": FRAME.to_json()[:-50],
    "JSON with no list": '{"name": "run 1", "gains": [1, 2, 3]}',
    "whole buffer": (json.dumps({"x": SIGNAL[0].tolist()}) + "\n") * 5,
    "whole channel": pd.DataFrame(SIGNAL).to_csv(header=False, index=False),
    "buffer of 120": pd.DataFrame(SIGNAL.T.reshape(10, 120))
    .add_prefix("x")
    .assign(label=1)
    .to_csv(index=False),
    "XML": '<?xml version="1.0"?>\n' + ROWS,
    "ASAM MDF": b"MDF     4.10    " + bytes(100),
    "pickle": b"\x80\x04\x95" + bytes(100),
    "cut off": gzip.compress(CLEAN.encode())[:-100],
    "WAV, compressed": gzip.compress(b"RIFF\0\0\0\0WAVE"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_not_understood_is_refused_by_its_name(tmp_path, cause):
    with pytest.raises(InputError, match=f"log.csv.*{cause}"):
        read_recording(save(tmp_path, REFUSED[cause]), ReadOptions(rate=100))
