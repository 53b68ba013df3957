"""One job, from its settings to a finished folder."""

import contextlib
import errno
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from faultshot.data.signals import SignalData
from faultshot.data.sounds import SoundData
from faultshot.errors import InputError, printable
from faultshot.evaluation.outcome import RunFacts
from faultshot.files import write_whole
from faultshot.monitor.storage import MANIFEST
from faultshot.parts.digest import digest
from faultshot.reporting.run_page import write_run_page
from faultshot.reporting.terminal import print_result
from faultshot.reporting.tracking import Tracker, track
from faultshot.runs.folder import RunFolder
from faultshot.runs.inheritance import Inherited, inherit
from faultshot.runs.protocols import evaluate
from faultshot.runs.provenance import environment
from faultshot.runs.settings import JobSettings
from faultshot.runs.task import Task, TaskResult
from faultshot.spreadsheet import csv_text
from faultshot.training.cache import Cache
from faultshot.training.fitting import Fitter
from faultshot.training.identity import identify

_MOST_WARNINGS = 3


@dataclass(frozen=True)
class Finished:
    metrics: dict[str, Any]
    skipped: bool

    @property
    def headline(self) -> str:
        figures = [
            f"{name} {self.metrics[name]:.2%}"
            for name in ("accuracy", "official_score")
            if name in self.metrics
        ]
        return f"{', '.join(figures) or 'Trained'} on {self.metrics['data']} ({self.metrics['variant']})"


@dataclass(frozen=True)
class Job:
    settings: JobSettings
    config: dict[str, Any]
    """The same settings as plain values, for the record."""
    source: str
    sweep: str | None = None
    """The sweep's name, for a job of one."""

    def run(self) -> Finished:
        """Skips a finished job, resumes a broken one, and refuses the folder of any other."""
        with _resources_explained():
            return self._run()

    def _run(self) -> Finished:
        settings = self.settings
        hardware = settings.trainer.describe([step.mixed_precision for step in settings.model.trainables])
        data = self._prepared_data()
        inherited = inherit(settings.enroll_from.expanduser(), data) if settings.enroll_from else {}
        identity = self._identity(data, inherited)
        folder = RunFolder((settings.out or Path("outputs", f"{settings.name}-{identity[:8]}")).expanduser())
        with Cache().lock(digest(str(folder.path.resolve()))):
            if metrics := folder.finished_metrics(identity, self.config):
                finished = Finished(metrics, skipped=True)
                if not self.sweep:
                    print(
                        f"This run is already finished: {finished.headline}. See {folder.path / 'report.html'}"
                    )
                return finished
            if not self.sweep:
                print(
                    f"Method: {settings.model.name} ({settings.model.variant}), {settings.budget.name} budget"
                )
                print(f"Device: {hardware}")
                lines = [f"Data:   {data.title}: {data.summary}", *data.notes]
                print(*map(printable, lines), sep="\n        ", flush=True)
            provenance = {"identity": identity, "source": self.source, **environment(), "device": hardware}
            config = self.config | {"out": str(folder.path), "provenance": provenance | {"data": data.hashes}}
            folder.start(config)
            try:
                with _resources_explained():
                    return Finished(self._complete(folder, config, data, inherited), skipped=False)
            except Exception as error:
                with contextlib.suppress(OSError):  # The disk may be full.
                    folder.mark_failed(describe_failure(error))
                raise

    def _prepared_data(self) -> SignalData | SoundData:
        settings, data = self.settings, self.settings.data
        if (
            data.root
            and settings.out
            and settings.out.expanduser().resolve().is_relative_to(data.root.resolve())
        ):
            raise InputError(
                f"out={settings.out} lies inside data.root, where it would be read as data: choose another."
            )
        if isinstance(data, SignalData):
            window = data.window or settings.model.window
            data = replace(
                data,
                seed=settings.seed,
                scenario=settings.scenario,
                window=window,
                monitor=settings.monitor_settings,
            )
        else:
            data = replace(
                data,
                pooled=settings.model.pooled,
                clip_seconds=settings.model.clip_seconds,
                monitor=settings.monitor_settings,
            )
        data.setup()
        return data

    def _identity(self, data: SignalData | SoundData, inherited: Inherited) -> str:
        """Where the files lie plays no part; what they hold does."""
        config = self.config | {"out": None, "overrides": None, "enroll_from": None}
        config["data"] = self.config["data"] | {"root": None}
        enrolled = {label: [digest(*one.segments) for one in some] for label, some in inherited.items()}
        return digest(
            config, identify(self.settings.model), data.hashes, data.left_out, enrolled, self.source
        )

    def _complete(
        self,
        folder: RunFolder,
        config: dict[str, Any],
        data: SignalData | SoundData,
        inherited: Inherited,
    ) -> dict[str, Any]:
        settings, method, out = self.settings, self.settings.model, folder.path
        with self._tracking(out, config) as tracker:
            fitter = Fitter(
                settings.seed,
                settings.budget,
                out / "checkpoints",
                settings.trainer,
                settings.callbacks,
                tracker.loggers,
                {
                    name: value
                    for name in ("batch_size", "validation")
                    if (value := getattr(data, name)) is not None
                },
                environment()["versions"],
            )
            about: Any = {
                "model": method.name,
                "variant": method.variant,
                "data": data.title,
                "simulated": data.simulated,
            }
            task = Task(settings, fitter, about, inherited, out)
            result = evaluate(task, data)
            outcome = replace(result.outcome, losses=fitter.losses, exhibits=fitter.exhibits)
            facts: RunFacts = about | {
                "task": method.task,
                "seed": settings.seed,
                "train_steps": fitter.steps,
                "train_seconds": fitter.seconds,
            }
            written = _write_results(out, result)
            pictures = write_run_page(out, facts, outcome, config, settings.pictures)
            tracker.finish(facts, outcome, pictures, out / "model" if result.monitors else None)
        metrics = folder.finish({**facts, **outcome.metrics}, [*written, out / "report.html"])
        if not self.sweep:
            print_result(facts, outcome, out)
            _print_monitors(out, result, task.warnings)
        return metrics

    def _tracking(self, out: Path, config: dict[str, Any]) -> contextlib.AbstractContextManager[Tracker]:
        logger = self.settings.logger
        if isinstance(logger, partial):
            shutil.rmtree(out / "logs", ignore_errors=True)  # An earlier attempt's, which are replayed.
            return contextlib.nullcontext(Tracker(config, other=partial(logger, save_dir=out / "logs")))
        return track(out, config, name=out.name, group=self.sweep, **logger.model_dump())


