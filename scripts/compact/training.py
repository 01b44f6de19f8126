"""The data and the descent loop that both stages of the compact backbone's training use."""

import argparse
import random
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import skimage.data
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer
from torch.optim.lr_scheduler import OneCycleLR

from diffattack.compute import Compute

# Public domain or CC0, as scikit-image documents them. The astronaut stays out: the demo uses her.
PUBLIC_DOMAIN = ("coffee", "chelsea", "rocket", "immunohistochemistry")


def arguments(description: str, steps: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("london", type=Path, help="the London set, as <id>/<expression>.jpg")
    parser.add_argument("out", type=Path, help="the backbone's folder")
    parser.add_argument("--steps", type=int, default=steps)
    random.seed(0)
    torch.manual_seed(0)
    return parser.parse_args()


def london(folder: Path, held_out: bool) -> list[Tensor]:
    """8-bit (3, H, W) photos. People whose id is divisible by 4 are held out of training."""
    files = [f for f in sorted(folder.glob("*/*.jpg")) if (int(f.parent.name) % 4 == 0) == held_out]
    return [torch.from_numpy(np.array(Image.open(f))).permute(2, 0, 1) for f in files]


def public_domain() -> list[Tensor]:
    pictures = (getattr(skimage.data, name)() for name in PUBLIC_DOMAIN)
    return [torch.from_numpy(picture).permute(2, 0, 1) for picture in pictures]


def relit(batch: Tensor) -> Tensor:
    """Vary the mirroring, light and colour of (B, 3, H, W) images: the set has one studio."""
    n = len(batch)

    def between(low: float, high: float, channels: int = 1) -> Tensor:
        return low + (high - low) * torch.rand(n, channels, 1, 1)

    batch = torch.where(between(0, 1) < 0.5, batch, batch.flip(3))
    grey = batch.mean(1, keepdim=True)
    batch = (grey + (batch - grey) * between(0.6, 2.2)).clamp(0, 1) ** between(-0.35, 0.7).exp()
    shade = F.interpolate(torch.randn(n, 1, 2, 2), batch.shape[2:], mode="bilinear")
    return (batch * between(0.75, 1.3) * between(0.9, 1.1, 3) * (1 + 0.12 * shade)).clamp(0, 1)


def random_crops(
    pictures: Sequence[Tensor], count: int, side: int, shrink: tuple[float, float]
) -> Tensor:
    """(count, 3, side, side) relit crops in [0, 1], each shrunk by a factor within `shrink`."""
    crops = []
    for picture in random.choices(pictures, k=count):
        span = round(side * random.uniform(*shrink))
        top, left = (random.randint(0, extent - span) for extent in picture.shape[1:])
        crop = picture[None, :, top : top + span, left : left + span]
        crops.append(F.interpolate(crop, (side, side), mode="bilinear", antialias=True))
    return relit(torch.cat(crops) / 255)


def adam(parameters: Iterable[Tensor], rate: float) -> Optimizer:
    return torch.optim.AdamW(parameters, rate, betas=(0.9, 0.99), fused=True)


def fit(
    model: nn.Module, loss: Callable[[], Tensor], steps: int, optimisers: Sequence[Optimizer]
) -> None:
    model.to(memory_format=torch.channels_last)
    schedules = [
        OneCycleLR(each, each.defaults["lr"], steps, pct_start=0.05, cycle_momentum=False)
        for each in optimisers
    ]
    recent, halved = 0.0, Compute.choose("cpu").dtype == torch.bfloat16
    for step in range(1, steps + 1):
        with torch.autocast("cpu", torch.bfloat16, enabled=halved):
            value = loss()
        value.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        recent += value.item()
        if step % 100 == 0:
            print(f"step {step} of {steps}: loss {recent / 100:.4f}", flush=True)
            recent = 0.0
    model.to(memory_format=torch.contiguous_format)
