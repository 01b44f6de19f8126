"""Where, and in what precision, the differentiable networks run."""

from dataclasses import dataclass
from typing import Literal

import torch

from diffattack.errors import UsageError

Precision = Literal["auto", "float32", "bfloat16"]

CPU_BATCH, GPU_BATCH = 8, 64  # Larger batches are no faster.
# Numbers held on the device for Stable Diffusion 2.1 with the field's recognisers.
WEIGHTS, ACTIVATIONS_PER_PIXEL = 1.1e9, 8000


@dataclass(frozen=True)
class Compute:
    device: torch.device
    dtype: torch.dtype = torch.float32

    @classmethod
    def choose(cls, device: str = "auto", precision: Precision = "auto") -> Compute:
        """`auto` is a CUDA GPU if there is one, and bfloat16 where the hardware has it."""
        chosen = find_device(device)
        if precision == "auto":
            precision = "bfloat16" if _has_bfloat16(chosen) else "float32"
        if precision not in ("float32", "bfloat16"):
            raise UsageError(f"{precision}: no such precision. Use auto, float32 or bfloat16.")
        return cls(chosen, getattr(torch, precision))

    def batch_size(self, side: int) -> int:
        """How many windows of that side to attack at once. It depends on the hardware alone."""
        if self.device.type != "cuda":
            return CPU_BATCH if side <= 256 else 1
        room = 0.8 * torch.cuda.get_device_properties(self.device).total_memory
        room -= WEIGHTS * self.dtype.itemsize
        each = ACTIVATIONS_PER_PIXEL * side**2 * self.dtype.itemsize
        return int(min(max(room // each, 1), GPU_BATCH))


def find_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    present = ["cpu", *["mps"] * torch.backends.mps.is_available()]
    if gpus := torch.cuda.device_count():
        present += ["cuda", *(f"cuda:{index}" for index in range(gpus))]
    if name not in present:
        raise UsageError(f"--device {name}: no such device here. Use one of: {', '.join(present)}.")
    return torch.device(name)


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
