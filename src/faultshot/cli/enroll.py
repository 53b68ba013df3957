"""`faultshot enroll`: teach a saved monitor a condition from its recordings."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from faultshot.cli.main import OK
from faultshot.cli.monitoring import find_recordings, tell
from faultshot.cli.options import add_read_options, read_options
from faultshot.errors import InputError
from faultshot.monitor.monitor import Monitor


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "To undo it: faultshot conditions MODEL --remove LABEL, or --remove FILE."
    parser.add_argument("model", metavar="MODEL", type=Path, help="a run's model folder, changed in place")
    parser.add_argument("label", metavar="LABEL", help="the fault's name, or healthy for a new healthy state")
    parser.add_argument("files", metavar="FILE", type=Path, nargs="+", help="recordings, or folders of them")
    add_read_options(parser)


def run(args: Namespace) -> int:
    if os.path.isfile(args.label):  # noqa: PTH113 (unlike Path's, it takes a name of any length)
        raise InputError(
            f"{args.label} is a file: give the condition's name first, as in enroll MODEL LABEL FILE"
        )
    paths = [path for given in args.files for path in find_recordings(given)]
    with Monitor.editing(args.model) as monitor:
        label = monitor.spelling(args.label)
        notes = monitor.enroll(label, paths, read_options(args))
    for note in notes:
        tell(note)
    print(f"Enrolled {label}. The monitor knows: {', '.join(monitor.conditions)}")
    return OK
