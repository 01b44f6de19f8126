"""Low-rank adapters (Eq. 3.4), one for each row of a batch, so that pairs train side by side."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn

LAYERS = {
    "cross-attention": ("attn2.to_q", "attn2.to_k", "attn2.to_v", "attn2.to_out.0"),
    "feed-forward": ("proj_in", "ff.net.2", "proj_out"),
}
DAMPING = 0.003  # Of the inputs' mean power. What is fainter than that is not amplified.


class RowLoRA(nn.Module):
    """`base(x) + alpha / rank * B A dropout(x)` on (rows, tokens, features), A and B per row."""

    def __init__(
        self,
        base: nn.Linear,
        generators: Sequence[torch.Generator],
        rank: int,
        alpha: float,
        dropout: float,
    ) -> None:
        super().__init__()
        self.base, self.generators = base, generators
        self.scale, self.dropout = alpha / rank, dropout
        device, bound = base.weight.device, 1 / math.sqrt(base.in_features)
        down = torch.empty(len(generators), base.in_features, rank, device=device)
        for row, generator in zip(down, generators, strict=True):
            row.uniform_(-bound, bound, generator=generator)
        # The adapters stay in float32 whatever the base's precision: their steps are tiny.
        self.down = nn.Parameter(down)
        self.up = nn.Parameter(down.new_zeros(len(generators), rank, base.out_features))

    def forward(self, x: Tensor) -> Tensor:
        kept, scale = x, self.scale
        if self.dropout and torch.is_grad_enabled():
            draws = [torch.rand(x.shape[1:], generator=g, device=x.device) for g in self.generators]
            kept, scale = x * (torch.stack(draws) >= self.dropout), scale / (1 - self.dropout)
        low_rank = kept @ self.down.to(x.dtype)
        return torch.baddbmm(self.base(x), low_rank, self.up.to(x.dtype), alpha=scale)


class WhitenedLoRA(RowLoRA):
    """A is fixed by the first input, so that `A x` is uncorrelated, at the size of `base(x)`.

    A gradient step on B then moves the output by the closest thing to its gradient that the
    picture's features can express. Unwhitened, a few strong features take nearly all of each step.
    """

    def __init__(
        self, base: nn.Linear, generators: Sequence[torch.Generator], rank: int, dropout: float
    ) -> None:
        rank = min(rank, base.in_features)
        super().__init__(base, generators, rank, rank, dropout)
        self.down.requires_grad_(False)
        self.whitened = False

    def forward(self, x: Tensor) -> Tensor:
        if not self.whitened:
            self._whiten(x)
        return super().forward(x)

    @torch.no_grad()
    def _whiten(self, x: Tensor) -> None:
        down, inputs = torch.linalg.qr(self.down).Q, x.float()
        features, rank = inputs @ down, down.shape[-1]
        floor = DAMPING * inputs.square().mean((1, 2), keepdim=True) + 1e-12
        covariance = features.mT @ features / x.shape[1] + floor * torch.eye(rank, device=x.device)
        root = torch.linalg.cholesky_ex(covariance, upper=True).L
        size = (self.base(x).float().square().mean((1, 2), keepdim=True) / rank).sqrt()
        self.down.copy_(torch.linalg.solve_triangular(root, down, upper=True, left=False) * size)
        self.whitened = True


@contextmanager
def adapters(
    unet: nn.Module, endings: tuple[str, ...], adapt: Callable[[nn.Linear], RowLoRA]
) -> Iterator[list[Tensor]]:
    """Adapt the layers whose names end so, for the length of the block. Gives what to train."""
    layers = {
        name: adapt(layer)
        for name, layer in unet.named_modules()
        if isinstance(layer, nn.Linear) and name.endswith(endings)
    }
    try:
        for name, layer in layers.items():
            unet.set_submodule(name, layer)
        yield [m for layer in layers.values() for m in (layer.down, layer.up) if m.requires_grad]
    finally:
        for name, layer in layers.items():
            unet.set_submodule(name, layer.base)
