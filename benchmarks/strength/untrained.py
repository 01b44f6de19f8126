"""Copy `compact` with a denoiser of random weights, to show what its training adds.

python benchmarks/strength/untrained.py OUT
"""

import shutil
import sys
from pathlib import Path

import torch
from diffusers import UNet2DConditionModel

from diffattack.diffusion.loading import COMPACT


def main() -> None:
    out = Path(sys.argv[1])
    shutil.copytree(COMPACT, out, ignore=shutil.ignore_patterns("unet", "README.md"))
    torch.manual_seed(0)
    config = UNet2DConditionModel.load_config(COMPACT / "unet")
    UNet2DConditionModel.from_config(config).save_pretrained(out / "unet")


if __name__ == "__main__":
    main()
