"""Accept a photo in whatever form a notebook holds it."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from diffattack.errors import UsageError
from diffattack.photos.decode import from_image, read_photo
from diffattack.photos.opening import explained
from diffattack.photos.photo import Photo, Pixels

type PhotoLike = Photo | str | Path | Image.Image | NDArray[Any]

# Resampling leaves floats a hair outside [0, 1]. This much rounds to the same level anyway.
_SLACK = 0.4 / 255


def as_photo(x: PhotoLike) -> Photo:
    """An array is (H, W), (H, W, 3) RGB or (H, W, 4) RGBA, of uint8 or of floats in [0, 1]."""
    if isinstance(x, Photo):
        return x
    if isinstance(x, str | Path):
        return read_photo(Path(x).expanduser())
    if isinstance(x, np.ndarray):
        return from_image(Image.fromarray(_levels(x)), "the array")
    if isinstance(x, Image.Image):
        name = str(getattr(x, "filename", "") or "the image")
        if 0 in x.size:
            raise UsageError(f"{name} has no pixels. Check how it was cropped.")
        with explained(name):
            return from_image(x, name)
    raise UsageError(
        f"Cannot use a {type(x).__name__} as a photo. Give a path, a PIL image or a NumPy array."
    )


def _levels(array: NDArray[Any]) -> Pixels:
    if array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)) or array.size == 0:
        raise UsageError(
            f"An array of shape {array.shape} is not a photo. Give (H, W), (H, W, 3) or (H, W, 4)."
        )
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind != "f":
        raise UsageError(
            f"An array of {array.dtype} is not a photo. Give uint8, or floats in [0, 1]."
        )
    low, high = float(array.min()), float(array.max())
    if not -_SLACK <= low <= high <= 1 + _SLACK:
        raise UsageError(
            f"The array's values run from {low:g} to {high:g}. Scale them to [0, 1], or give uint8."
        )
    levels: Pixels = np.rint(array.astype(np.float32) * 255).astype(np.uint8)
    return levels
