"""The loop."""

from contextlib import AbstractContextManager
from typing import Annotated, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from diffattack.attacks.attack import Amount, Decibels, Share, Steps, Timestep
from diffattack.attacks.batch import Batch, per_row
from diffattack.attacks.latent.descent import Descent
from diffattack.attacks.latent.editor import Editor
from diffattack.attacks.latent.objective import Objective
from diffattack.attacks.latent.settings import PAPER_RATE, Layers, Rank, Settings
from diffattack.compute import Compute
from diffattack.diffusion import Backbone, lora


def _added(sources: Tensor, change: Tensor, gain: Tensor) -> Tensor:
    return torch.addcmul(sources, change, per_row(gain, change)).clamp(0, 1)


class DiffAttack(Settings):
    name: ClassVar[str] = "diffattack"

    @property
    def note(self) -> str | None:
        if self.backbone != "compact" or self.rate is not None:
            return None
        return (
            f"On the compact backbone the learning rate is {self.adapter_rate:g}, not the paper's "
            f"{PAPER_RATE:g}, at which a network this small does not move."
        )

    def run(self, batch: Batch) -> Tensor:
        backbone, sources = self.diffusion(batch.compute), batch.sources.images
        objective, editor = Objective(batch, self), Editor(batch, backbone, self)
        with self._adapters(backbone, batch) as matrices:
            descent = Descent(matrices, editor.offsets, self)
            for step in batch.steps(self.steps):
                if self.denoises(step):
                    editor.denoise()
                change = editor.change(fast=step < self.steps - self.exact_steps)
                gain = editor.allowance.gain(change)
                images = _added(sources, change, gain * (1 + self.overshoot))
                loss = (images * objective.gradient(images, step)).sum()
                if self.denoising_weight:
                    loss = loss + self.denoising_weight * editor.denoising_loss().sum()
                loss.backward()
                if self.denoises(step + 1) or step + 1 == self.steps:
                    editor.to_adapters()
                descent.step(step, gain)
                if step + 1 == self.lead:
                    editor.helped = objective.headway(_added(sources, change, gain)) < self.enough
            with torch.no_grad():
                editor.denoise()
                change = editor.change()
                gain = editor.allowance.gain(change, exact=True)
        return _added(sources, change, gain)

    def _adapters(self, backbone: Backbone, batch: Batch) -> AbstractContextManager[list[Tensor]]:
        def adapt(layer: nn.Linear) -> lora.RowLoRA:
            if self.whiten:
                return lora.WhitenedLoRA(layer, batch.generators, self.rank, self.dropout)
            return lora.RowLoRA(layer, batch.generators, self.rank, self.alpha, self.dropout)

        return lora.adapters(backbone.unet, lora.LAYERS[self.layers] if self.rank else (), adapt)


class DiffAttackPlus(DiffAttack):
    name: ClassVar[str] = "diffattack-plus"
    compact_rate: ClassVar[float] = 3e-3

    backbone: str = "compact"
    steps: Steps = 60
    timestep: Timestep = 700
    noise: Share = 0.0
    psnr: Decibels | None = 32
    fresh_noise: bool = False
    layers: Layers = "feed-forward"
    whiten: bool = True
    rank: Rank = 64
    adapter_every: Steps = 2
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    decay_from: Share = 0.0
    final_rate: Share = 0.7
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.5
    direction_weight: Amount = 0.0
    source_weight: Amount = 0.4
    hinge: float | None = None
    source_margin: float = -1.0
    residual: bool = True
    crop: Annotated[float, Field(ge=0.4, le=1)] = 0.875
    offset_rate: Amount = 0.5
    pixel_rate: Amount = 0.03
    offset_steps: Steps | None = 40
    dissimilarity: Annotated[float, Field(gt=0, lt=1)] | None = 0.03
    chroma: Amount | None = 0.0145
    contrast: Annotated[float, Field(gt=0)] | None = 0.7
    averaged: Share = 0.4
    centred: bool = True
    balance: bool = True
    softness: Amount = 0.3
    restraint: Amount = 0.35
    overshoot: Annotated[float, Field(gt=-1)] = 0.25
    jitter: Share = 0.04
    pose: Share = 0.1
    mirror: bool = True

    @property
    def note(self) -> str | None:
        return None

    def side(self, compute: Compute) -> int:
        return max(256, super().side(compute))
