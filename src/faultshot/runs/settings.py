"""A job's validated settings, with its data module and its method's parts already built."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, InstanceOf, NonNegativeInt, PositiveInt, model_validator

from faultshot.data.signals import Scenario, SignalData
from faultshot.data.sounds import SoundData
from faultshot.heads.distance import Distance, Minkowski
from faultshot.parts.stage import Stage
from faultshot.training.forest import RandomForest
from faultshot.training.learner import Learner
from faultshot.training.settings import Budget, Hardware, Settings


class Method(Settings):
    name: str
    task: Literal["diagnosis", "detection"]
    published: bool = False
    modified: bool = False
    changes: dict[str, bool] = Field(default_factory=dict)
    window: PositiveInt | None = None
    """The default of `data.window`."""
    pooled: bool = False
    """Whether the stages learn from all machines together, rather than from each by itself."""
    stages: dict[str, Stage | Learner]
    distance: Distance = Field(default_factory=Minkowski)
    scorer: Stage | Learner | None = None
    classifier: RandomForest | None = None

    @model_validator(mode="after")
    def _scores_sounds_only(self) -> Self:
        if (self.scorer is None) == (self.task == "detection"):
            raise ValueError("a detection method needs a scorer, and a diagnosis method takes none")
        return self

    @property
    def variant(self) -> str:
        if not self.published:
            return "faultshot's own"
        changes = [name for name, is_on in self.changes.items() if is_on]
        if not all(getattr(stage, "trained", True) for stage in self.stages.values()):
            changes.append("untrained")
        return f"modified: {', '.join(changes)}" if changes else "as published"


class Tracking(Settings):
    mode: Literal["offline", "online", "disabled"]
    project: str
    entity: str | None


class JobSettings(Settings):
    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
    seed: NonNegativeInt
    shots: Annotated[int, Field(ge=1, le=1000)]
    trials: Annotated[int, Field(ge=1, le=2000)]
    false_alarm_rate: Annotated[float, Field(gt=0, le=0.5)]
    enroll_from: Path | None
    pictures: bool
    out: Path | None
    data: InstanceOf[SignalData] | InstanceOf[SoundData]
    scenario: Scenario
    model: Method
    budget: Budget
    trainer: Hardware
    logger: Tracking

    @model_validator(mode="after")
    def _model_suits_data(self) -> Self:
        if isinstance(self.data, SoundData) != (self.model.task == "detection"):
            experiment = "detect" if self.model.task == "detection" else "diagnose"
            raise ValueError(
                f"{self.model.name} is a {self.model.task} method: use it with +experiment={experiment}"
            )
        if self.enroll_from and self.model.classifier:
            raise ValueError(f"{self.model.name} saves no monitor, so it cannot use enroll_from")
        return self
