"""The options of every command that reads a recording."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from faultshot.recordings.recording import ReadOptions


def add_model_and_files(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=Path, help="a run's model folder")
    parser.add_argument("files", metavar="FILE", type=Path, nargs="+", help="recordings, or folders of them")


def add_read_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading files")
    group.add_argument("--channels", metavar="A,B", type=_names, help="the columns to read, in order")
    group.add_argument(
        "--sensor", metavar="NAME", help="the sensor, or a workbook's sheet, where a file holds several"
    )
    group.add_argument("--rate", metavar="HZ", type=float, help="the sample rate of a file that has no clock")


def read_options(args: Namespace) -> ReadOptions:
    return ReadOptions(args.channels, args.sensor, args.rate)


def _names(text: str) -> tuple[str, ...]:
    if text.startswith("["):
        text = text[1:].removesuffix("]")
    return tuple(name.strip() for name in text.split(",") if name.strip())
