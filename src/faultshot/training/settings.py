"""How long to train, and on what hardware."""

import math
from typing import Literal, Self

import torch
from pydantic import BaseModel, ConfigDict, PositiveInt, model_validator


class Settings(BaseModel):
    """Frozen settings that refuse an unknown key."""

    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True, allow_inf_nan=False)


class Length(Settings):
    """A number of batches or of epochs; with both, whichever is less."""

    steps: PositiveInt | None = None
    epochs: PositiveInt | None = None

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.steps is None and self.epochs is None:
            raise ValueError("give steps or epochs")
        return self

    def batches(self, examples: int, batch_size: int) -> int:
        by_epochs = self.epochs and self.epochs * max(1, examples // batch_size)
        return int(min(self.steps or math.inf, by_epochs or math.inf))


class Budgets(Settings):
    """One learner's length of training under each budget."""

    quick: Length
    standard: Length
    paper: Length


class Budget(Settings):
    name: Literal["quick", "standard", "paper"] = "standard"
    steps: PositiveInt | None = None
    """Replaces every learner's own number of batches."""
    seeds: PositiveInt = 1
    """How often the sensitivity sweep repeats each point."""


class Hardware(Settings):
    accelerator: Literal["auto", "cpu", "gpu", "cuda", "mps"] = "auto"
    devices: PositiveInt = 1
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    checkpoint_seconds: float = 20.0

    def compute_dtype(self, device: torch.device) -> torch.dtype:
        """bfloat16 only where it is native: emulated, it is slower than float32."""
        if self.precision != "auto":
            return getattr(torch, self.precision)
        if device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        return torch.bfloat16 if native else torch.float32
