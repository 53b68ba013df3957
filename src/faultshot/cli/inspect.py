"""`faultshot inspect`: what is read from a file."""

import json
import math
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from faultshot.cli.main import OK
from faultshot.cli.options import add_read_options, read_options
from faultshot.console import print_line, print_table
from faultshot.errors import InputError
from faultshot.recordings.reader import open_unrated
from faultshot.recordings.summary import Summary, summarise


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a recording")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--plot", metavar="PNG", type=Path, help="draw each channel and its spectrum")
    add_read_options(parser)


def run(args: Namespace) -> int:
    if args.plot and args.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot {args.plot}: the picture's name must end in .png, .svg or .pdf")
    summary = summarise(open_unrated(args.file, read_options(args)))
    facts = _facts(summary)
    if args.json:
        print(json.dumps(facts, indent=2))
    else:
        _print(facts)
    if args.plot:
        _plot(summary, args.plot)
    return OK


def _facts(summary: Summary) -> dict[str, Any]:
    source = summary.source
    return {
        "file": source.name,
        "sample_rate": _finite(source.sample_rate),
        "channels": source.channels,
        "units": source.units,
        "samples": summary.samples,
        "seconds": _finite(summary.samples / source.sample_rate),
        "started": source.started and source.started.isoformat(),
        "gaps": summary.gaps,
        **{
            name: [_finite(value) for value in getattr(summary, name)]
            for name in ("mean", "std", "min", "max")
        },
        "problems": [str(problem) for problem in summary.problems],
        "notes": source.notes,
    }


def _finite(value: float) -> float | None:
    return float(f"{value:.8g}") if math.isfinite(value) else None


def _print(facts: dict[str, Any]) -> None:
    rate = facts["sample_rate"]
    pace = (
        f" at {rate:g} Hz ({facts['seconds']:g} s)"
        if rate
        else "; the rate is unknown: give it with --rate HZ"
    )
    figures = ("mean", "std", "min", "max")
    rows = [
        (channel, unit, *("-" if facts[name][at] is None else f"{facts[name][at]:.6g}" for name in figures))
        for at, (channel, unit) in enumerate(zip(facts["channels"], facts["units"], strict=True))
    ]
    print_line(f"{facts['file']}: {facts['samples']} samples{pace}")
    print_table(("channel", "unit", *figures), rows, labels=2)
    for kind in "note", "problem":
        for line in facts[f"{kind}s"]:
            print_line(f"{kind}: {line}")


def _plot(summary: Summary, path: Path) -> None:
    import numpy as np
    from matplotlib.figure import Figure
    from scipy.signal import welch

    source = summary.source
    rated = math.isfinite(source.sample_rate)
    rate, shown = source.sample_rate if rated else 1.0, min(len(source.channels), 12)
    figure = Figure(figsize=(11, 1 + 1.8 * shown), layout="constrained")
    figure.suptitle(Path(source.name).name.encode(errors="replace").decode(), parse_math=False)
    axes = figure.subplots(shown, 2, squeeze=False, sharex="col", width_ratios=(2, 1))
    positions, lows, highs = summary.outline
    for at, (trace, spectrum) in enumerate(axes):
        trace.plot(
            (positions / rate).repeat(2), np.column_stack([lows[at], highs[at]]).ravel(), linewidth=0.6
        )
        unit = source.units[at] and f" ({source.units[at]})"
        trace.set_ylabel(source.channels[at] + unit, parse_math=False)
        values = np.nan_to_num(summary.excerpt[at].astype(float), posinf=0, neginf=0)
        frequencies, power = welch(values, rate, nperseg=min(len(values), 2048))
        spectrum.plot(frequencies, 10 * np.log10(power + 1e-30), linewidth=0.8)
        spectrum.set_ylabel("power (dB)")
    axes[-1, 0].set_xlabel("seconds" if rated else "samples, without gaps")
    axes[-1, 1].set_xlabel("Hz" if rated else "cycles a sample")
    figure.savefig(path, dpi=110)
