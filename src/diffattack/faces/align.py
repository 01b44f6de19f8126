"""Five-point alignment as a differentiable warp."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from diffattack.faces.face import Face, Points
from diffattack.faces.window import resize
from diffattack.photos import Pixels

# Bilinear sampling skips pixels once it strides further than this, so shrink first.
LONGEST_STRIDE = 2.0


def similarity(points: Tensor, goal: Tensor) -> Tensor:
    """The (..., 2, 3) least-squares rotation, scale and shift of (..., N, 2) `points` to `goal`."""
    start, end = points.mean(-2, keepdim=True), goal.mean(-2, keepdim=True)
    (x, y), (u, v) = (points - start).unbind(-1), (goal - end).unbind(-1)
    spread = (x * x + y * y).sum(-1)
    a, b = (x * u + y * v).sum(-1) / spread, (x * v - y * u).sum(-1) / spread
    linear = torch.stack([a, -b, b, a], -1).unflatten(-1, (2, 2))
    return torch.cat([linear, end.mT - linear @ start.mT], -1)


def placement(template: Tensor, landmarks: Tensor) -> Tensor:
    """The (..., 2, 3) map from a crop's pixels to the photo's.

    It inverts the fit of the landmarks to the template, with which recognisers are trained and
    deployed. Fitting the other way round would crop a turned face several per cent tighter.
    """
    linear, shift = similarity(landmarks, template).split(2, -1)
    inverse = linear.mT / linear[..., :1].square().sum(-2, keepdim=True)
    return torch.cat([inverse, -inverse @ shift], -1)


def sample(images: Tensor, matrix: Tensor, size: tuple[int, int]) -> Tensor:
    """Resample to `size` (height, width). `matrix` (B, 2, 3) maps result pixels into `images`."""
    height, width = images.shape[2:]
    unit = torch.stack([(matrix[:, 0] * 2) / width, (matrix[:, 1] * 2) / height], 1)
    rows, columns = (torch.arange(extent, device=images.device) for extent in size)
    x, y = (
        unit[:, axis, 0, None, None] * columns
        + (unit[:, axis, 1, None] * rows + unit[:, axis, 2, None] + 1 / extent - 1)[..., None]
        for axis, extent in enumerate((width, height))
    )
    return F.grid_sample(images, torch.stack([x, y], -1), align_corners=False)


def warp(images: Tensor, landmarks: Tensor, template: Tensor, size: tuple[int, int]) -> Tensor:
    """Crops of (B, C, H, W) `images` in which (B, 5, 2) `landmarks` land on (5, 2) `template`."""
    return sample(images, placement(template, landmarks), size)


def aligned_crop(pixels: Pixels, face: Face, template: Points, size: tuple[int, int]) -> Tensor:
    """One (3, height, width) crop in [0, 1]. Its cost follows the face's size, not the photo's."""
    matrix = placement(torch.tensor(template), torch.tensor(face.landmarks)).numpy()
    stride = float(np.hypot(*matrix[:, 0]))
    corners = np.array([[x, y, 1] for x in (0, size[1]) for y in (0, size[0])]) @ matrix.T
    extent = np.array(pixels.shape[1::-1])
    low = np.clip(corners.min(0) - 2 * stride - 1, 0, extent - 1).astype(int)
    high = np.clip(corners.max(0) + 2 * stride + 1, low + 1, extent).astype(int)
    region = torch.tensor(pixels[low[1] : high[1], low[0] : high[0]]).permute(2, 0, 1)[None]
    landmarks = face.landmarks - low
    if stride > LONGEST_STRIDE:
        shrunk = np.ceil((high - low) * 1.5 / stride).astype(int)
        region = resize(region, (int(shrunk[1]), int(shrunk[0])))
        landmarks = (landmarks + 0.5) * shrunk / (high - low) - 0.5
    points, goal = (torch.tensor(p, dtype=torch.float32) for p in (landmarks[None], template))
    return warp(region / 255, points, goal, size)[0]