@contextlib.contextmanager
def _resources_explained() -> Iterator[None]:
    """Torch and its worker processes report these under classes that say nothing."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        text = str(error)
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate memory" in text:
            raise InputError(
                "Out of memory: lower data.batch_size or data.window, or use fewer recordings."
            ) from error
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "No space left on device" in text:
            raise InputError(
                f"The disk is full: free space under out= and in the cache, {Cache().root}. The same command resumes."
            ) from error
        raise


def describe_failure(error: Exception) -> str:
    return str(error) if isinstance(error, InputError | OSError) else f"{type(error).__name__}: {error}"


def _print_monitors(out: Path, result: TaskResult, warnings: list[str]) -> None:
    lines = warnings[:_MOST_WARNINGS]
    if len(warnings) > _MOST_WARNINGS:
        lines.append(f"... and {len(warnings) - _MOST_WARNINGS} more like these")
    if result.monitors:
        right = [row.label == row.truth for row in result.outcome.predictions if row.truth]
        record = f" (right on {sum(right)} of {len(right)} test files: see predictions.csv)" if right else ""
        lines.append(f"Monitor: {out / 'model'}{'/<machine>' * (len(result.monitors) > 1)}{record}")
        lines += [
            "Next: faultshot predict MODEL FILE..., and faultshot enroll MODEL LABEL FILE for a fault"
        ] * (not right)
    for line in lines:
        print(printable(line))


def _write_results(out: Path, result: TaskResult) -> list[Path]:
    rows = [(row.file, row.truth, row.label, row.score) for row in result.outcome.predictions]
    files = result.files | {"predictions.csv": csv_text(("file", "truth", "label", "score"), rows)}
    for name, text in files.items():
        write_whole(out / name, text)
    return [out / name / MANIFEST for name in result.monitors] + [out / name for name in files]
