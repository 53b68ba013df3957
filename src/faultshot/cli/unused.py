"""Refuses a setting that was typed but would have no effect."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from hydra.utils import get_class
from omegaconf import DictConfig, OmegaConf

from faultshot.errors import InputError, NotApplicableError

if TYPE_CHECKING:
    from faultshot.runs.settings import JobSettings

_PROTOCOL = ("shots", "trials")
_LIMITS = ("budget.steps", "trainer")


def refuse_unused(
    config: DictConfig, overrides: dict[str, Any], varied: Collection[str] | None = None
) -> None:
    """In a sweep, a setting may serve other models, and only jobs that would repeat one another are left out.

    Args:
        config: The job's, unresolved.
        overrides: What was typed, by key.
        varied: In a sweep, the keys in which this job departs from the first.
    """
    if config.data.get("root") is None:
        for key in ("machine", "truth", "rate", "sensor"):
            if config.data.get(key):
                raise InputError(
                    f"data.{key} has no effect without data.root: name the folder of recordings."
                )
    model: Any = OmegaConf.to_container(config.model)
    if model.get("task") == "detection":
        for key in overrides.keys() & {*_PROTOCOL, "scenario"}:
            raise InputError(f"{key} has no effect on detection, which names no faults: leave it out.")
    reasons = {}
    if "${augment" not in str(model):
        reasons["augment"] = "which makes up no anomalies"
    if classifier := model.get("classifier"):
        reasons["false_alarm_rate"] = "which has no calibrated threshold"
        if getattr(get_class(classifier["_target_"]), "supervised", False):
            reasons |= dict.fromkeys(_PROTOCOL, "which learns from all labelled windows")
    for name, stage in model.get("stages", {}).items():
        if isinstance(stage, dict) and stage.get("_target_", "").endswith(".MobileFaceNetClassifier"):
            unused = ("margin", "scale") if stage.get("loss") == "softmax" else ()
            reasons |= {f"model.stages.{name}.{key}": "with loss=softmax" for key in unused}
    _refuse(reasons, model.get("name"), overrides if varied is None else varied)


def refuse_unused_training(settings: "JobSettings", typed: Collection[str], is_sweep: bool = False) -> None:
    """The same for what only a network's training uses.

    A budget or a device is a limit that any method keeps, but a sweep over one would repeat the same job.
    """
    if not settings.model.trainables:
        keys = [
            "callbacks",
            "data.batch_size",
            "data.validation",
            *(f"+trainer.{key}" for key in settings.trainer.extra),
            *(key for key in typed if is_sweep and key.lstrip("+").startswith(_LIMITS)),
        ]
        _refuse(dict.fromkeys(keys, "which trains no network"), settings.model.name, typed)


def _refuse(reasons: dict[str, str], model: str, typed: Collection[str]) -> None:
    for key, reason in reasons.items():
        if key in typed:
            raise NotApplicableError(f"{key.lstrip('+')} has no effect on {model}, {reason}.")
