import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter
from torch import nn

from diffattack.attacks.baselines import MIFGSM, PGD, TIDIM, TIPIM
from diffattack.attacks.baselines.diversity import CROP, resized_and_padded
from diffattack.attacks.baselines.smoothing import gaussian


class Verifier(nn.Module):
    """Two logits: the centred cosine to the target, and 0."""

    def __init__(self, batch):
        super().__init__()
        self.surrogate, self.landmarks = batch.surrogates[0], batch.sources.landmarks
        self.target = self.surrogate.centred(batch.target_embeddings(self.surrogate))

    def forward(self, images):
        embeddings = self.surrogate.centred(self.surrogate(images, self.landmarks))
        return nn.functional.pad((embeddings * self.target).sum(1, keepdim=True), (0, 1))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pgd_agrees_with_foolbox(make_batch, surrogates):
    foolbox = pytest.importorskip("foolbox")
    batch = make_batch(surrogates=surrogates[:1])
    model = foolbox.PyTorchModel(Verifier(batch).eval(), bounds=(0, 1), device="cpu")
    goal = foolbox.TargetedMisclassification(torch.zeros(2, dtype=torch.long))
    attack = foolbox.attacks.LinfPGD(rel_stepsize=2.5 / 10, steps=10, random_start=False)
    expected = attack.run(model, batch.sources.images, goal, epsilon=8 / 255)

    ours = PGD(steps=10, random_start=False).run(batch)

    assert (expected - batch.sources.images).abs().max() == pytest.approx(8 / 255, abs=1e-6)
    # Rounding may flip the sign of a gradient that is all but zero.
    assert ((ours - expected).abs() < 1e-6).float().mean() > 0.995


def test_mi_fgsm_follows_the_sum_of_its_normalised_gradients(make_batch, surrogates):
    batch = make_batch(surrogates=surrogates[:1])
    verifier, images, total = Verifier(batch), batch.sources.images, 0
    for _ in range(3):
        images = images.detach().requires_grad_()
        (gradient,) = torch.autograd.grad(verifier(images).sum(), images)
        total = total + gradient / gradient.abs().sum((1, 2, 3), keepdim=True)
        images = (images + 2 / 255 * total.sign()).clamp(0, 1)

    ours = MIFGSM(epsilon=6, steps=3, travel=1).run(batch)

    assert ((ours - images).abs() < 1e-6).float().mean() > 0.995


def test_smoothing_is_scipys_gaussian_filter():
    image = torch.rand(32, 32, generator=torch.Generator().manual_seed(0))
    blur = gaussian(32, 1.5, image.device)
    expected = gaussian_filter(image.numpy(), 1.5, mode="constant")
    np.testing.assert_allclose(blur @ image @ blur, expected, atol=1e-5)


def test_ti_dim_makes_a_smoother_change_than_mi_fgsm(make_batch):
    def roughness(attack):
        batch = make_batch()
        change = attack.run(batch) - batch.sources.images
        return change.diff().abs().sum() / change.abs().sum()

    assert roughness(TIDIM(steps=3)) < 0.7 * roughness(MIFGSM(steps=3))


def test_resize_and_pad_keeps_the_whole_crop_in_view_with_its_chance(make_batch):
    batch = make_batch()
    faces = batch.sources
    views = [resized_and_padded(batch, faces, 0.7, 0.1) for _ in range(200)]
    growth = torch.stack([view.eye_distance / faces.eye_distance for view in views])
    shift = torch.stack([(view.landmarks - faces.landmarks).mean(1, True) for view in views])

    assert (growth > 1.0001).float().mean() == pytest.approx(0.7, abs=0.07)
    assert 1.1 < growth.max() <= 1 / 0.9 + 1e-5
    assert (shift.abs() <= (growth - 1) * CROP * faces.eye_distance / 2 + 1e-3).all()


def test_a_step_of_tip_im_has_a_fixed_length_and_no_fixed_height(make_batch):
    batch = make_batch()
    levels = (TIPIM(steps=1, travel=0.02).run(batch) - batch.sources.images) * 255
    assert levels.square().mean((1, 2, 3)).sqrt().tolist() == pytest.approx([0.24] * 2, rel=0.05)
    assert levels.abs().max() > 1


def test_with_no_target_the_face_moves_further_than_by_noise(make_batch, surrogates):
    batch = make_batch(targeted=False, surrogates=surrogates[:1])
    noisy = (batch.sources.images + 16 / 255 * batch.normal(3, 64, 64).sign()).clamp(0, 1)
    source, by_noise, by_attack = (
        batch.showing(images).embedded(surrogates[0])
        for images in (batch.sources.images, noisy, MIFGSM(steps=5, epsilon=16).run(batch))
    )
    assert ((by_attack - source).norm(dim=1) > 2 * (by_noise - source).norm(dim=1)).all()
