"""Fill a network from a PyTorch state-dict file, without running any code that the file holds."""

from collections.abc import Callable
from itertools import pairwise
from typing import BinaryIO

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval, fuse_linear_bn_eval

from diffattack.state_dicts import read_state_dict


def load_checkpoint(file: BinaryIO, build: Callable[[], nn.Module]) -> nn.Module:
    """The network with its batch norms folded. A bad file raises ValueError with the cause."""
    # Only training reads FaceNet's classifier and the batch counters, which old files lack.
    state = {k: v for k, v in _read_state(file).items() if not _is_for_training(k)}
    with torch.device("meta"):
        network = build()
    _check_layout(state, {k: v for k, v in network.state_dict().items() if not _is_for_training(k)})
    network.load_state_dict({k: v.float() for k, v in state.items()}, assign=True)
    _fold_batch_norms(network.eval())
    return network


def _is_for_training(key: str) -> bool:
    return key.startswith("logits.") or key.endswith(".num_batches_tracked")


def _read_state(file: BinaryIO) -> dict[str, Tensor]:
    # A network saved from inside DataParallel has this prefix on every key.
    return {key.removeprefix("module."): value for key, value in read_state_dict(file).items()}


def _check_layout(found: dict[str, Tensor], wanted: dict[str, Tensor]) -> None:
    for key in wanted | found:
        if key not in found:
            fault = "is missing"
        elif key not in wanted:
            fault = "is unexpected"
        elif found[key].shape != wanted[key].shape:
            fault = f"has shape {list(found[key].shape)}, not {list(wanted[key].shape)}"
        else:
            continue
        raise ValueError(f"it is of another architecture ({key!r} {fault})")


def _fold_batch_norms(network: nn.Module) -> None:
    """A norm that comes before a padded convolution stays: folding it would change the border."""
    for chain in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        for index, (layer, norm) in enumerate(pairwise(list(chain))):
            if isinstance(layer, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                chain[index] = fuse_conv_bn_eval(layer, norm)
            elif isinstance(layer, nn.Linear) and isinstance(norm, nn.BatchNorm1d):
                chain[index] = fuse_linear_bn_eval(layer, norm)
            else:
                continue
            chain[index + 1] = nn.Identity()
