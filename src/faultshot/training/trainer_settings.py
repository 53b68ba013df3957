"""The `trainer` config group: a few choices of ours, and any argument of Lightning's Trainer."""

import inspect
from typing import Any, Literal, Self

import torch
from pydantic import ConfigDict, NonNegativeFloat, PositiveInt, model_validator
from pytorch_lightning import Trainer

from faultshot.errors import InputError
from faultshot.training.devices import choose_accelerator, cuda_problem, device_name, has_native_bfloat16
from faultshot.training.settings import Settings

_PRECISIONS = {"float32": "32-true", "bfloat16": "bf16-mixed"}
_GROUPS = ("callbacks", "logger")
_WITHOUT_EFFECT = {
    "checkpoint_seconds",
    "default_root_dir",
    "enable_checkpointing",
    "enable_model_summary",
    "enable_progress_bar",
}
"""On the weights and the logged losses."""


class TrainerSettings(Settings):
    model_config = ConfigDict(extra="allow")

    accelerator: str = "auto"
    devices: PositiveInt | list[int] | Literal["auto", -1] = 1
    precision: str | int = "auto"
    checkpoint_seconds: NonNegativeFloat = 20.0

    @model_validator(mode="after")
    def _known_to_the_trainer(self) -> Self:
        for name in self.extra:
            if name in _GROUPS:
                raise InputError(f"trainer.{name}: choose it with the config group, as {name}=NAME.")
            if name not in inspect.signature(Trainer.__init__).parameters:
                raise InputError(f"trainer.{name}: there is no such setting.")
        return self

    @property
    def extra(self) -> dict[str, Any]:
        return self.model_extra or {}

    @property
    def converts_weights(self) -> bool:
        """Whether the module itself trains in another type than float32, which scoring uses."""
        return str(self.precision) in ("64", "64-true", "16-true", "bf16-true")

    @property
    def device_count(self) -> int:
        if self.devices in ("auto", -1):
            return torch.cuda.device_count() if choose_accelerator(self.accelerator) == "cuda" else 1
        return len(self.devices) if isinstance(self.devices, list) else int(self.devices)

    def resolved(self, mixed_precision: bool) -> dict[str, Any]:
        """The Trainer's arguments on this machine, for a model that does or does not suit bfloat16."""
        accelerator, precision = choose_accelerator(self.accelerator), self.precision
        if precision == "auto":
            precision = "bfloat16" if mixed_precision and has_native_bfloat16(accelerator) else "float32"
        precision = _PRECISIONS.get(str(precision), precision)
        devices = self.devices if isinstance(self.devices, list) else self.device_count
        return {"accelerator": accelerator, "devices": devices, "precision": precision} | self.extra

    def key(self, mixed_precision: bool) -> dict[str, Any]:
        """All that can change a training's result."""
        arguments = self.resolved(mixed_precision)
        kept = {name: value for name, value in arguments.items() if name not in _WITHOUT_EFFECT}
        return kept | {"device": device_name(arguments["accelerator"])}

    def describe(self, mixed_precision: list[bool]) -> str:
        """The device line of a run, given whether each of its models suits bfloat16."""
        threads = f"{torch.get_num_threads()} threads"
        if not mixed_precision:
            return f"1 x cpu, {threads}, no network to train"
        arguments = [self.resolved(suits) for suits in mixed_precision]
        names = {theirs: ours for ours, theirs in _PRECISIONS.items()}
        precisions = sorted({names.get(one["precision"], str(one["precision"])) for one in arguments})
        device = device_name(arguments[0]["accelerator"])
        line = f"{self.device_count} x {device}, {threads}, training in {' and '.join(precisions)}"
        if self.accelerator == "auto" and device == "cpu" and torch.cuda.device_count():
            line += f" (CUDA cannot be used: {cuda_problem()})"
        return line
