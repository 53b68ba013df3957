"""A layer of the deep convolutional autoencoder: tanh units, max pooling, and a decoder with tied weights."""

import functools

import torch
from torch import Tensor
from torch.nn import functional

from faultshot.networks.pooled_convolution import PooledConvolution, as_image, as_map


class ConvolutionalAutoencoder(PooledConvolution, kind="convolutional_autoencoder"):
    """As tanh is increasing, it is applied after the pooling, to fewer values."""

    def pooled(self, activations: Tensor) -> Tensor:
        return _tanh(functools.reduce(torch.maximum, self.blocks(activations).unbind(2)))

    def reconstruct(self, visible: Tensor) -> Tensor:
        """Decode from each block's largest unit, left in its place."""
        size = (1, self.pool)
        peaks, places = functional.max_pool2d(as_image(self.analyse(visible)), size, return_indices=True)
        return self.synthesise(as_map(functional.max_unpool2d(_tanh(peaks), places, size)))


def _tanh(values: Tensor) -> Tensor:
    """On a CPU, torch's sigmoid is several times as fast as its tanh."""
    return (2 * values).sigmoid_().mul(2).sub_(1)
