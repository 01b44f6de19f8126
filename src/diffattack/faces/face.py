"""A face in a photo, and the places where five landmarks usually lie."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]

# Eyes, nose tip and mouth corners, image-left first, in the field's usual 112 px crop.
ARCFACE: Points = np.array(
    [[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]]
)
# The same points in a portrait framed like CelebA-HQ or FFHQ, as fractions of its side.
PORTRAIT: Points = np.array(
    [[0.375, 0.47], [0.625, 0.47], [0.5, 0.615], [0.395, 0.73], [0.605, 0.73]]
)


@dataclass(frozen=True, eq=False)
class Face:
    """`landmarks` is (5, 2), as (x, y) with pixel centres on whole numbers."""

    landmarks: Points
    box: tuple[float, float, float, float]  # left, top, width, height

    @property
    def centre(self) -> Points:
        left, top, width, height = self.box
        return np.array([left + width / 2, top + height / 2])

    @property
    def size(self) -> float:
        return max(self.box[2:])

    @property
    def tilt(self) -> float:
        """Degrees clockwise from upright."""
        across, down = self.landmarks[1] - self.landmarks[0]
        return float(np.degrees(np.arctan2(down, across)))

    def is_at(self, other: Face) -> bool:
        """Whether two detections are of one face."""
        return bool(np.linalg.norm(self.centre - other.centre) < 0.4 * max(self.size, other.size))

    def __str__(self) -> str:
        x, y = self.centre
        return f"{self.size:.0f} px at ({x:.0f}, {y:.0f})"
