"""`faultshot report`: compare runs on one page, and on request in a W&B Report."""

import argparse
from pathlib import Path

from faultshot.cli.main import OK
from faultshot.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR", help="runs or sweeps, at any depth")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="default: a sweep's own folder, or else one named comparison"
    )
    parser.add_argument("--wandb", action="store_true", help="also save a W&B Report on the synced runs")
    parser.add_argument("--entity", help="the W&B user or team (default: the runs', or else your own)")
    parser.add_argument("--project", help="the W&B project (default: the runs')")


def run(args: argparse.Namespace) -> int:
    from faultshot.reporting.comparison_page import write_comparison
    from faultshot.reporting.run_folders import load_runs
    from faultshot.reporting.terminal import print_comparison

    if (args.entity or args.project) and not args.wandb:
        raise InputError("--entity and --project are for a W&B Report: add --wandb.")
    page = write_comparison(args.folders, args.out or _default_out(args.folders))
    print_comparison(args.folders)
    print(f"Report: {page}")
    if args.wandb:
        from faultshot.reporting.wandb_report import save_report

        print(f"W&B Report: {save_report(load_runs(args.folders), args.entity, args.project)}")
    return OK


def _default_out(folders: list[Path]) -> Path:
    if len(folders) > 1:
        return Path("comparison")
    return folders[0] / "comparison" if (folders[0] / "config.yaml").exists() else folders[0]
