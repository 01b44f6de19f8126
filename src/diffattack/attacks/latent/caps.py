"""Soft limits on each pixel's change, against what shows long before PSNR or SSIM notice it."""

import torch
from torch import Tensor

LUMA = (0.299, 0.587, 0.114)
BLACK = 0.04  # Added to a pixel's brightness, so that black may change a little.


class Caps:
    def __init__(
        self, images: Tensor, chroma: float | None = None, contrast: float | None = None
    ) -> None:
        self.chroma = chroma
        self.luma = torch.tensor(LUMA, device=images.device).view(1, 3, 1, 1)
        self.coloured = (images.amax(1) - images.amin(1)).amax((1, 2)).view(-1, 1, 1, 1) > 2 / 255
        self.room = None if contrast is None else contrast * (self._light(images) + BLACK)

    def __call__(self, change: Tensor) -> Tensor:
        if self.chroma is None and self.room is None:
            return change
        light = self._light(change)
        if self.chroma is not None:  # A grey photo gets no colour at all.
            colour = (change - light) / 2
            power = colour.square().sum(1, keepdim=True) + self.chroma**2 + 1e-12
            change = light + colour * (self.chroma * power.rsqrt() * self.coloured)
        if self.room is not None:  # Lightening is cheap in SSIM near edges, and turns eyes hazy.
            change = change * (1 + (light / self.room).square()).rsqrt()
        return change

    def _light(self, images: Tensor) -> Tensor:
        return (images * self.luma).sum(1, keepdim=True)
