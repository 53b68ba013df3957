"""The sound report's feature extractor: the MobileFaceNet of its Table 1."""

import math
from typing import Any, Literal

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.grad import conv2d_weight

from faultshot.parts.stage import Stage

FEATURES = 128
# Expansion factor, channels, repeats, and the stride of the first repeat.
_BOTTLENECKS = ((2, 64, 5, 2), (4, 128, 1, 2), (2, 128, 6, 2), (4, 128, 1, 2), (2, 128, 2, 1))
_TOTAL_STRIDE = 32
# The early maps are up to 32 times the input. Scoring takes them a few clips at a time, to stay in cache.
_EARLY_LAYERS = 8
_INPUT_BYTES_PER_PASS = 2**19


class MobileFaceNet(Stage, kind="mobilefacenet"):
    """Maps log-mels (batch, bands, frames) to 128 features. `mean` and `spread` scale the dB values.

    The global kernel is sized for `bands` by `frames`; the last map of any other length is pooled to fit.
    """

    def __init__(
        self,
        bands: PositiveInt,
        frames: PositiveInt,
        mean: float = 0.0,
        spread: PositiveFloat = 1.0,
        scoring_precision: Literal["float32", "bfloat16"] = "float32",
    ) -> None:
        super().__init__()
        self.mean, self.spread = mean, spread
        self.scoring_dtype = getattr(torch, scoring_precision)
        self.last_map = (math.ceil(bands / _TOTAL_STRIDE), math.ceil(frames / _TOTAL_STRIDE))
        body: list[nn.Module] = [_Unit(1, 64, 3, stride=2), _Unit(64, 64, 3, depthwise=True)]
        width = 64
        for expansion, channels, repeats, stride in _BOTTLENECKS:
            for repeat in range(repeats):
                body.append(_Bottleneck(width, channels, expansion, 1 if repeat else stride))
                width = channels
        self.body = nn.Sequential(*body, _Unit(width, 512, 1))
        self.head = nn.Sequential(
            _Unit(512, 512, self.last_map, depthwise=True, linear=True), _Unit(512, FEATURES, 1, linear=True)
        )
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, log_mel: Tensor) -> Tensor:
        # Channels last, which every later layer keeps: the fast layout on CPUs and GPUs alike.
        image = ((log_mel - self.mean) / self.spread).contiguous()[..., None].permute(0, 3, 1, 2)
        if self.training:
            maps = self.body(image)
        else:
            image, early, late = (
                image.to(self.scoring_dtype),
                self.body[:_EARLY_LAYERS],
                self.body[_EARLY_LAYERS:],
            )
            passes = image.split(max(1, _INPUT_BYTES_PER_PASS // image[0].nbytes))
            maps = late(torch.cat([early(clips) for clips in passes]))
        if maps.shape[2:] != self.last_map:
            maps = F.adaptive_avg_pool2d(maps, self.last_map)
        return self.head(maps).flatten(1).float()


class _Bottleneck(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, expansion: int, stride: int) -> None:
        wide = inputs * expansion
        super().__init__(
            _Unit(inputs, wide, 1),
            _Unit(wide, wide, 3, stride, depthwise=True),
            _Unit(wide, outputs, 1, linear=True),
        )
        self.residual = stride == 1 and inputs == outputs

    def forward(self, maps: Tensor) -> Tensor:
        result = super().forward(maps)
        return result.add_(maps) if self.residual else result


class _Unit(nn.Module):
    """Convolution, batch norm and, unless linear, PReLU."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int | tuple[int, int],
        stride: int = 1,
        depthwise: bool = False,
        linear: bool = False,
    ) -> None:
        super().__init__()
        groups = inputs if depthwise else 1
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, int(kernel == 3), groups=groups, bias=False)
        self.norm = nn.BatchNorm2d(outputs)
        self.slope = None if linear else nn.Parameter(torch.full((outputs,), 0.25))
        self.strided_depthwise = depthwise and stride > 1

    def forward(self, maps: Tensor) -> Tensor:
        if not self.training:
            maps = self._folded(maps)
        elif self.strided_depthwise and maps.dtype == torch.bfloat16:
            maps = self.norm(_StridedDepthwise.apply(maps, self.conv.weight.to(maps.dtype)))
        else:
            maps = self.norm(self.conv(maps))
        return maps if self.slope is None else _PRelu.apply(maps, self.slope.to(maps.dtype))

    def _folded(self, maps: Tensor) -> Tensor:
        conv, norm = self.conv, self.norm
        assert norm.running_mean is not None and norm.running_var is not None
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        weight, bias = conv.weight * scale.view(-1, 1, 1, 1), norm.bias - norm.running_mean * scale
        return F.conv2d(
            maps, weight.to(maps.dtype), bias.to(maps.dtype), conv.stride, conv.padding, 1, conv.groups
        )


class _PRelu(torch.autograd.Function):
    """Torch's own backward pass is not vectorised on CPUs, and would take most of a step."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, slope: Tensor) -> Tensor:
        ctx.save_for_backward(maps, slope)
        return F.prelu(maps, slope)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        maps, slope = ctx.saved_tensors
        above = torch.ops.aten.threshold_backward(gradient, maps, 0)
        below = gradient - above
        return above.addcmul_(below, slope[:, None, None]), below.mul_(maps).sum((0, 2, 3))


class _StridedDepthwise(torch.autograd.Function):
    """3 x 3 with stride 2. Its input gradient is a stride-1 convolution: the stock bfloat16 one is slow."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(maps, weight)
        return F.conv2d(maps, weight, None, 2, 1, 1, len(weight))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        maps, weight = ctx.saved_tensors
        spread_out = torch.zeros_like(maps)
        spread_out[..., ::2, ::2] = gradient
        return (
            F.conv2d(spread_out, weight.flip(2, 3), None, 1, 1, 1, len(weight)),
            conv2d_weight(maps, weight.shape, gradient, 2, 1, 1, len(weight)),
        )
