"""What a UNet computes on its way to a clean latent, for losses on structure and meaning."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from torch import Tensor
from torch.nn import functional as F

from diffattack.diffusion import Backbone

MOST_TOKENS = 32 * 32  # Larger attention maps would take gigabytes.


@dataclass(frozen=True)
class Trace:
    """One pass of the UNet."""

    clean: Tensor
    deepest: Tensor  # (B, C, h, w): what enters the middle block.
    attention: list[Tensor]  # Self-attention's logits: (B, heads, tokens, tokens) for each layer.

    def structure_change(self, other: Trace) -> Tensor:
        """(B,). It is 0 on a backbone with no self-attention."""
        pairs = zip(self.attention, other.attention, strict=True)
        none = self.clean.new_zeros(len(self.clean))
        return sum(((ours - theirs).square().mean((1, 2, 3)) for ours, theirs in pairs), none)

    def meaning_change(self, other: Trace) -> Tensor:
        """(B,)."""
        return 1 - F.cosine_similarity(self.deepest, other.deepest).mean((1, 2))


class Tracer:
    """`Backbone.denoise`, watched. No hook outlives a call."""

    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone
        self.layers = [
            layer
            for name, layer in backbone.unet.named_modules()
            if name.endswith(".attn1") and not layer.is_cross_attention
        ]

    def __call__(self, noisy: Tensor, timestep: int) -> Trace:
        seen: dict[Any, Tensor] = {}
        middle = self.backbone.unet.mid_block

        def keep(module: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
            seen[module] = inputs[0] if module is middle else output

        with ExitStack() as hooks:
            for module in (middle, *(m for a in self.layers for m in (a.to_q, a.to_k))):
                hooks.enter_context(module.register_forward_hook(keep))
            clean = self.backbone.denoise(noisy, timestep)
        attention = [
            _heads(seen[a.to_q], a.heads) @ _heads(seen[a.to_k], a.heads).mT * a.scale
            for a in self.layers
            if seen[a.to_q].shape[1] <= MOST_TOKENS
        ]
        return Trace(clean, seen[middle].float(), attention)


def _heads(tokens: Tensor, count: int) -> Tensor:
    """(B, tokens, width) as (B, heads, tokens, width / heads)."""
    return tokens.float().unflatten(2, (count, -1)).transpose(1, 2)  # type: ignore[no-any-return]
