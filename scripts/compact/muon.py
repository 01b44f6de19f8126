"""Muon (Jordan et al. 2024). PyTorch's own takes no convolutions, and works in bfloat16 only."""

from collections.abc import Sequence

import torch
from torch import Tensor

from diffattack.diffusion.orthogonal import orthogonal

MOMENTUM, DECAY = 0.95, 0.05


class Muon(torch.optim.Optimizer):
    """Momentum whose steps are orthogonalised, and about as large as Adam's at the same rate."""

    def __init__(self, weights: Sequence[Tensor], rate: float) -> None:
        super().__init__(weights, {"lr": rate})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            gradient = weight.grad.flatten(1)
            velocity = self.state[weight].setdefault("velocity", torch.zeros_like(gradient))
            direction = gradient.lerp(velocity.lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
            update = orthogonal(direction).reshape(weight.shape) * 0.2 * max(gradient.shape) ** 0.5
            weight.mul_(1 - group["lr"] * DECAY).sub_(update, alpha=group["lr"])
