"""How near generated windows lie to real ones, and real ones to generated."""

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

_MOST_WINDOWS = 1024


class NearestDistances(Metric):
    """Two medians of the root-mean-square distance to the nearest window of the other kind.

    From generated to real it measures fidelity, and from real to generated, coverage.
    """

    full_state_update = False
    higher_is_better = False
    generated: list[Tensor]
    real: list[Tensor]

    def __init__(self) -> None:
        super().__init__()
        self.add_state("generated", [], dist_reduce_fx="cat")
        self.add_state("real", [], dist_reduce_fx="cat")

    def update(self, generated: Tensor, real: Tensor) -> None:
        self.generated.append(generated.flatten(1).float())
        self.real.append(real.flatten(1).float())

    def compute(self) -> Tensor:
        generated, real = (
            rows[:: -(-len(rows) // _MOST_WINDOWS)] for rows in map(dim_zero_cat, (self.generated, self.real))
        )
        distances = torch.cdist(generated, real) / real.shape[1] ** 0.5
        return torch.stack([distances.amin(1).median(), distances.amin(0).median()])
