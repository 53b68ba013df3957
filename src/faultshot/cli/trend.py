"""`faultshot trend`: one page and one CSV on how a machine changed over time."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from tqdm import tqdm

from faultshot.cli.monitoring import exit_code, find_recordings, load_monitor, tell
from faultshot.cli.options import add_model_and_files, add_read_options, read_options
from faultshot.errors import InputError, printable
from faultshot.files import replacing
from faultshot.monitor.labels import ERROR
from faultshot.reporting.trend import Trend
from faultshot.reporting.trend_page import (
    CSV_COLUMNS,
    csv_rows,
    describe_recordings,
    headlines,
    is_trend_page,
    write_page,
)
from faultshot.spreadsheet import csv_line


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Files go in order of their clocks if all have one, and otherwise of their names. "
        "The verdicts and the exit code are those of faultshot predict."
    )
    add_model_and_files(parser)
    parser.add_argument(
        "--out",
        metavar="PAGE",
        type=Path,
        default=Path("trend.html"),
        help="the page to write, with a CSV of the same name beside it (default: trend.html)",
    )
    add_read_options(parser)


def run(args: Namespace) -> int:
    page: Path = args.out
    if page.suffix.casefold() not in (".html", ".htm") or page.is_dir():
        raise InputError(f"--out takes the name of a page, such as trend.html, not {page}")
    table = page.with_suffix(".csv")
    if table.exists() and not _is_trend_table(table):
        raise InputError(f"the figures would overwrite {table}, which is no trend's: choose another --out")
    if page.exists() and not is_trend_page(page):
        raise InputError(f"{page} is there already, and is no trend's page: choose another --out")
    for output in (page, table):
        if output.exists() and any(given.exists() and given.samefile(output) for given in args.files):
            raise InputError(f"{output} is one of the files to judge: choose another --out")
    monitor = load_monitor(args.model)
    paths, statuses = _find(args.files, table)
    trend = Trend(monitor, paths, read_options(args))
    simulated = trend.simulated
    with replacing(table) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.write(csv_line(CSV_COLUMNS))
        for verdict, points in tqdm(trend.judge(), total=len(paths), unit="file", disable=None, leave=False):
            statuses.add(verdict.status)
            if verdict.status == "unjudged":
                cause = "; ".join(verdict.notes)
                tell(cause if verdict.label == ERROR else f"{verdict.file}: {cause}")
            file.writelines(map(csv_line, csv_rows(trend, verdict, points, simulated)))
        write_page(trend, args.model, page)
    print(describe_recordings(trend))
    for line in headlines(trend):
        print(f"{line.name}: {line.value}" + f" ({line.detail})" * bool(line.detail))
    print(printable(f"Wrote {page} and {table}{' (simulated)' * simulated}"))
    return exit_code(statuses)


def _find(given: list[Path], table: Path) -> tuple[list[Path], set[str]]:
    """Each recording once, and `unjudged` if a folder gave none. An earlier run's table is no recording."""
    found: dict[Path, Path] = {}
    statuses = set()
    for one in given:
        try:
            found |= {path.absolute(): path for path in find_recordings(one)}
        except InputError as error:
            if len(given) == 1:
                raise
            tell(str(error))
            statuses.add("unjudged")
    earlier = table.exists()
    paths = [path for path in found.values() if not (earlier and path.exists() and path.samefile(table))]
    if not paths:
        raise InputError("there is no recording to judge")
    return paths, statuses


def _is_trend_table(path: Path) -> bool:
    header = csv_line(CSV_COLUMNS).encode()
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(header)) == header
