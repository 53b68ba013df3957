"""Bounds the cost of fitting, however long the healthy recordings are."""

import torch

from faultshot.parts.examples import Examples


def thinned(examples: Examples, most: int) -> Examples:
    """Up to `most` rows, spread evenly."""
    count = min(len(examples), most)
    return examples.select(torch.arange(count) * len(examples) // count)
