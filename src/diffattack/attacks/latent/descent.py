"""One update of the adapters and the offsets. Each row is its own problem."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from diffattack.attacks.batch import per_row, unit_rows
from diffattack.attacks.latent.settings import Settings
from diffattack.diffusion.orthogonal import orthogonal


class Descent:
    def __init__(
        self, adapters: Sequence[Tensor], offsets: Mapping[Tensor, float], settings: Settings
    ) -> None:
        """`offsets` gives the rate of each."""
        self.adapters, self.settings = adapters, settings
        self.trained = [*offsets, *adapters]
        self.rates = dict(offsets)
        if settings.whiten:
            self.rates |= dict.fromkeys(adapters, settings.adapter_rate)
        self.velocities = {tensor: torch.zeros_like(tensor) for tensor in self.rates}
        self.means: list[Tensor] = []
        self.adam = torch.optim.AdamW(
            [{"params": list(adapters)}],
            betas=(settings.momentum, 0.999),
            weight_decay=settings.weight_decay,
            fused=self.trained[0].device.type in ("cpu", "cuda"),
        )

    @torch.no_grad()
    def step(self, step: int, gain: Tensor) -> None:
        """`gain` (B,) is how far the budget had to shrink each row's change."""
        s = self.settings
        pace = s.rate_share(step) * s.amplitude
        gradients = [matrix.grad for matrix in self.adapters if matrix.grad is not None]
        if s.whiten:  # They then descend as the offsets do.
            for gradient in gradients:
                gradient.copy_(orthogonal(gradient))
        elif gradients:
            self._adam(gradients, pace)
        for tensor, rate in self.rates.items():
            if tensor.grad is None:
                continue
            # Not Adam: it would move the unimportant latents as far as the important ones.
            velocity = self.velocities[tensor].lerp_(unit_rows(tensor.grad), 1 - s.momentum)
            tensor.sub_(velocity, alpha=rate * pace / (s.steps - s.lead) ** 0.5)
            # What has grown past the budget would make every later step count for less.
            tensor.mul_(per_row(gain.sqrt(), tensor)).grad = None
        self._average(step)

    def _adam(self, gradients: Sequence[Tensor], pace: float) -> None:
        norms = torch.cat([gradient.flatten(1) for gradient in gradients], 1).norm(dim=1)
        clipped = (self.settings.clip / (norms + 1e-6)).clamp(max=1).view(-1, 1, 1)
        for gradient in gradients:
            gradient.mul_(clipped)
        self.adam.param_groups[0]["lr"] = self.settings.adapter_rate * pace
        self.adam.step()
        self.adam.zero_grad()

    def _average(self, step: int) -> None:
        """End on the mean of the last steps, in which the noise of the random views cancels."""
        span, left = int(self.settings.averaged * self.settings.steps), self.settings.steps - step
        if left > span:
            return
        self.means = self.means or [torch.zeros_like(tensor) for tensor in self.trained]
        for mean, tensor in zip(self.means, self.trained, strict=True):
            mean.add_(tensor, alpha=1 / span)
            if left == 1:
                tensor.copy_(mean)
