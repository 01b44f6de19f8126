import torch
from hypothesis import given
from hypothesis import strategies as st

from diffattack.attacks.latent.caps import BLACK, LUMA, Caps

seeds = st.integers(0, 2**32)


def drawn(seed, size):
    generator = torch.Generator().manual_seed(seed)
    images = torch.rand(2, 3, 8, 8, generator=generator)
    return images, size * torch.randn(images.shape, generator=generator)


def light(images):
    return torch.einsum("bchw,c->bhw", images, torch.tensor(LUMA))[:, None]


@given(seeds, st.floats(0.01, 10), st.floats(0.005, 0.1), st.floats(0.1, 2))
def test_no_change_passes_either_cap(seed, size, chroma, contrast):
    images, change = drawn(seed, size)
    capped = Caps(images, chroma, contrast)(change)
    assert (light(capped).abs() <= contrast * (light(images) + BLACK) + 1e-5).all()
    assert (capped - light(capped)).norm(dim=1).max() <= chroma + 1e-5


@given(seeds)
def test_a_small_change_of_light_passes_whole(seed):
    images, change = drawn(seed, 1e-3)
    assert torch.allclose(light(Caps(images, 0.017, 0.7)(change)), light(change), atol=1e-5)


def test_a_dark_pupil_lightens_far_less_than_skin():
    images = torch.tensor([0.03, 0.6]).expand(1, 3, 1, 2)
    pupil, skin = Caps(images, contrast=0.7)(torch.full_like(images, 0.15))[0, 0, 0]
    assert pupil < 0.05 < 0.14 < skin
