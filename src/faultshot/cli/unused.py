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
_SET_BY_THE_RUN = {
    "data.seed": "seed",
    "data.scenario": "scenario",
    "data.monitor": "monitor",
    "data.pooled": "model.pooled",
    "data.clip_seconds": "model.clip_seconds",
}


def refuse_unused(config: DictConfig, overrides: dict[str, Any], checked: Collection[str]) -> None:
    """What no method could use is an error. What this one cannot use leaves a sweep's job out.

    Args:
        config: The job's, unresolved.
        overrides: What was typed, by key.
        checked: Those keys that must serve this very job. In a sweep, others may serve other models.
    """
    if config.data.get("root") is None:
        for key in ("machine", "truth", "rate", "sensor"):
            if config.data.get(key):
                raise InputError(
                    f"data.{key} has no effect without data.root: name the folder of recordings."
                )
    for key in _among(overrides, _SET_BY_THE_RUN):
        raise InputError(f"{key} has no effect in a run: set {_SET_BY_THE_RUN[key]}.")
    model: Any = OmegaConf.to_container(config.model)
    if model.get("task") == "detection":
        for key in _among(overrides, (*_PROTOCOL, "scenario")):
            raise InputError(f"{key} has no effect on detection, which names no faults: leave it out.")
        reasons = {"model.window": "whose windows are set by data.window"}
    else:
        reasons = dict.fromkeys(("model.pooled", "model.clip_seconds"), "which reads no sound clips")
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
    _refuse(reasons, model.get("name"), checked)


def refuse_unused_training(
    settings: "JobSettings", checked: Collection[str], varied: Collection[str] = ()
) -> None:
    """The same for what only a network's training uses.

    A budget or a device is a limit that any method keeps, but a sweep in which it is `varied` would repeat a job.
    """
    if not any(step.trained for step in settings.model.trainables):
        keys = [
            "callbacks",
            "data.batch_size",
            "data.validation",
            *(f"trainer.{key}" for key in settings.trainer.extra),
            *_among(varied, _LIMITS),
        ]
        _refuse(dict.fromkeys(keys, "which trains no network"), settings.model.name, checked)


def refuse_untunable(config: DictConfig, tuned: Collection[str]) -> None:
    """Trials that differ only after validation would all tie, and the first would be called the best."""
    after = ["false_alarm_rate", "data.test_snr_db"]
    after += ["scorer", "model.scorer"] if config.model.get("task") == "diagnosis" else []
    for key in _among(tuned, after):
        raise InputError(f"{key} has no effect on the validation score, so it cannot be tuned.")


def _among(typed: Collection[str], keys: Collection[str]) -> list[str]:
    """The keys that were set, themselves or a part of them."""
    paths = [f"{one.lstrip('+')}." for one in typed]
    return [key for key in keys if any(path.startswith(f"{key}.") for path in paths)]


def _refuse(reasons: dict[str, str], model: str, typed: Collection[str]) -> None:
    for key in _among(typed, reasons):
        raise NotApplicableError(f"{key} has no effect on {model}, {reasons[key]}.")
