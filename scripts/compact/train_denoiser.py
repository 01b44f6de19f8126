"""Train the denoiser of the compact backbone, on the autoencoder that is already in OUT.

python scripts/compact/train_denoiser.py LONDON OUT
"""

from pathlib import Path

import torch
from diffusers import AutoencoderTiny, DDPMScheduler, UNet2DConditionModel
from muon import Muon
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional as F
from training import adam, arguments, fit, london, public_domain, random_crops, relit

from diffattack.faces import PORTRAIT, Window, load_detector
from diffattack.faces.align import sample, similarity

WINDOW = 192  # The backbone's resolution: the eyes are a quarter of this apart.
CROP = 144  # Training sees the face itself, where most of a change lies.
BATCH = 8
POSES, OTHERS = 40, 400  # Crops of each photo, and of other pictures, that are encoded once.
TOKENS, WIDTH = 32, 32  # A token is twice as wide: its place, then what the person is like there.
ANONYMOUS = 0.2  # The share of faces that come without their person's tokens.
SHARPNESS = 8


def face_windows(photos: list[Tensor], side: int) -> tuple[Tensor, Tensor]:
    """(N, 3, side, side) windows and their (N, 5, 2) landmarks."""
    detector, windows, landmarks = load_detector("dlib"), [], []
    for photo in photos:
        pixels = photo.permute(1, 2, 0).contiguous().numpy()
        face = detector.main_face(pixels)
        window = Window.around(face, pixels)
        windows.append(window.cut(pixels, side))
        landmarks.append(torch.tensor(window.place(face, side), dtype=torch.float32))
    return torch.stack(windows), torch.stack(landmarks)


def posed(windows: Tensor, landmarks: Tensor) -> Tensor:
    """Crops of the faces, stretched, sheared and moved so that 77 people look like more."""
    goal = torch.tensor(PORTRAIT * WINDOW - [(WINDOW - CROP) / 2, 36], dtype=torch.float32)
    matrix = similarity(goal, landmarks)
    change = 0.05 * torch.randn(len(windows), 2, 2)
    matrix[:, :, :2] += change
    matrix[:, :, 2] += 3 * torch.randn(len(windows), 2) - change.sum(2) * CROP / 2
    return relit(sample(windows, matrix, (CROP, CROP)))


@torch.no_grad()
def examples(folder: Path, vae: AutoencoderTiny) -> tuple[Tensor, Tensor]:
    """Latents, and the number of the person in each. Number 0 is nobody."""
    windows, landmarks = face_windows(london(folder, held_out=False), side=216)
    others = public_domain()

    def encoded(crops: Tensor) -> Tensor:
        crops = crops.contiguous(memory_format=torch.channels_last) * 2 - 1
        return torch.cat([vae.encoder(part) for part in crops.split(BATCH)])

    faces = [encoded(posed(windows, landmarks)) for _ in range(POSES)]
    people = (1 + torch.arange(len(windows)) // 2).repeat(POSES)  # Each has two photos.
    latents = torch.cat([*faces, encoded(random_crops(others, OTHERS, CROP, (1, 2)))])
    return latents, F.pad(people, (0, OTHERS))


def denoiser() -> UNet2DConditionModel:
    unet = UNet2DConditionModel(
        sample_size=WINDOW // 4,
        block_out_channels=(32, 64, 96),
        layers_per_block=1,
        # On the way up, an adapter acts right before the output, and needs no gradient below.
        down_block_types=("DownBlock2D",) * 3,
        up_block_types=("CrossAttnUpBlock2D",) * 3,
        cross_attention_dim=2 * WIDTH,
        attention_head_dim=2,
        norm_num_groups=8,
        only_cross_attention=True,  # But for the middle block, which sees the whole face.
        use_linear_projection=True,
    )
    # Left to learn, the attention turns uniform, and an adapter can then only tint the whole
    # face. Fixed and sharp, it tells places apart.
    for name, weight in unet.named_parameters():
        if ".attn2.to_q." in name:
            weight.requires_grad_(False).mul_(SHARPNESS**0.5)
        if ".attn2.to_k." in name:
            weight.requires_grad_(False).mul_((2 * SHARPNESS) ** 0.5)[:, WIDTH:] = 0
    return unet


def main() -> None:
    args = arguments(__doc__, steps=6500)
    vae = AutoencoderTiny.from_pretrained(args.out / "vae")
    latents, people = examples(args.london, vae)
    scheduler = DDPMScheduler(
        beta_start=0.00085,
        beta_end=0.012,
        beta_schedule="scaled_linear",
        prediction_type="v_prediction",
        clip_sample=False,
    )
    unet, places = denoiser(), torch.randn(1, TOKENS, WIDTH)
    # Each person has tokens, as a prompt would, so that cross-attention learns to steer identity.
    persons = nn.Embedding(int(people.max()) + 1, TOKENS * WIDTH, padding_idx=0)
    persons.weight.detach().mul_(0.1)

    def context(who: Tensor) -> Tensor:
        return torch.cat([places.expand(len(who), -1, -1), persons(who).view(-1, TOKENS, WIDTH)], 2)

    def loss() -> Tensor:
        chosen = torch.randint(len(latents), (BATCH,))
        latent, who = latents[chosen], people[chosen] * (torch.rand(BATCH) > ANONYMOUS)
        # No method works at the highest noise by default, so less of the training goes there.
        strata = (torch.randperm(BATCH) + torch.rand(BATCH)) / BATCH
        timesteps, noise = (999 * strata**1.5).long(), torch.randn_like(latent)
        velocity = unet(scheduler.add_noise(latent, noise, timesteps), timesteps, context(who))
        goal = scheduler.get_velocity(latent, noise, timesteps)
        return F.mse_loss(velocity.sample.float(), goal)

    trained = [weight for weight in unet.parameters() if weight.requires_grad]
    hidden = {w: None for w in trained if w.ndim > 1 and min(w.shape[:2]) >= WIDTH}
    optimisers = [
        Muon(list(hidden), 1.5e-3),
        adam([weight for weight in trained if weight not in hidden], 1.5e-3),
        adam(persons.parameters(), 2e-2),
    ]
    fit(unet, loss, args.steps, optimisers)
    unet.half().save_pretrained(args.out / "unet")
    scheduler.save_pretrained(args.out / "scheduler")
    nobody = context(torch.zeros(1, dtype=torch.long)).detach()
    save_file({"context": nobody}, args.out / "context.safetensors")


if __name__ == "__main__":
    main()
