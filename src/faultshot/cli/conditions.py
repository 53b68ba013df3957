"""`faultshot conditions`: list what a saved monitor knows, or make it forget a condition."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from faultshot.cli.main import OK
from faultshot.cli.monitoring import tell
from faultshot.console import print_table
from faultshot.errors import printable
from faultshot.monitor.monitor import Monitor


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=Path, help="a run's model folder")
    parser.add_argument(
        "--remove",
        metavar="LABEL",
        help="forget a fault; with healthy, the states enrolled after training; or one recording, by its name",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: Namespace) -> int:
    if args.remove is None:
        monitor = Monitor.load(args.model)
    else:
        with Monitor.editing(args.model) as monitor:
            removed = monitor.remove(args.remove)
        tell(f"removed {', '.join(removed)}")
    layout = monitor.layout
    rows = [
        {
            "label": one.label,
            "windows": one.windows,
            "recording": one.recording and one.recording.name,
        }
        for one in monitor.contents.enrolments
    ]
    if args.json:
        print(json.dumps({"about": monitor.about, "layout": asdict(layout), "conditions": rows}, indent=2))
        return OK
    channels = ", ".join(
        f"{name} {unit}".strip() for name, unit in zip(layout.channels, layout.units, strict=True)
    )
    facts = {
        **monitor.about,
        "reads": f"{channels} at {layout.sample_rate:g} Hz, in windows of {layout.window}",
    }
    for name, value in facts.items():
        print(printable(f"{name}: {value}"))
    cells = ((row["label"], row["recording"] or "the training data", row["windows"]) for row in rows)
    print_table(("condition", "learned from", "windows"), cells, labels=2)
    return OK
