"""Finds the conditions in a folder of recordings, and which of their files train and which test."""

from dataclasses import dataclass
from pathlib import Path

from faultshot.errors import InputError
from faultshot.monitor.labels import HEALTHY_NAMES
from faultshot.recordings.folders import list_folders, list_recordings


@dataclass(frozen=True)
class ConditionFiles:
    train: list[Path]
    test: list[Path] | None
    """None where the folder does not say, so that some of `train` is held out."""


def list_machines(root: Path, healthy: str | None) -> list[str]:
    """The folders in `root` that each hold one machine's conditions. Empty if `root` is itself such a folder."""

    def is_machine(folder: Path) -> bool:
        names = [child.name for child in list_folders(folder)]
        return any(name.casefold() == "train" or _is_healthy(name, healthy) for name in names)

    if is_machine(root):
        return []
    # One that lacks healthy data is listed too, so that its jobs say so rather than vanish.
    return [
        folder.name
        for folder in list_folders(root)
        if is_machine(folder)
        or (folder.name != "outputs" and any(map(list_recordings, list_folders(folder))))
        if not (folder / "sweep.json").exists()
    ]


def machine_folder(root: Path, machine: str | None) -> Path:
    if machine and not (root / machine).is_dir():
        raise InputError(f"data.machine: {root} has no folder named {machine}.")
    return root / machine if machine else root


def find_conditions(root: Path, healthy: str | None) -> dict[str, ConditionFiles]:
    parts = {folder.name.casefold(): folder for folder in list_folders(root)}
    if "train" in parts:
        train = _files_by_condition(parts["train"])
        test = _files_by_condition(parts["test"]) if "test" in parts else {}
        spelling = {name.casefold(): name for name in train}
        test = {spelling.get(name.casefold(), name): files for name, files in test.items()}
        return {name: ConditionFiles(train.get(name, []), test.get(name, [])) for name in train | test}
    if _is_healthy(root.name, healthy) and list_recordings(root):
        return {root.name: ConditionFiles(list_recordings(root), [])}
    return {name: ConditionFiles(files, None) for name, files in _files_by_condition(root).items()}


def find_healthy(conditions: list[str], healthy: str | None) -> str:
    found = [name for name in conditions if _is_healthy(name, healthy)]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"Both {found[0]} and {found[1]} look healthy: name one with data.healthy=NAME.")
    wanted = f"named {healthy}" if healthy else "named healthy, normal or H"
    raise InputError(
        f"There is no healthy condition to train on: none of {', '.join(conditions)} is {wanted}. "
        "Rename its folder, or name it with data.healthy=NAME."
    )


def _is_healthy(name: str, healthy: str | None) -> bool:
    return name.casefold() in ([healthy.casefold()] if healthy else HEALTHY_NAMES)


def _files_by_condition(folder: Path) -> dict[str, list[Path]]:
    found = {child.name: files for child in list_folders(folder) if (files := list_recordings(child))}
    if not found and (folder.name.casefold() != "test" or list_recordings(folder)):
        raise InputError(
            f"{folder} is not laid out as <condition>/<file> or train/<condition>/<file>: point data.root at one "
            "machine's folder, with its healthy recordings in healthy/. For clips of sound, use +experiment=detect."
        )
    for child in list_folders(folder):
        if (
            child.name not in found
            and any(map(list_recordings, list_folders(child)))
            and child.name != "outputs"
        ):
            raise InputError(
                f"The recordings in {child} lie a folder too deep: move them up, or move it away."
            )
    return found
