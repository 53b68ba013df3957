"""`faultshot download`: fetch a public data set."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from faultshot.cli.main import OK
from faultshot.data.download import MACHINES, ZENODO, archives_of, fetch


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", choices=["dcase2023"], help="the data set")
    parser.add_argument(
        "--out", metavar="DIR", type=Path, default=Path("data/dcase2023"), help="default: %(default)s"
    )
    parser.add_argument(
        "--machine", metavar="NAME", nargs="+", action="extend", help=f"default: all of {', '.join(MACHINES)}"
    )
    parser.add_argument("--host", metavar="URL", default=ZENODO, help="a mirror of %(default)s")


def run(args: Namespace) -> int:
    archives = archives_of(args.machine or MACHINES)
    for number, archive in enumerate(archives, 1):
        there = archive.is_unpacked(args.out)
        print(f"{number}/{len(archives)} {archive.name}{': already there' if there else ''}", flush=True)
        if not there:
            fetch(archive, args.out, args.host)
    print(f"Train on it with: faultshot-train +experiment=dcase2023 {shlex.quote(f'data.root={args.out}')}")
    return OK
