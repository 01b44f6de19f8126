"""Train the autoencoder of the compact backbone.

python scripts/compact/train_autoencoder.py LONDON OUT
"""

import torch
from diffusers import AutoencoderTiny
from torch import Tensor
from torch.nn import functional as F
from training import adam, arguments, fit, london, public_domain, random_crops

CROP = 64
BATCH = 16
LATENT_NOISE = (
    0.08  # Makes nearby latents decode to plausible pictures, not only the encoder's own.
)


def main() -> None:
    args = arguments(__doc__, steps=7000)
    # The faces fill the middle of the frame. The sizes bring the eyes 30 to 65 px apart.
    faces = [photo[:, 170:600, 190:580] for photo in london(args.london, held_out=False)]
    pictures = faces + public_domain() * 5
    vae = AutoencoderTiny(
        encoder_block_out_channels=(32, 32, 32),
        decoder_block_out_channels=(32, 32, 32),
        num_encoder_blocks=(0, 1, 2),
        num_decoder_blocks=(2, 1, 0),
        latent_channels=4,
    )

    def loss() -> Tensor:
        clean = random_crops(pictures, BATCH, CROP, shrink=(1.6, 3.6)) * 2 - 1
        latent = vae.encoder(clean).float()
        error = vae.decoder(latent + LATENT_NOISE * torch.randn_like(latent)).float() - clean
        edges = error.diff(dim=2).abs().mean() + error.diff(dim=3).abs().mean()
        spread, centre = torch.std_mean(latent, dim=(0, 2, 3))
        standard = centre.square().mean() + F.mse_loss(spread, torch.ones_like(spread))
        return error.abs().mean() + 0.5 * edges + 0.02 * standard

    fit(vae, loss, args.steps, [adam(vae.parameters(), 2e-3)])
    vae.half().save_pretrained(args.out / "vae")


if __name__ == "__main__":
    main()
