"""A layer of the deep convolutional autoencoder: tanh units, max pooling, and a decoder with tied weights."""

import functools

import torch
from torch import Tensor
from torch.nn import functional

from faultshot.networks.pooled_convolution import Gradients, PooledConvolution, as_image, as_map


class ConvolutionalAutoencoder(PooledConvolution, kind="convolutional_autoencoder"):
    """As tanh is increasing, it is applied after the pooling, to fewer values."""

    def pooled(self, activations: Tensor) -> Tensor:
        return _tanh_(functools.reduce(torch.maximum, self.blocks(activations).unbind(2)))

    @torch.no_grad()
    def denoising_gradients(self, masked: Tensor, clean: Tensor) -> tuple[Gradients, Tensor]:
        """The gradients of the mean squared error of decoding each block's largest unit, and that error.

        They are written out because autograd's unpooling leaves the fast layout. They are computed in the
        precision of `masked`.
        """
        size = (1, self.pool)
        peaks, places = functional.max_pool2d(as_image(self.encode(masked)), size, return_indices=True)

        def unpool(values: Tensor) -> Tensor:
            return as_map(functional.max_unpool2d(as_image(values), places, size))

        codes = _tanh_(as_map(peaks))
        hidden = unpool(codes)
        residual = self.decode(hidden) - clean
        at_output = (residual * (2 / residual.numel())).to(masked.dtype)
        at_codes = self.encode(at_output, biased=False).gather(1, as_map(places))
        at_peaks = at_codes.addcmul_(at_codes, codes.square_(), value=-1)
        gradients = Gradients(
            self.correlation(at_output, hidden) + self.correlation(masked, unpool(at_peaks)),
            at_peaks.float().sum(0).sum(0),
            at_output.float().sum(0).sum(0),
        )
        return gradients, residual.square_().mean()


def _tanh_(values: Tensor) -> Tensor:
    """In place. On a CPU, torch's sigmoid is several times as fast as its tanh."""
    return values.mul_(2).sigmoid_().mul_(2).sub_(1)
