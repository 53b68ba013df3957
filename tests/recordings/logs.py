"""One made-up signal, in the layouts that loggers and spreadsheets save."""

from datetime import datetime, timedelta

import numpy as np

START = datetime(2026, 3, 2, 9, 4, 58)


def make_signal(count=400, seed=0):
    time = np.arange(count) / 100
    waves = [20 + 9 * np.sin(np.pi * time), -5 + 7 * np.cos(np.pi * time), -38 + 3 * np.sin(2 * np.pi * time)]
    return (waves + np.random.default_rng(seed).normal(0, 0.4, (3, count))).round(2)


SIGNAL = make_signal()


def log(header, row, signal=SIGNAL, end="\n"):
    """`row` is a format of the row's number i, its seconds t, its moment `at`, and the values x, y and z."""
    lines = [header] if header else []
    for i, (x, y, z) in enumerate(signal.T):
        at = START + timedelta(milliseconds=10 * i)
        lines.append(
            row(i, at, x, y, z) if callable(row) else row.format(i=i, t=i / 100, at=at, x=x, y=y, z=z)
        )
    return end.join(lines) + end


def clocked(clock, heading="time", signal=SIGNAL):
    return log(f"{heading};hx;hy;hz", lambda i, at, x, y, z: f"{clock(i, at)};{x};{y};{z}", signal)


def unpadded(at):
    return f"{at.year}-{at.month}-{at.day} {at.hour}:{at.minute}:{at.second}.{at.microsecond // 1000:03}"


def in_bursts(i, at, x, y, z):
    stamp = unpadded(at - timedelta(milliseconds=10 * (i % 4)))
    return f"{stamp}\tWT901(left)\t{y / 9:.3f}\t{x}\t{y}\t{z}\tnull\t100"


def with_two_clocks(i, at, x, y, z):
    host = START + timedelta(milliseconds=i * 10 // 47 * 47)
    return f"0x50\t {host:%H:%M:%S.%f}\t {at:%Y-%m-%d %H:%M:%S.%f}\t{y / 9:.3f}\t26.40\t{x}\t{y}\t{z} "


CLEAN = log("time,hx,hy,hz", "{t:.2f},{x:.2f},{y:.2f},{z:.2f}")
TWO_SENSORS = log(
    "\ufeffTime,Device name,Magnetic field X(ʯt),Magnetic field Y(ʯt),Magnetic field Z(ʯt),Temperature(℃)",
    " {at:%H:%M:%S.%f},left,{x},{y},{z},27.05,\r\n {at:%H:%M:%S.%f},right,{z},{x},{y},27.05,",
    end="\r\n",
)
_GERMAN = CLEAN.replace(",", ";").replace(".", ",").replace("time", "Zeit (s)")

LAYOUTS = {
    "clean": CLEAN,
    "no final line end": CLEAN.rstrip(),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "comments": "# made by a logger\n# gain, 2\n#" + CLEAN.replace("\n2.00,", "\n# still, going\n2.00,"),
    "preamble": "Logger,LX-3\nSerial,1234\nChannels,3\n\n" + CLEAN,
    "units row": CLEAN.replace("hz\n", "hz\ns,uT,uT,uT\n"),
    "repeated header": CLEAN.replace("\n2.00,", "\ntime,hx,hy,hz\n2.00,"),
    "empty rows": CLEAN.replace("0\n", "0\n\n,,,\n"),
    "ragged ends": CLEAN.replace("0\n", "0,\n"),
    "quoted": log('"time","hx","hy","hz"', '"{t}","{x}","{y}","{z}"'),
    "spaced": log("time, hx, hy, hz", "{t},\t{x} , {y}, {z:+e}"),
    "aligned": log("  time (s)   hx (uT)   hy (uT)   hz (uT)", "{t:10.2f}{x:10.2f}{y:10.2f}{z:10.2f}"),
    "date and time apart": log("time hx hy hz", "{at:%Y-%m-%d %H:%M:%S.%f} {x} {y} {z}"),
    "pipes": CLEAN.replace(",", "|"),
    "true minus": CLEAN.replace("-", "−"),
    "spreadsheet": ("Drucker 3 – Prüflauf;;;\n;;;\n" + _GERMAN + ";;;\n;;;\n").encode("cp1252"),
    "quoted decimal commas": "".join('"' + line.replace(";", '","') + '"\n' for line in _GERMAN.splitlines()),
    "index and counter": log(",packet,Tiempo,hx,hy,hz", "{i},{i},{t},{x},{y},{z}"),
    "klipper": log(
        "#time,accel_x,accel_y,accel_z", lambda i, _, x, y, z: f"{531.25 + i / 100:f},{x},{y},{z}"
    ),
    "witmotion app": log(
        "time\tDeviceName\tAccX(g)\tHX(uT)\tHY(uT)\tHZ(uT)\tHeight(m)\tBattery(%)", in_bursts
    ),
    "witmotion classic": log(
        "StartTime: 2026-03-02 09:04:58.000\r\naddress\tTime(s)\tChipTime\tax(g)\tT(°)\thx\thy\thz",
        with_two_clocks,
        end="\r\n",
    ),
    "latin-1": log("Time\tMagnetic field X(µT)\tHY(µT)\tHZ(µT)", "{at:%H:%M:%S.%f}\t{x}\t{y}\t{z}").encode(
        "latin-1"
    ),
    "motion sensor's own state": log("t,ax,ay,az,Temperature,Battery", "{t},{x},{y},{z},26.4,100"),
    "no header": log("", "{t} {x} {y} {z}"),
    "numbered header": log(",0,1,2,3", "{i},{t},{x},{y},{z}"),
}


def save(folder, content, name="log.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def joined(recording):
    return np.concatenate(recording.segments, axis=1)


def lengths(recording):
    return [segment.shape[1] for segment in recording.segments]
