"""A job's validated settings, with its data module and its method's parts already built."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    InstanceOf,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from faultshot.data.signals import Scenario, SignalData
from faultshot.data.sounds import SoundData
from faultshot.heads.distance import Distance, Minkowski
from faultshot.heads.settings import MonitorSettings
from faultshot.training.classifier import Classifier
from faultshot.training.fitting import Step
from faultshot.training.settings import Budget, Settings
from faultshot.training.trainable import Trainable
from faultshot.training.trainer_settings import TrainerSettings


class MethodSettings(Settings):
    name: str
    task: Literal["diagnosis", "detection"]
    published: bool = False
    modified: bool = False
    changes: dict[str, bool] = Field(default_factory=dict)
    overridden: list[str] = Field(default_factory=list)
    """The settings in which a published method differs from its file in faultshot."""
    custom: bool = False
    """Whether the method is the user's."""
    window: PositiveInt | None = None
    """The default of `data.window`."""
    pooled: bool = False
    """Whether the stages learn from all machines together, rather than from each by itself."""
    clip_seconds: PositiveFloat | None = 10
    """For sounds: windows are as long as the usual clip, up to this. With None they are about 0.2 s."""
    stages: dict[str, Step]
    distance: Distance = Field(default_factory=Minkowski)
    scorer: Step | None = None
    """By default `Residual`."""
    classifier: Classifier | None = None

    @model_validator(mode="after")
    def _has_one_head(self) -> Self:
        if self.scorer and self.classifier:
            raise ValueError(f"{self.name} saves no monitor, so it takes no scorer")
        return self

    @property
    def trainables(self) -> list[Trainable]:
        return [step for step in (*self.stages.values(), self.scorer) if isinstance(step, Trainable)]

    @property
    def variant(self) -> str:
        if self.custom:
            return "custom"
        if not self.published:
            return "baseline" if self.classifier else "faultshot's own"
        changes = [name for name, is_on in self.changes.items() if is_on] + self.overridden
        if not all(step.trained for step in self.trainables):
            changes.append("untrained")
        return f"modified: {', '.join(changes)}" if changes else "as published"


class WandbSettings(Settings):
    mode: Literal["offline", "online", "disabled"]
    project: str
    entity: str | None
    tags: list[str] = Field(default_factory=list)

    @field_validator("mode", mode="before")
    @classmethod
    def _older_names(cls, mode: object) -> object:
        """W&B takes these from WANDB_MODE too."""
        return {"dryrun": "offline", "run": "online", "": "offline"}.get(str(mode), mode)


class JobSettings(Settings):
    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
    seed: NonNegativeInt
    shots: Annotated[int, Field(ge=1, le=1000)]
    trials: Annotated[int, Field(ge=1, le=2000)]
    false_alarm_rate: Annotated[float, Field(gt=0, le=0.5)]
    enroll_from: Path | None
    monitor: MonitorSettings
    pictures: bool | Literal["vector"]
    out: Path | None
    data: InstanceOf[SignalData] | InstanceOf[SoundData]
    scenario: Scenario
    model: MethodSettings
    budget: Budget
    trainer: TrainerSettings
    callbacks: dict[str, partial]
    logger: InstanceOf[WandbSettings] | partial
    """W&B's settings, or what makes any other Lightning logger."""

    @property
    def monitor_settings(self) -> MonitorSettings:
        return self.monitor.model_copy(update={"false_alarm_rate": self.false_alarm_rate})

    @model_validator(mode="after")
    def _model_suits_data(self) -> Self:
        if isinstance(self.data, SoundData) != (self.model.task == "detection"):
            experiment = "detect" if self.model.task == "detection" else "diagnose"
            raise ValueError(
                f"{self.model.name} is a {self.model.task} method: use it with +experiment={experiment}"
            )
        if "false_alarm_rate" in self.monitor.model_fields_set:
            raise ValueError("set false_alarm_rate=, not monitor.false_alarm_rate=")
        if self.enroll_from and self.model.classifier:
            raise ValueError(f"{self.model.name} saves no monitor, so it cannot use enroll_from")
        return self
