"""What faultshot's own LightningModules share. A module of yours needs none of it."""

import inspect
import math
from collections.abc import Callable
from typing import Any, ClassVar

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR, LRScheduler, ReduceLROnPlateau

from faultshot.data.loaders import Batch, split_validation
from faultshot.features.standardise import Standardise
from faultshot.parts.examples import Examples
from faultshot.parts.stage import Stage

OptimizerFactory = Callable[..., torch.optim.Optimizer] | None
SchedulerFactory = Callable[..., LRScheduler] | None

NOT_SAVED = ["optimizer", "scheduler"]
"""Callables among the hyperparameters would make a checkpoint unsafe to load."""
_LENGTH_ARGUMENTS = {"T_max", "total_steps", "total_iters"}


class Model(LightningModule):
    """One loss under Lightning's automatic optimisation, so that every Trainer argument applies.

    Args:
        learning_rate: Used unless `optimizer` sets its own.
        optimizer: Makes an optimiser from parameters, as `partial(torch.optim.SGD, momentum=0.9)` does.
        scheduler: Makes a scheduler from the optimiser, in place of the model's own. It steps with each
            batch, and a `T_max`, `total_steps` or `total_iters` that it leaves open is the training's length.
            `ReduceLROnPlateau` follows `val/loss` instead.
    """

    mixed_precision: ClassVar[bool] = True
    """Whether a run's `precision: auto` may mean bfloat16."""
    export_only: ClassVar[tuple[str, ...]] = ()
    """Hyperparameters that leave the weights as they are, so that their values share one training."""
    default_optimizer: ClassVar[type[torch.optim.Adam]] = torch.optim.Adam
    betas: ClassVar[tuple[float, float]] = (0.9, 0.999)

    hparams: Any
    phases = 1
    """How many trainings follow each other in one fit. A run's budget holds for each."""

    def __init__(
        self, learning_rate: float, optimizer: OptimizerFactory, scheduler: SchedulerFactory
    ) -> None:
        super().__init__()
        self.learning_rate = getattr(optimizer, "keywords", {}).get("lr", learning_rate)
        self.make_optimizer, self.make_scheduler = optimizer, scheduler
        self.is_initialised = nn.Buffer(torch.tensor(False))

    def initialise(self, x: Tensor) -> None:
        """Fit what depends on the data but is not trained, such as scales. By default, on the first batch."""

    def prepare(self, healthy: Examples) -> None:
        """Initialise on a larger sample than one batch, and refuse data that cannot be learned from."""
        self.initialise(sample_of(healthy))
        self.is_initialised.fill_(True)

    def split(self, healthy: Examples, share: float) -> tuple[Examples, Examples]:
        """A run's training and validation rows. A fixed front end can be applied here, once for all epochs."""
        return split_validation(healthy, share)

    def to_stage(self, healthy: Examples) -> Stage:
        """The trained part that a monitor keeps, which needs no Lightning."""
        raise NotImplementedError

    def exhibits(self, healthy: Examples) -> dict[str, dict[str, Tensor]]:
        """Titled panels for a run's report, by the name of their figure."""
        return {}

    def rate_factor(self, step: int, steps: float) -> float:
        """The model's own schedule, as a multiple of the learning rate."""
        return 1.0

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.parameters())}]

    @property
    def total_steps(self) -> float:
        steps = self.trainer.estimated_stepping_batches
        return math.inf if steps < 0 else steps

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        if not self.is_initialised:
            self.initialise(batch.x)
            self.is_initialised.fill_(True)

    def predict_step(self, batch: Batch) -> Tensor:
        return self(batch.x)

    def log_losses(self, loss: Tensor, **terms: Tensor) -> Tensor:
        """Log a loss and its terms where a logger or an epoch's end reads them: each takes a millisecond."""
        every = self.trainer.log_every_n_steps  # type: ignore[attr-defined]
        if every and ((self.global_step + 1) % every == 0 or self.trainer.is_last_batch):
            self.log("train/loss", loss, prog_bar=True, batch_size=1)
            self.log_dict({f"train/{name}_loss": term for name, term in terms.items()}, batch_size=1)
        return loss

    def configure_optimizers(self) -> Any:
        if self.make_optimizer:
            optimizer = self.make_optimizer(self.parameter_groups(), lr=self.learning_rate)
        else:
            fused = not self.trainer.gradient_clip_val  # Mixed precision cannot clip for a fused optimiser.
            optimizer = self.default_optimizer(
                self.parameter_groups(), self.learning_rate, self.betas, fused=fused
            )
        steps, scheduler = self.total_steps, None
        if self.make_scheduler:
            names = inspect.signature(self.make_scheduler).parameters.keys() & _LENGTH_ARGUMENTS
            open_names = names - getattr(self.make_scheduler, "keywords", {}).keys()
            scheduler = self.make_scheduler(optimizer, **dict.fromkeys(open_names, steps))
        elif type(self).rate_factor is not Model.rate_factor:
            scheduler = LambdaLR(optimizer, lambda step: self.rate_factor(step, steps))
        if scheduler is None:
            return optimizer
        timing: dict[str, Any] = {"interval": "step"}
        if isinstance(scheduler, ReduceLROnPlateau):
            timing = {"monitor": "val/loss", "frequency": self.trainer.check_val_every_n_epoch or 1}
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, **timing}}


class Scaler(nn.Module):
    """Gives each channel mean 0 and variance 1; with `jointly`, they share one scale."""

    def __init__(self, *shape: int, jointly: bool = False) -> None:
        super().__init__()
        self.jointly = jointly
        self.mean, self.scale = nn.Buffer(torch.zeros(shape)), nn.Buffer(torch.ones(shape))

    @torch.no_grad()
    def fit(self, rows: Tensor) -> None:
        axes = [0, *(axis for axis, size in enumerate(self.mean.shape, 1) if size == 1)]
        variance, mean = torch.var_mean(rows.double(), axes, correction=0, keepdim=True)
        scale = (variance.mean() if self.jointly else variance[0]).sqrt()
        self.mean.copy_(mean[0])
        self.scale.copy_(scale.where(scale > 0, 1))

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.mean).div_(self.scale)

    def inverse(self, rows: Tensor) -> Tensor:
        return rows * self.scale + self.mean

    def to_stage(self) -> Standardise:
        stage = Standardise(self.jointly)
        stage.remember(mean=self.mean, scale=self.scale)
        return stage


def sample_of(healthy: Examples, most: int = 512, most_values: int = 2**22) -> Tensor:
    """Random rows, fewer where each is large."""
    count = min(most, max(8, most_values // healthy.rows[torch.arange(1)].numel()))
    return healthy.rows[torch.randperm(len(healthy))[:count]]


def set_momentum(network: nn.Module, momentum: float, steps: float) -> None:
    """Raises batch norm's `momentum` where a training is too short for it to forget its first values."""
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.momentum = min(1.0, max(momentum, 10 / steps))


def fixed_generator(seed: int) -> torch.Generator:
    """For validation, whose loss must change only when the weights do."""
    return torch.Generator().manual_seed(seed)


def compute_dtype(x: Tensor) -> torch.dtype:
    """What the Trainer's precision asks for, for layers that autocast does not reach."""
    device = x.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else x.dtype
