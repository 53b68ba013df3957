"""`faultshot watch`: a timed JSON line per verdict, as data arrives."""

import json
import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from faultshot.cli.monitoring import exit_code, load_monitor, tell
from faultshot.cli.options import add_read_options, read_options
from faultshot.monitor.labels import STALLED
from faultshot.monitor.verdict import Verdict
from faultshot.recordings.live import RAW_FORMATS, RawAudio, open_live


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "When the source ends, the exit code is the one that predict would give, unless --smooth is set."
    )
    parser.add_argument("model", metavar="MODEL", type=Path, help="a run's model folder")
    parser.add_argument("source", metavar="SOURCE", help="a growing log, or - for standard input")
    parser.add_argument(
        "--smooth", metavar="N", type=int, help="windows that are judged together (the monitor's own number)"
    )
    parser.add_argument(
        "--every",
        metavar="SECONDS",
        type=_seconds,
        default=1.0,
        help="least signal time between two lines with the same label (%(default)s)",
    )
    parser.add_argument(
        "--stall",
        metavar="SECONDS",
        type=_seconds,
        default=10.0,
        help="report a source that is silent for this long (%(default)s)",
    )
    parser.add_argument("--once", action="store_true", help="stop at the end of the log instead of waiting")
    raw = parser.add_argument_group("audio with no header on standard input, which needs --rate")
    raw.add_argument("--raw", choices=RAW_FORMATS, help="its sample format, as arecord names it")
    raw.add_argument("--raw-channels", metavar="N", type=int, default=1, help="its channels (%(default)s)")
    add_read_options(parser)


def run(args: Namespace) -> int:
    monitor = load_monitor(args.model)
    shown = Verdict(args.source, "", math.nan, "unjudged")

    def report_stall(seconds: float) -> None:
        nonlocal shown
        note = f"no data for {seconds:.0f} s"
        shown = Verdict(shown.file, STALLED, math.nan, "unjudged", None, shown.end, shown.end, (note,))
        _show(shown)

    source = open_live(
        args.source,
        read_options(args),
        channels=monitor.layout.channels,
        units=monitor.layout.units,
        raw=RawAudio(args.raw, args.raw_channels) if args.raw else None,
        stall_seconds=args.stall,
        on_stall=report_stall,
        follow=not args.once,
    )
    assessment = monitor.assess(source, smooth=args.smooth, live=True)
    latest = None
    for moment in assessment.moments():
        if moment.status:
            latest = moment
            if moment.label != shown.label or moment.end - shown.end >= args.every or source.notes:
                verdict = assessment.verdict_at(moment)
                shown = replace(verdict, notes=(*verdict.notes, *source.notes))
                source.notes.clear()
                _show(shown)
    if latest and latest.end > shown.end:
        _show(assessment.verdict_at(latest))
    whole = assessment.verdict()
    if assessment.changes_at_the_end(whole):
        _show(whole)
    else:
        for note in whole.notes:
            tell(note)
    return exit_code({whole.status})


def _show(verdict: Verdict) -> None:
    now = datetime.now().astimezone().isoformat(timespec="milliseconds")
    print(json.dumps({"time": now} | verdict.as_json()), flush=True)


def _seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ArgumentTypeError("give a positive number of seconds")
    return float(text)
