import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from diffattack.attacks.latent.edges import Edges


def skin(*brows, side=256):
    """Each brow is its row, as a share of the side, and its darkness."""
    image = torch.full((1, 3, side, side), 0.7)
    for row, darkness in brows:
        image[..., round(row * side) : round(row * side) + side // 64, :] -= darkness
    return image


def pull(source, image):
    """How the prior would change each pixel."""
    image = image.clone().requires_grad_()
    return -torch.autograd.grad(Edges(source).cost(image).sum(), image)[0]


@given(st.floats(0.3, 0.6), st.floats(0.05, 0.1))
def test_what_is_left_of_a_moved_brow_is_erased_harder_than_the_new_one(darkness, left):
    source, image = skin((0.25, darkness)), skin((0.25, left), (0.5, darkness))
    rows = pull(source, image)[0, 0, :, 128]
    assert rows[64:68].sum() > 2 * rows[128:132].sum() > 0


def test_an_unchanged_picture_is_not_pulled_anywhere():
    source = torch.rand(2, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    assert not pull(source, source).any()


def test_shading_costs_far_less_than_a_line_as_dark():
    source = skin()
    shaded = source - 0.05 * torch.linspace(0, torch.pi, 256).sin()
    assert Edges(source).cost(shaded) < 0.1 * Edges(source).cost(skin((0.5, 0.05)))


def test_the_cost_is_the_same_at_any_resolution():
    small, large = (Edges(skin(side=n)).cost(skin((0.5, 0.1), side=n)) for n in (256, 768))
    assert float(large) == pytest.approx(float(small), rel=0.05)
