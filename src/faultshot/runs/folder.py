"""A run's folder: whose it is, and whether it is finished."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from faultshot.errors import InputError
from faultshot.files import write_whole
from faultshot.reporting.settings import flatten


def visible_files(folder: Path) -> set[str]:
    return (
        {path.name for path in folder.iterdir() if not path.name.startswith(".")}
        if folder.exists()
        else set()
    )


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def finished_metrics(self, identity: str, settings: dict[str, Any]) -> dict[str, Any] | None:
        """The metrics if this very job has ended here, None if it may run here. Any other folder is refused."""
        if self._is_free():
            return None
        config = self._read("config.yaml")
        if config.get("provenance", {}).get("identity") != identity:
            holds = "a run with another config, data or source" if config else "other files"
            old, new = flatten(config), flatten(settings)
            if differing := [key for key in new if key != "out" and old.get(key, new[key]) != new[key]]:
                holds += f" ({differing[0]} was {old[differing[0]]})"
            raise InputError(
                f"{self.path} already holds {holds}, and was left as it is: choose another out=."
            )
        metrics = self._read("metrics.json")
        complete = metrics and all((self.path / name).exists() for name in metrics.get("files", ["none"]))
        return metrics if complete else None

    def start(self, config: dict[str, Any]) -> None:
        write_whole(self.path / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
        for name in ("failed.txt", "metrics.json"):
            (self.path / name).unlink(missing_ok=True)

    def finish(self, metrics: dict[str, Any], results: list[Path]) -> dict[str, Any]:
        metrics = metrics | {"files": [path.relative_to(self.path).as_posix() for path in results]}
        write_whole(self.path / "metrics.json", json.dumps(metrics, indent=2, allow_nan=False))
        return metrics

    def mark_failed(self, message: str) -> None:
        write_whole(self.path / "failed.txt", message + "\n")

    def record_early_failure(self, config: dict[str, Any], message: str) -> None:
        """Show a sweep's job that failed before it began, unless the folder belongs to another."""
        if self._is_free():
            self.start(config)
            self.mark_failed(message)

    def _is_free(self) -> bool:
        """A run that failed with no result gives way, so that the mended command can keep its `out`."""
        names = visible_files(self.path)
        return not names or (
            "failed.txt" in names and names <= {"failed.txt", "config.yaml", "checkpoints", "wandb", "logs"}
        )

    def _read(self, name: str) -> dict[str, Any]:
        try:
            text = (self.path / name).read_text(encoding="utf-8")
            content = json.loads(text) if name.endswith(".json") else yaml.safe_load(text)
        except (OSError, ValueError, yaml.YAMLError):
            return {}
        return content if isinstance(content, dict) else {}
