"""How gradients pass back through a frozen network. The forward pass is never changed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

DEEP = 20  # A map of at most so many rows holds parts of a face. A larger one holds mere edges.


@dataclass(frozen=True)
class Gates:
    """How rectifiers pass a loss's gradient back.

    With a `softness`, a gate opens gradually, over that share of its layer's typical input. Which
    units are just on or just off is peculiar to one network, so such gradients transfer better.

    With a `restraint` too, a deep gate is that many of its widths further shut to a gradient that
    would raise its unit, and as much further open to one that would lower it. Descent then puts
    out half-drawn parts, such as a second brow, sooner than it draws them.
    """

    softness: float = 0.0
    restraint: float = 0.0

    def passed(self, x: Tensor, gradient: Tensor) -> Tensor:
        """What reaches a ReLU's input `x` of the `gradient` at its output."""
        if not self.softness:
            exact: Tensor = torch.ops.aten.threshold_backward(gradient, x, 0)
            return exact
        rows = x.shape[2] if x.ndim > 2 else 1
        some = x[:, :, :: max(rows // 4, 1)] if x.ndim > 2 else x
        typical = some.abs().mean(tuple(range(1, x.ndim)), keepdim=True) + 1e-6
        opening = x * (1 / (self.softness * typical))
        if self.restraint and rows <= DEEP:
            opening.add_(gradient.sign(), alpha=self.restraint)
        return opening.sigmoid_().mul_(gradient)


EXACT = Gates()


class Gradients(TorchFunctionMode):
    """Inside this context, any module's rectifiers and depthwise layers use the passes below."""

    def __init__(self, gates: Gates = EXACT) -> None:
        super().__init__()
        self.gates = gates

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        if func is F.prelu and not kwargs:
            return _Rectifier.apply(args[0], args[1], None, self.gates)
        if self.gates.softness and func in (F.relu, torch.relu):
            return _Rectifier.apply(args[0], None, None, self.gates)
        if self.gates.softness and func is F.hardtanh and kwargs and kwargs["min_val"] == 0:
            return _Rectifier.apply(args[0], None, kwargs["max_val"], self.gates)
        if func is F.conv2d and len(args) == 7 and _is_strided_depthwise(*args):
            return _StridedDepthwise.apply(*args)
        return func(*args, **(kwargs or {}))


class _Rectifier(Function):
    """ReLU, ReLU6 or PReLU. PyTorch's PReLU would also work out its frozen slope's gradient."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, slope: Tensor | None, ceiling: float | None, gates: Gates
    ) -> Tensor:
        ctx.save_for_backward(x)
        ctx.slope, ctx.ceiling, ctx.gates = slope, ceiling, gates
        return x.clamp(0, ceiling) if slope is None else F.prelu(x, slope)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        (x,) = ctx.saved_tensors
        passed = ctx.gates.passed(x, gradient)
        if ctx.ceiling is not None:
            passed = torch.ops.aten.hardtanh_backward(passed, x, -torch.inf, ctx.ceiling)
        if ctx.slope is not None:
            passed = passed.lerp_(gradient, ctx.slope.view(-1, *[1] * (x.ndim - 2)))
        return passed, None, None, None


def _is_strided_depthwise(
    x: Tensor, weight: Tensor, _bias: Any, stride: Any, padding: Any, dilation: Any, groups: int
) -> bool:
    if not (x.is_cpu and all(isinstance(v, tuple | list) for v in (stride, padding, dilation))):
        return False
    within = all(p < k for p, k in zip(padding, weight.shape[2:], strict=False))
    return groups == len(weight) == x.shape[1] and min(stride) > 1 and max(dilation) == 1 and within


class _StridedDepthwise(Function):
    """The backward pass as a forward convolution, ten times as fast as the CPU's own kernel."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, *rest: Any) -> Tensor:
        ctx.shape, ctx.weight, ctx.stride, ctx.padding = x.shape, weight, rest[1], rest[2]
        return F.conv2d(x, weight, *rest)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        batch, channels, *size = ctx.shape
        kernel = ctx.weight.shape[2:]
        unstrided = [n + 2 * p - k + 1 for n, p, k in zip(size, ctx.padding, kernel, strict=True)]
        spread = gradient.new_zeros(batch, *unstrided, channels).permute(0, 3, 1, 2)
        spread[:, :, :: ctx.stride[0], :: ctx.stride[1]] = gradient
        padding = [k - 1 - p for k, p in zip(kernel, ctx.padding, strict=True)]
        return F.conv2d(spread, ctx.weight.flip(2, 3), None, 1, padding, 1, channels), *[None] * 6
