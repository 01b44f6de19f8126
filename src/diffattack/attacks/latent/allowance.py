"""The quality budget, applied inside the graph so that the gradient spends it well."""

import torch
from torch import Tensor

from diffattack.attacks.attack import Limits
from diffattack.attacks.budget import Dissimilarity

# SSIM is held at two scales of the window. At the coarser one, that of a recogniser's crop, the
# face is 60% of the window and may lose a little over twice as much.
SCALES = {256: 1.0, 144: 1.3}
SHARPNESS = 8  # Of the smooth maximum, which lets every limit that is near steer the gradient.


class Allowance:
    def __init__(self, images: Tensor, limits: Limits) -> None:
        self.psnr = limits.psnr
        self.structure = []
        if limits.ssim is not None:
            lost = 1 - limits.ssim
            self.structure = [(Dissimilarity(images, n), lost * k) for n, k in SCALES.items()]

    def gain(self, change: Tensor, exact: bool = False) -> Tensor:
        """(B,): what to scale each change by. `exact` also scales up, to the tightest limit."""
        if self.psnr is None:
            return change.new_ones(len(change))
        light = change.mean(1, keepdim=True)
        power = change.square().mean((1, 2, 3)) * 10 ** (self.psnr / 10)
        spent = torch.stack([power, *(cost(light) / most for cost, most in self.structure)])
        if exact:
            # The estimates err by a few per cent; rendering trims the excess, on the real measure.
            return (1.02 * spent.amax(0).rsqrt()).clamp(max=1.25)
        bounded = torch.cat([spent, torch.ones_like(spent[:1])]).clamp(min=1e-6)
        return (-(SHARPNESS * bounded.log()).logsumexp(0) / (2 * SHARPNESS)).exp()
