"""P3-Mask (Chow et al., 2024): a mask on the aligned face, under a floor on SSIM."""

from functools import partial
from typing import Annotated, ClassVar

import torch
from pydantic import Field
from torch import Tensor

from diffattack.attacks.attack import Amount, Attack, Levels, Limits, Share, Steps
from diffattack.attacks.baselines.diversity import relit
from diffattack.attacks.baselines.likeness import Likeness
from diffattack.attacks.batch import Batch, per_row
from diffattack.attacks.budget import Dissimilarity
from diffattack.faces import ARCFACE, warp
from diffattack.faces.align import sample, similarity

SIZE = (112, 112)
HEAVIEST = 128  # The most that the SSIM term may weigh.


class P3Mask(Attack):
    name: ClassVar[str] = "p3-mask"
    adapted: ClassVar[str | None] = (
        "The mask is learnt on variations of one photo, not on several photos, and is aimed at a "
        "target, where the paper's only leads away from the source."
    )

    epsilon: Levels = 16
    steps: Steps = 45
    step_size: Amount = 1.5  # The first step, in levels. The last is a fifth of it.
    face_ssim: Annotated[float, Field(ge=0, lt=1)] = 0.94  # The floor, on the aligned face.
    jitter: Share = 0.03
    lighting: Share = 0.1

    @property
    def limits(self) -> Limits:
        return Limits(self.psnr, epsilon=self.epsilon)

    def run(self, batch: Batch) -> Tensor:
        sources, landmarks = batch.sources.images, batch.sources.landmarks
        template = torch.tensor(ARCFACE, dtype=torch.float32, device=sources.device)
        faces = warp(sources, landmarks, template, SIZE)
        onto_face = similarity(landmarks, template)
        likeness, dissimilarity = Likeness(batch), Dissimilarity(faces)
        radius, budget = self.epsilon / 255, 1 - self.face_ssim

        def wearing(mask: Tensor) -> Tensor:
            side = batch.sources.side
            return (sources + sample(mask, onto_face, (side, side))).clamp(0, 1)

        mask, weight = torch.zeros_like(faces), faces.new_ones(len(faces))
        for step in batch.steps(self.steps):
            mask.requires_grad_()
            images = relit(batch, wearing(mask), self.lighting)
            cosines = likeness(partial(batch.showing, images, self.jitter))
            excess = dissimilarity(mask) - budget
            loss = cosines.clamp(-0.999, 0.999).acos().sum(0) + weight * excess.relu()
            (gradient,) = torch.autograd.grad(loss.sum(), mask)
            size = self.step_size / 255 * (1 - 0.8 * step / self.steps)
            mask = (mask.detach() - size * gradient.sign()).clamp(-radius, radius)
            weight = torch.where(excess > 0, weight * 2, weight / 2).clamp(1, HEAVIEST)
        # The dissimilarity is quadratic, so this lands on the floor.
        within = (budget / dissimilarity(mask).clamp(min=budget)).sqrt()
        return wearing(mask * per_row(within, mask))
