"""How long to train."""

import math
from typing import Literal, Self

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
    """One model's length of training under each budget."""

    quick: Length = Length(steps=20)
    standard: Length = Length(steps=1000)
    paper: Length = Length(epochs=100)


class Budget(Settings):
    name: Literal["quick", "standard", "paper"] = "standard"
    steps: PositiveInt | None = None
    """Replaces every model's own number of batches."""
    seeds: PositiveInt = 1
    """How often the sensitivity sweep repeats each point."""
