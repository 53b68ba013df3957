"""What a gradient-trained stage is configured as, and what it is given to train with."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pytorch_lightning.loggers import Logger

from faultshot.errors import InputError
from faultshot.parts.digest import derive_seed
from faultshot.parts.examples import Examples
from faultshot.parts.stage import Stage
from faultshot.training.exhibit import Exhibit
from faultshot.training.loop import run_loop
from faultshot.training.settings import Budget, Budgets, Hardware, Settings
from faultshot.training.step_module import StepModule


@dataclass
class Training:
    """The making of one stage: what its learner is given, and a record of what was done."""

    name: str
    seed: int
    checkpoints: Path
    budget: Budget = field(default_factory=Budget)
    hardware: Hardware = field(default_factory=Hardware)
    logger: Logger | None = None
    cached_fit: Callable[["Learner", Examples], Stage] | None = None
    steps: int = 0
    earlier_seconds: float = 0.0
    """Time spent before an interruption."""
    losses: dict[str, list[dict[str, float]]] = field(default_factory=dict)
    exhibits: list[Exhibit] = field(default_factory=list)

    def batches(self, budgets: Budgets, examples: int, batch_size: int) -> int:
        return self.budget.steps or getattr(budgets, self.budget.name).batches(examples, batch_size)

    def check_batch(self, batch: int) -> None:
        """Batch norm needs two windows on each device."""
        if batch < 2 * self.hardware.devices:
            raise InputError(
                f"A batch of {batch} windows is too small for {self.hardware.devices} device(s), which need "
                "2 each: add normal clips, raise model.stages.encoder.batch_size, or use fewer devices."
            )

    def fit(self, learner: "Learner", healthy: Examples) -> Stage:
        """The stage of an inner learner, cached by itself so that several methods can share it."""
        return self.cached_fit(learner, healthy) if self.cached_fit else learner.learn(healthy, self)

    def run(self, module: StepModule, steps: int, phase: str = "") -> None:
        """Train the module in place, resuming if it can. A learner that calls this twice names each phase."""
        title = f"{self.name} {phase}".strip()
        module.seed, module.total_steps = derive_seed(self.seed, phase), steps
        run_loop(module, title, self.checkpoints / f"{len(self.losses)}.ckpt", self.hardware, self.logger)
        self.steps += steps
        self.earlier_seconds += module.earlier_seconds
        self.losses[title] = module.losses


class Learner(Settings):
    """The settings of a stage that has to be trained. They are its cache key."""

    @abstractmethod
    def learn(self, healthy: Examples, training: Training) -> Stage:
        """Build the networks, `training.run` them, and return the part that scores.

        Torch's global generator is seeded for the call, which fixes the initial weights.
        """
