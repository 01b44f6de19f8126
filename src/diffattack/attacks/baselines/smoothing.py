"""Gaussian blur as matrix products, whose gradient is fast on every device."""

import torch
from torch import Tensor


def gaussian(side: int, deviation: float, device: torch.device) -> Tensor:
    """The symmetric matrix M for which `M @ image @ M` blurs a square image, padded with zeros."""
    index = torch.arange(side, device=device)
    distance = (index - index[:, None]).abs() / deviation
    # The far tail would be denormal numbers, which are slow.
    weights = (-0.5 * distance.square()).exp() * (distance <= 4)
    return weights / weights[side // 2].sum()
