"""A prior that wants few edges, and strong ones, wherever the picture has changed."""

import torch
from torch import Tensor

from diffattack.attacks.smoothing import Blur

FINE, COARSE = 1 / 256, 3 / 256  # Deviations of blurs, as shares of the window's side.
GRAIN = 0.006  # An edge fainter than this is the skin's own.
CHANGED = 0.02  # The change of light at which the prior has half its weight.


class Edges:
    """A half-erased brow beside a half-drawn one is two faint edges where a photo has one.

    The cost is concave in an edge's energy, so it pulls hardest on the faint ones.
    """

    def __init__(self, sources: Tensor) -> None:
        side = sources.shape[-1]
        self.fine, self.coarse = (Blur(side, s * side, sources.device) for s in (FINE, COARSE))
        self.light = sources.mean(1, keepdim=True)

    def cost(self, images: Tensor) -> Tensor:
        """(B,), for (B, 3, S, S)."""
        light = images.mean(1, keepdim=True)
        with torch.no_grad():
            changed = self.coarse((light - self.light).square()).sqrt()
        energy = self.fine((self.fine(light) - self.coarse(light)).square())
        return (changed / (changed + CHANGED) * (energy / GRAIN**2).log1p()).mean((1, 2, 3))
