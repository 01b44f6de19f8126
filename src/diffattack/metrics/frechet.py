"""The Frechet distance between two sets of images. PyTorch is loaded only for their features."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from diffattack.errors import DiffAttackError, UsageError

if TYPE_CHECKING:
    import torch

    from diffattack.metrics.features import Features


def load_features(
    name: Literal["dinov2", "inception"],
    weights: Path | None = None,
    device: torch.device | str = "cpu",
) -> Features:
    """`weights` is DINOv2's folder or Inception's file. Without it, they are downloaded."""
    from diffattack.metrics.features import EXTRACTORS

    if name not in EXTRACTORS:
        raise UsageError(f"{name}: no such features. Use one of: {', '.join(EXTRACTORS)}.")
    return EXTRACTORS[name](weights, device)


def frechet_distance(a: NDArray[Any], b: NDArray[Any]) -> float:
    """Between Gaussians fitted to (N, D) and (M, D) features; squared, as FID is reported.

    With covariances A'A and B'B, the trace of their product's root is the sum of the singular
    values of AB'. That needs no D x D root, which is slow, and inexact when N < D.
    """
    if min(len(a), len(b)) < 2:
        raise DiffAttackError("A Frechet distance needs two images or more on each side.")
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    first, second = (_covariance_factor(x) for x in (a, b))
    shared = np.linalg.norm(first @ second.T, "nuc")
    own = sum(np.square(x).sum() for x in (a.mean(0) - b.mean(0), first, second))
    return max(float(own - 2 * shared), 0.0)


def _covariance_factor(features: NDArray[np.float64]) -> NDArray[np.float64]:
    """An A of at most D rows for which A'A is the covariance."""
    centred = (features - features.mean(0)) / np.sqrt(len(features) - 1)
    return np.asarray(np.linalg.qr(centred, "r"), np.float64)
