import pytest
import torch
from diffusers import AutoencoderKL, AutoencoderTiny
from torch import nn

from diffattack.diffusion.doubling import fuse_doublings


def full():
    return AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * 3,
        up_block_types=("UpDecoderBlock2D",) * 3,
        block_out_channels=(8, 8, 16),
        norm_num_groups=4,
    )


def tiny():
    return AutoencoderTiny(decoder_block_out_channels=(8, 8, 8), num_decoder_blocks=(1, 1, 0))


@pytest.mark.parametrize("build", [full, tiny])
def test_a_fused_decoder_gives_the_same_picture_up_to_its_edges(build):
    torch.manual_seed(0)
    decoder, latent = build().decoder, torch.randn(2, 4, 5, 7)
    expected = decoder(latent)
    fuse_doublings(decoder)
    assert sum(isinstance(layer, nn.ConvTranspose2d) for layer in decoder.modules()) == 2
    torch.testing.assert_close(decoder(latent), expected)
