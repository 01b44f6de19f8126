"""Muon (Jordan et al. 2024). PyTorch's own takes no convolutions, and works in bfloat16 only."""

from collections.abc import Sequence

import torch
from torch import Tensor

MOMENTUM, DECAY = 0.95, 0.05
QUINTIC = (3.4445, -4.7750, 2.0315)  # Five rounds of it bring each singular value near 1.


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


def orthogonal(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return orthogonal(matrix.T).T
    matrix, (linear, cubic, quintic) = matrix / (matrix.norm() + 1e-12), QUINTIC
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix
