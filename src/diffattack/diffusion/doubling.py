"""A decoder's enlargements, at four ninths of their cost."""

import torch
from torch import nn
from torch.nn import functional as F

DOUBLING = (2, "nearest")


def fuse_doublings(decoder: nn.Module) -> None:
    """Doubling each pixel and then a 3 x 3 convolution is one transposed convolution of 4 x 4."""
    from diffusers.models.upsampling import Upsample2D

    for name, layer in list(decoder.named_modules()):
        if isinstance(layer, Upsample2D):
            decoder.set_submodule(name, _fused(layer.conv))
        elif isinstance(layer, nn.Sequential):  # A tiny decoder has them as two layers.
            for index, first in enumerate(layer):
                if isinstance(first, nn.Upsample) and (first.scale_factor, first.mode) == DOUBLING:
                    layer[index], layer[index + 1] = nn.Identity(), _fused(layer[index + 1])


def _fused(conv: nn.Module) -> nn.Module:
    assert isinstance(conv, nn.Conv2d)
    # Each tap of the new kernel gathers the up to four old ones that fall on copies of one pixel.
    taps = F.avg_pool2d(F.pad(conv.weight.float(), (1, 1, 1, 1)), 2, 1, divisor_override=1)
    weight = taps.flip(2, 3).transpose(0, 1)
    fused = nn.ConvTranspose2d(conv.in_channels, conv.out_channels, 4, 2, 1, device="meta")
    weight = weight.to(conv.weight.dtype).contiguous(memory_format=torch.channels_last)
    fused.weight, fused.bias = nn.Parameter(weight, requires_grad=False), conv.bias
    return fused
