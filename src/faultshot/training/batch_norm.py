"""Batch norm's running averages under any budget."""

from torch import nn


def set_momentum(network: nn.Module, momentum: float, steps: int) -> None:
    """Raises `momentum` where the training is too short for the averages to forget their first values."""
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.momentum = min(1.0, max(momentum, 10 / steps))
