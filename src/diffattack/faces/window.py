"""The square around a face in which an attack works."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from diffattack.faces.face import Face, Points
from diffattack.photos import Pixels

# A window this close to the photo's shorter side takes all of it, as for CelebA-HQ and FFHQ.
WHOLE_FRAME = 0.8


def to_tensor(pixels: Pixels) -> Tensor:
    """(H, W, 3) bytes as (3, H, W) in [0, 1]."""
    return torch.tensor(np.ascontiguousarray(pixels)).permute(2, 0, 1) / 255


def to_pixels(image: Tensor) -> Pixels:
    return (image * 255).round().clamp(0, 255).byte().permute(1, 2, 0).contiguous().cpu().numpy()


def resize(images: Tensor, size: tuple[int, int]) -> Tensor:
    """Anti-aliased resizing of (B, C, H, W) images."""
    if images.shape[2:] == size:
        return images
    return F.interpolate(images, size, mode="bicubic", antialias=True)


@cache
def resampling(before: int, after: int, device: torch.device) -> Tensor:
    """The (after, before) matrix M for which `M @ image @ M.T` resizes a square image.

    For gradients: it is several times as fast as `resize`, and every device can reverse it.
    """
    identity = torch.eye(before, device="cpu")[None, None]
    return F.interpolate(identity, (after, before), mode="bicubic", antialias=True)[0, 0].to(device)


@dataclass(frozen=True)
class Window:
    """A square that lies wholly inside its photo."""

    left: int
    top: int
    side: int

    @classmethod
    def around(cls, face: Face, pixels: Pixels) -> Window:
        height, width = pixels.shape[:2]
        eyes, mouth = face.landmarks[:2].mean(0), face.landmarks[3:].mean(0)
        between_eyes = np.linalg.norm(face.landmarks[1] - face.landmarks[0])
        # The eyes close up as a head turns; the distance to the mouth does not.
        side = round(max(4 * between_eyes, 3.6 * np.linalg.norm(mouth - eyes), 8))
        if side > WHOLE_FRAME * min(height, width):
            side = min(height, width)
        corner = eyes + 0.1 * (mouth - eyes) - side / 2
        left, top = np.clip(corner.round(), 0, [width - side, height - side])
        return cls(int(left), int(top), side)

    @property
    def area(self) -> tuple[slice, slice]:
        """The index of the window in an (H, W, ...) array."""
        return slice(self.top, self.top + self.side), slice(self.left, self.left + self.side)

    def cut(self, pixels: Pixels, side: int) -> Tensor:
        """The window as (3, side, side) in [0, 1]."""
        region = torch.tensor(pixels[self.area]).permute(2, 0, 1)[None]
        return resize(region, (side, side))[0].contiguous() / 255

    def place(self, face: Face, side: int) -> Points:
        """The face's landmarks in the window that `cut` gives."""
        corner = np.array([self.left, self.top], float)
        placed: Points = (face.landmarks - corner + 0.5) * (side / self.side) - 0.5
        return placed
