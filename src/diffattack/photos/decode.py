"""Read a photo, upright and at its full depth."""

import io
import struct
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import BITSPERSAMPLE, PHOTOMETRIC_INTERPRETATION, TiffImageFile

from diffattack.errors import DiffAttackError
from diffattack.files.reading import opened
from diffattack.photos.coding import read_coding
from diffattack.photos.opening import open_image
from diffattack.photos.photo import Photo, Pixels, Samples
from diffattack.photos.samples import to_pixels

# ImageOps.exif_transpose also writes the EXIF block again, which fails on many cameras' tags.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_PNG_GREY_ALPHA = 4
_STRIP = 32


def check_photo(path: Path) -> None:
    """Raise if the file's header already shows that `read_photo` would."""
    with opened(path) as file, open_image(file, str(path)):
        pass


def read_photo(path: Path) -> Photo:
    with opened(path) as file, open_image(file, str(path)) as image:
        return replace(from_image(image, str(path), file), path=path)


def decode_photo(data: bytes, name: str) -> Photo:
    file = io.BytesIO(data)
    with open_image(file, name) as image:
        return from_image(image, name, file)


def from_image(image: Image.Image, name: str, file: BinaryIO | None = None) -> Photo:
    """`file` is the image's own, which holds what Pillow does not pass on."""
    if image.mode in ("I", "F"):
        raise DiffAttackError(
            f"{name} has signed, 32-bit or floating-point samples, which have no fixed white. "
            "Export it with 8 or 16 bits."
        )
    # Pillow and OpenCV turn a TIFF as they load it, so only afterwards is it known what is left.
    image.load()
    orientation = _orientation(image)
    turn = _TURNS.get(orientation)
    if file and image.format == "PNG" and image.mode == "L" and "transparency" in image.info:
        # Pillow scales 2- and 4-bit grey to 8 bits, but not the level that is transparent.
        top = 2 ** _png_layout(file)[0] - 1
        image.info["transparency"] = (image.info["transparency"] & top) * 255 // top
    deep = _deep_samples(image, file)
    if deep is None:
        plain = _plain(image)
        array = _array(plain if turn is None else plain.transpose(turn))
        has_alpha = plain.mode.endswith("A")
    else:
        array = deep if turn is None else _turned(deep, turn)
        has_alpha = array.shape[2] in (2, 4)
    samples = (
        Samples(array[..., :-1].copy(), array[..., -1].copy()) if has_alpha else Samples(array)
    )
    pixels = to_pixels(samples)
    return Photo(
        pixels,
        name,
        samples=None if pixels is array else samples,
        coding=read_coding(image, file, sideways=orientation in (5, 6, 7, 8)),
    )


def _orientation(image: Image.Image) -> int:
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except SyntaxError, ValueError, struct.error:
        # Viewers show a photo with unreadable EXIF as it is stored.
        return 1
    return orientation if isinstance(orientation, int) else 1


def _array(image: Image.Image) -> Pixels:
    """(H, W, C), copied in strips: np.array(image) would make two more copies of the whole."""
    array = np.empty((image.height, image.width, len(image.getbands())), np.uint8)
    for top in range(0, image.height, _STRIP):
        strip = image.crop((0, top, image.width, min(top + _STRIP, image.height)))
        array[top : top + _STRIP] = np.atleast_3d(np.asarray(strip))
    return array


def _turned(deep: NDArray[Any], turn: Image.Transpose) -> NDArray[Any]:
    planes = (Image.fromarray(plane) for plane in np.moveaxis(deep, 2, 0))
    return np.dstack([np.asarray(plane.transpose(turn)) for plane in planes])


def _plain(image: Image.Image) -> Image.Image:
    """The image as L, LA, RGB, RGBA or CMYK."""
    if image.mode == "CMYK":
        return image
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    mode += "A" if image.has_transparency_data else ""
    return image if image.mode == mode else image.convert(mode)


def _deep_samples(image: Image.Image, file: BinaryIO | None) -> NDArray[Any] | None:
    """(H, W, C) uint16, grey or RGB and then any alpha. None for an 8-bit image."""
    if image.mode.startswith("I;16"):
        return _deep_grey(image)
    if file is None or image.mode not in ("RGB", "RGBA"):
        return None
    if image.format == "PNG":
        depth, colour_type = _png_layout(file)
        if depth == 16:
            deep = _deep_colour(file)
            return deep[..., 2:] if colour_type == _PNG_GREY_ALPHA else deep
    if isinstance(image, TiffImageFile) and image.tag_v2[BITSPERSAMPLE][0] == 16:
        deep = _deep_colour(file)[..., : len(image.mode)]
        # OpenCV misreads separate planes and premultiplied alpha. Those keep Pillow's 8 bits.
        return deep if np.array_equal(deep >> 8, np.asarray(image)) else None
    return None


def _png_layout(file: BinaryIO) -> tuple[int, int]:
    file.seek(24)
    depth, colour_type = file.read(2)
    return depth, colour_type


def _deep_grey(image: Image.Image) -> NDArray[Any]:
    grey = np.asarray(image).astype(np.uint16)
    if isinstance(image, TiffImageFile):
        # Pillow neither scales 12 bits nor inverts "white is zero" at this depth.
        grey <<= 16 - image.tag_v2[BITSPERSAMPLE][0]
        if image.tag_v2.get(PHOTOMETRIC_INTERPRETATION) == 0:
            grey = ~grey
    if "transparency" in image.info:
        alpha = np.where(grey == image.info["transparency"], 0, 0xFFFF).astype(np.uint16)
        return np.dstack([grey, alpha])
    return grey[..., None]


def _deep_colour(file: BinaryIO) -> NDArray[Any]:
    """Pillow keeps only the high byte of 16-bit colour."""
    import cv2

    file.seek(0)
    # OpenCV reports every TIFF tag that it does not know on standard error.
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        bgra = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    finally:
        cv2.utils.logging.setLogLevel(level)
    if bgra is None:
        raise OSError("its 16-bit samples cannot be decoded")
    return bgra[..., [2, 1, 0, 3][: bgra.shape[2]]]
