"""`faultshot evaluate`: the official DCASE metrics of submission files."""

import argparse
import json
from pathlib import Path

from faultshot.errors import InputError
from faultshot.evaluation.dcase_metrics import detection_metrics
from faultshot.evaluation.submission import read_submission
from faultshot.reporting.terminal import print_metrics


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "scores", type=Path, metavar="SCORES_DIR", help="a folder of anomaly_score_*.csv files"
    )
    parser.add_argument(
        "--truth", type=Path, metavar="DIR", help="the folder of the official evaluator's truth files"
    )
    parser.add_argument("--json", action="store_true", help="print the metrics as JSON")


def run(args: argparse.Namespace) -> int:
    metrics = detection_metrics(*read_submission(args.scores, args.truth))
    for machine, obstacle in metrics.get("unscored", {}).items():
        raise InputError(f"{machine} cannot be scored: {obstacle}.")
    if args.json:
        print(json.dumps(metrics, indent=2))
    else:
        print_metrics(metrics)
    return 0
