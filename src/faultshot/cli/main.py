"""`faultshot`: the everyday commands. Only the one that is called is imported, so help comes at once."""

import argparse
import os
import sys
import traceback
from collections.abc import Sequence

from faultshot.cli.imports import import_and_freeze
from faultshot.errors import InputError, printable

OK, ALARM, ERROR, INTERRUPTED = 0, 1, 2, 130

COMMANDS = {
    "predict": "give a saved monitor's verdict on each file",
    "enroll": "teach a saved monitor a new fault or healthy state, with no training",
    "conditions": "list the conditions that a saved monitor knows, or remove one",
    "watch": "print verdicts as data arrives in a growing log or on standard input",
    "trend": "chart a long log or a series of snapshots on one page, with when the alarm began and why",
    "inspect": "show what is read from a recording",
    "evaluate": "compute the official DCASE metrics of submission files",
    "report": "compare finished runs on one page",
    "download": "fetch a public data set",
    "simulate": "write simulated recordings, to try the rest on",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else list(argv)
    parser = argparse.ArgumentParser(
        prog="faultshot",
        description="Monitor a machine with a model learned from its healthy recordings.",
        epilog="Train a monitor with faultshot-train. Exit codes: 0 all is well, 1 alarm, 2 error.",
    )
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    try:
        for name, summary in COMMANDS.items():
            command = commands.add_parser(
                name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
            )
            if argv[:1] == [name]:
                module = import_and_freeze(f"faultshot.cli.{name}")
                module.add_arguments(command)
                command.set_defaults(run=module.run)
        args = parser.parse_args(argv)
        return args.run(args)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # As after `| head`. Python flushes once more at exit, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ERROR
    except (InputError, OSError) as error:
        print(f"faultshot: {printable(str(error))}", file=sys.stderr)
        return ERROR
    except Exception:
        # Python's own exit code for a crash is 1, which would read as an alarm.
        traceback.print_exc()
        return ERROR
