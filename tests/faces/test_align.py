import cv2
import numpy as np
import pytest
import torch
from skimage.data import astronaut
from skimage.transform import SimilarityTransform

from diffattack.faces import ARCFACE, Face, aligned_crop, warp
from diffattack.faces.align import similarity


def face_at(scale, degrees, shift):
    move = SimilarityTransform(scale=scale, rotation=np.radians(degrees), translation=shift)
    return Face(move(ARCFACE), (*shift, 112 * scale, 112 * scale)), move.params[:2]


def test_the_fit_is_scikit_images():
    points = ARCFACE * 2 + np.random.default_rng(0).normal(0, 9, (5, 2))
    ours = similarity(torch.tensor(points), torch.tensor(ARCFACE))
    np.testing.assert_allclose(ours, SimilarityTransform.from_estimate(points, ARCFACE).params[:2])


@pytest.mark.parametrize(
    "place", [(1.3, 10, (160, 30)), (0.4, -80, (200, 150)), (1.9, 0, (-60, 380))]
)
def test_a_crop_is_opencvs(place):
    face, matrix = face_at(*place)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    expected = cv2.warpAffine(astronaut() / np.float32(255), matrix, (96, 112), flags=flags)
    crop = aligned_crop(astronaut(), face, ARCFACE, (112, 96))
    np.testing.assert_allclose(crop.permute(1, 2, 0), expected, atol=0.02)


def test_a_turned_face_is_cropped_as_in_training():
    landmarks = face_at(1.3, 10, (160, 30))[0].landmarks
    landmarks[2] += (25, 0)  # No similarity puts this nose on the template's.
    matrix = SimilarityTransform.from_estimate(landmarks, ARCFACE).params[:2]
    expected = cv2.warpAffine(astronaut() / np.float32(255), matrix, (112, 112))
    crop = aligned_crop(astronaut(), Face(landmarks, (160, 30, 146, 146)), ARCFACE, (112, 112))
    np.testing.assert_allclose(crop.permute(1, 2, 0), expected, atol=0.02)


def test_a_large_face_is_shrunk_without_aliasing_or_shift():
    y, x = np.mgrid[:900, :900]
    pixels = np.dstack([x % 2 * 255, x / 4, y / 4]).round().astype(np.uint8)
    crop = aligned_crop(pixels, face_at(6, 0, (100, 100))[0], ARCFACE, (112, 112)) * 255
    assert (crop[0] - 127.5).abs().max() < 4
    np.testing.assert_allclose(crop[1, 50], (100 + 6 * np.arange(112)) / 4, atol=0.8)


def test_a_face_outside_the_photo_gives_a_black_crop():
    assert not aligned_crop(astronaut(), face_at(3, 0, (900, -900))[0], ARCFACE, (112, 112)).any()


def test_gradients_equal_finite_differences():
    image = torch.rand(1, 1, 9, 9, dtype=torch.float64, requires_grad=True)
    landmarks = torch.tensor(face_at(0.06, 20, (2.13, 0.31))[0].landmarks[None], requires_grad=True)
    template = torch.tensor(ARCFACE / 28)
    assert torch.autograd.gradcheck(lambda *x: warp(*x, template, (4, 4)), (image, landmarks))
