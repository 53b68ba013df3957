"""DCASE's submission files: one of scores and one of decisions for each section."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from faultshot.data.dcase_names import parse_name, read_flags, read_truth, read_values, section_in, with_truth
from faultshot.data.sections import FIRST_SECTION, Section, machine_names
from faultshot.errors import InputError
from faultshot.evaluation.dcase_metrics import ScoredClip
from faultshot.spreadsheet import csv_line

_SCORES, _DECISIONS = "anomaly_score_", "decision_result_"
_SCORE_FILE = re.compile(
    rf"{_SCORES}(?P<type>.+)_(?P<section>(?:id|section)_\d+)(?P<domain>_source|_target)?(?:_test)?\.csv"
)


def submission_files(section: Section, names: Sequence[str], clips: Sequence[ScoredClip]) -> dict[str, str]:
    """The files' text by name. MIMII and ToyADMOS have no challenge, and so no such files."""
    lines = defaultdict(list)
    for name, clip in zip(names, clips, strict=True):
        stem = section.file_stem(clip.labels.domain)
        lines[f"{_SCORES}{stem}.csv"].append(csv_line([name, clip.score]))
        lines[f"{_DECISIONS}{stem}.csv"].append(csv_line([name, int(bool(clip.flagged))]))
    return {} if section.rules == "auc" else {name: "".join(rows) for name, rows in lines.items()}


def read_submission(
    folder: Path, truth_folder: Path | None
) -> tuple[dict[str, list[ScoredClip]], dict[str, Section]]:
    """Each machine's scores, decisions and truth, joined by the clips' names, and its section.

    Args:
        folder: Holds the submission files. A run's folder serves as well.
        truth_folder: Holds the official evaluator's truth files; by default `folder`.
    """
    files: dict[Section, list[Path]] = defaultdict(list)
    for place in (folder, folder / "submission"):
        for path in sorted(place.glob(f"{_SCORES}*")):
            if found := _SCORE_FILE.fullmatch(path.name):
                is_plain = found["section"] == FIRST_SECTION and not any(map(section_in, read_values(path)))
                section = Section.of_dcase(found["type"], found["section"], bool(found["domain"]))
                files[Section(found["type"]) if is_plain else section].append(path)
    if not files:
        example = f"{_SCORES}<machine>_section_00_test.csv"
        raise InputError(
            f"{folder} {f'holds no file like {example}' if folder.is_dir() else 'is not a folder'}."
        )
    sections = dict(zip(machine_names(list(files)), files, strict=True))
    clips = {name: _read_section(one, files[one], truth_folder or folder) for name, one in sections.items()}
    return clips, sections


def _read_section(section: Section, paths: Sequence[Path], truth_folder: Path) -> list[ScoredClip]:
    scores: dict[str, float] = {}
    decisions: dict[str, bool] = {}
    for path in paths:
        own = read_values(path)
        scores |= own
        if (other := path.with_name(path.name.replace(_SCORES, _DECISIONS, 1))).exists():
            decisions |= (flags := read_flags(other))
            _refuse_unmatched(own, flags, f"{path} and {other}")
    if truth := read_truth(section, truth_folder):
        _refuse_unmatched(scores, truth, f"{paths[0]} and its truth files in {truth_folder}")
    return [
        ScoredClip(with_truth(parse_name(name), name, truth), score, decisions.get(name))
        for name, score in scores.items()
    ]


def _refuse_unmatched(first: Collection[str], second: Collection[str], files: str) -> None:
    if unmatched := sorted(set(first) ^ set(second)):
        raise InputError(f"{files} list different clips: {unmatched[0]} is in only one of them.")
