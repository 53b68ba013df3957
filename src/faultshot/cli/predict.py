"""`faultshot predict`: one verdict per file."""

import json
import math
import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

from faultshot.cli.monitoring import exit_code, find_recordings, load_monitor, tell
from faultshot.cli.options import add_model_and_files, add_read_options, read_options
from faultshot.errors import InputError, printable
from faultshot.monitor import labels
from faultshot.monitor.monitor import Monitor
from faultshot.monitor.verdict import Verdict
from faultshot.recordings.recording import ReadOptions
from faultshot.reporting.waterfall import draw_picture
from faultshot.spreadsheet import csv_line

_CSV_COLUMNS = ("file", "label", "score", "status", "runner_up", "start", "end", "judged", "reasons")


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "A score above 1.0 is an alarm. Exit code: 1 if any file raises an alarm; "
        "otherwise 2 if any could not be read or judged; otherwise 0."
    )
    add_model_and_files(parser)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", dest="show", action="store_const", const=_show_json, help="print JSON")
    form.add_argument("--csv", dest="show", action="store_const", const=_show_csv, help="print CSV")
    parser.add_argument("--windows", action="store_true", help="a row per window instead of per file")
    parser.add_argument(
        "--picture",
        metavar="DIR",
        type=Path,
        help="draw where in time and frequency each file differs from healthy",
    )
    add_read_options(parser)


def run(args: Namespace) -> int:
    monitor, options = load_monitor(args.model), read_options(args)
    if args.picture:
        args.picture.mkdir(parents=True, exist_ok=True)
    statuses: set[str] = set()
    (args.show or _show_table)(_rows(monitor, options, args, statuses))
    return exit_code(statuses)


def _rows(monitor: Monitor, options: ReadOptions, args: Namespace, statuses: set[str]) -> Iterator[Verdict]:
    """Collects each file's status on the way."""
    pictures: set[str] = set()
    for given in args.files:
        try:
            paths = find_recordings(given)
        except (InputError, OSError) as error:
            statuses.add("unjudged")
            yield _failure(given, error)
            continue
        for path in paths:
            try:
                verdict = monitor.predict(path, options)
                statuses.add(verdict.status)
                for note in verdict.notes:
                    tell(f"{path}: {note}")
                yield from monitor.follow(path, options, smooth=1) if args.windows else [verdict]
            except BrokenPipeError:
                raise
            except (InputError, OSError) as error:
                statuses.add("unjudged")
                yield _failure(path, error)
                continue
            if args.picture:
                title = f"{path.name}: {verdict.label}, score {verdict.score:.2f}"
                try:
                    draw_picture(monitor, path, options, title, args.picture / _unused_name(path, pictures))
                except (InputError, OSError) as error:
                    statuses.add("unjudged")
                    tell(f"{path}: no picture was written: {error}")


def _failure(path: Path, error: Exception) -> Verdict:
    tell(str(error))
    return Verdict(str(path), labels.ERROR, math.nan, "unjudged", notes=(str(error),))


def _unused_name(path: Path, taken: set[str]) -> str:
    name = f"{path.name}.png"
    if name.casefold() in taken:
        name = f"{path.name}-{len(taken) + 1}.png"
    taken.add(name.casefold())
    return name


def _show_json(rows: Iterable[Verdict]) -> None:
    separator = "[\n"
    for row in rows:
        print(separator + textwrap.indent(json.dumps(row.as_json()), "  "), end="")
        separator = ",\n"
    print("\n]")


def _show_csv(rows: Iterable[Verdict]) -> None:
    print(csv_line(_CSV_COLUMNS), end="")
    for row in rows:
        fields = row.as_json() | {"reasons": "; ".join(reason.text for reason in row.reasons)}
        print(csv_line(fields[column] for column in _CSV_COLUMNS), end="")


def _show_table(rows: Iterable[Verdict]) -> None:
    line = "{:<18} {:>7}  {:<18} {:>19} {:>7}  {}".format
    print(line("verdict", "score", "runner-up", "seconds", "judged", "file"), flush=True)
    for row in rows:
        score = "-" if row.status == "unjudged" else f"{row.score:.2f}"
        seconds = f"{row.start:.2f} to {row.end:.2f}" if row.end else "-"
        why = f"  ({'; '.join(reason.text for reason in row.reasons)})" if row.reasons else ""
        text = line(row.label, score, row.runner_up or "-", seconds, f"{row.judged:.0%}", row.file + why)
        print(printable(text), flush=True)
