"""Soft limits on each pixel's change, against what shows long before PSNR or SSIM notice it."""

import torch
from torch import Tensor

from diffattack.attacks.smoothing import Blur

LUMA = (0.299, 0.587, 0.114)
BLACK = 0.04  # Added to a pixel's brightness, so that black may change a little.
FAINT = 0.003  # A line that smooth skin may take.
# Deviations of blurs, as shares of the window's side.
GRAIN, EDGE, REACH, LINE = (pixels / 192 for pixels in (0.7, 2.0, 1.8, 2.5))


class Caps:
    """`window` is the side of the whole window at the scale of `images`, which are cut from it."""

    def __init__(
        self,
        images: Tensor,
        window: int,
        chroma: float | None = None,
        contrast: float | None = None,
        lines: float | None = None,
    ) -> None:
        self.chroma = chroma
        self.luma = torch.tensor(LUMA, device=images.device).view(1, 3, 1, 1)
        self.coloured = (images.amax(1) - images.amin(1)).amax((1, 2)).view(-1, 1, 1, 1) > 2 / 255
        light = self._light(images)
        self.room = None if contrast is None else contrast * (light + BLACK)
        self.line_room = None
        if lines is not None:
            grain, edge, reach, self.blur = (
                Blur(images.shape[-1], share * window, images.device)
                for share in (GRAIN, EDGE, REACH, LINE)
            )
            light = grain(light)
            self.line_room = FAINT + lines * reach((light - edge(light)).square()).sqrt()

    def __call__(self, change: Tensor) -> Tensor:
        if self.chroma is None and self.room is None and self.line_room is None:
            return change
        light = self._light(change)
        if self.line_room is not None:  # A line where the photo has none is a second brow or lip.
            fine = light - self.blur(light)
            excess = fine * (1 - _share(fine, self.line_room))
            change, light = change - excess, light - excess
        if self.chroma is not None:  # A grey photo gets no colour at all.
            colour = (change - light) / 2
            power = colour.square().sum(1, keepdim=True) + self.chroma**2 + 1e-12
            change = light + colour * (self.chroma * power.rsqrt() * self.coloured)
        if self.room is not None:  # Lightening is cheap in SSIM near edges, and turns eyes hazy.
            change = change * _share(light, self.room)
        return change

    def _light(self, images: Tensor) -> Tensor:
        return (images * self.luma).sum(1, keepdim=True)


def _share(light: Tensor, room: Tensor) -> Tensor:
    """How much of `light` to keep: nearly all of a little, and never more than `room`."""
    return (1 + (light / room).square()).rsqrt()
