"""PGD, MI-FGSM, TI-DIM and TIP-IM: settings of one loop in an L-infinity ball."""

from functools import partial
from typing import Annotated, ClassVar

import torch
from pydantic import Field
from torch import Tensor

from diffattack.attacks.attack import Amount, Attack, Levels, Limits, Share, Steps
from diffattack.attacks.baselines.diversity import resized_and_padded, warped
from diffattack.attacks.baselines.likeness import Likeness
from diffattack.attacks.baselines.smoothing import gaussian
from diffattack.attacks.batch import Batch, Portraits, per_row, unit_rows


class Descent(Attack):
    epsilon: Levels = 8
    steps: Steps = 45
    travel: Amount = 1.5  # All the steps together, in epsilons.
    signed: bool = True  # Otherwise a step follows the gradient, at the same root mean square.
    random_start: bool = False
    momentum: Share = 0
    smoothing: Amount = 0  # The deviation of the Gaussian on the gradient, in window pixels.
    diversity: Share = 0  # The chance of a resize-and-pad.
    shrink: Annotated[float, Field(ge=0, le=0.5)] = 0.1
    jitter: Share = 0  # Of the landmarks, in eye distances.
    warp: Share = 0
    source_weight: Amount = 0
    mirror: bool = False  # Each photo of the target counts together with its mirror image.

    @property
    def limits(self) -> Limits:
        return Limits(self.psnr, epsilon=self.epsilon)

    def run(self, batch: Batch) -> Tensor:
        sources, side, radius = batch.sources.images, batch.sources.side, self.epsilon / 255
        low, high = (sources - radius).clamp(min=0), (sources + radius).clamp(max=1)
        likeness = Likeness(batch, self.source_weight, self.mirror)
        blur = gaussian(side, self.smoothing, sources.device) if self.smoothing else None
        images, velocity = sources, torch.zeros_like(sources)
        if self.random_start:
            images = (sources + radius * (2 * batch.uniform(*sources.shape[1:]) - 1)).clamp(0, 1)
        for _ in batch.steps(self.steps):
            images = images.detach().requires_grad_()
            score = likeness(partial(self._view, batch, warped(batch, images, self.warp)))
            (gradient,) = torch.autograd.grad(score.sum(), images)
            if blur is not None:
                gradient = blur @ gradient @ blur
            if self.momentum:
                size = per_row(gradient.abs().mean((1, 2, 3)) + 1e-30, gradient)
                gradient = velocity = self.momentum * velocity + gradient / size
            direction = gradient.sign() if self.signed else unit_rows(gradient)
            images = images.detach().add(direction, alpha=self.travel * radius / self.steps)
            images = images.clamp_(low, high)
        return images

    def _view(self, batch: Batch, images: Tensor) -> Portraits:
        faces = batch.showing(images, self.jitter)
        return resized_and_padded(batch, faces, self.diversity, self.shrink)


class PGD(Descent):
    """Madry et al., 2018."""

    name: ClassVar[str] = "pgd"

    random_start: bool = True
    travel: Amount = 2.5  # Enough to cross the ball from wherever it starts.


class MIFGSM(Descent):
    """Dong et al., 2018."""

    name: ClassVar[str] = "mi-fgsm"

    momentum: Share = 1


class TIDIM(Descent):
    """Dong et al., 2019, with the input diversity of Xie et al., 2019."""

    name: ClassVar[str] = "ti-dim"

    epsilon: Levels = 16
    # On faces, long steps with a short memory transfer better than the paper's.
    travel: Amount = 10
    momentum: Share = 0.8
    smoothing: Amount = 1.5
    diversity: Share = 0.7
    jitter: Share = 0.03
    mirror: bool = True


class TIPIM(Descent):
    """Yang et al., 2021."""

    name: ClassVar[str] = "tip-im"

    epsilon: Levels = 12
    travel: Amount = 4  # The authors' 1.5 leaves much of the ball unused.
    signed: bool = False
    momentum: Share = 1
    warp: Share = 0.1
    source_weight: Amount = 1
