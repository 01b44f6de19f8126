"""The networks whose features a Frechet distance compares."""

import hashlib
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from diffattack.errors import DiffAttackError, import_extra
from diffattack.faces import to_tensor
from diffattack.files import hub_folder
from diffattack.photos import Pixels
from diffattack.state_dicts import read_state_dict

DINOV2 = "facebook/dinov2-small"
DINOV2_SIDE = 224
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BATCH = 16


@dataclass(frozen=True)
class Features:
    """`label` names the distance on these features. `digest` changes with the weights."""

    label: str
    digest: str
    size: int
    of_batch: Callable[[Sequence[Pixels]], Tensor]

    @torch.no_grad()
    def __call__(self, images: Sequence[Pixels]) -> NDArray[np.float32]:
        """(N, size) features. The images may differ in size."""
        rows = [np.empty((0, self.size), np.float32)]
        for batch in batched(images, BATCH, strict=False):
            rows.append(self.of_batch(batch).cpu().numpy())
        return np.concatenate(rows)


def dinov2(weights: Path | None, device: torch.device | str) -> Features:
    """The class token of the whole image at 224 px, as in Stein et al. (2023), but on ViT-S."""
    from transformers import Dinov2Model

    remedy = f"Give a folder with the config.json and model.safetensors of {DINOV2}."
    folder = weights or hub_folder(DINOV2, ["config.json", "model.safetensors"], remedy)
    if not (folder / "config.json").is_file():
        raise DiffAttackError(f"{folder} holds no DINOv2 model. {remedy}")
    try:
        with _without_progress_bars():
            network, loading = Dinov2Model.from_pretrained(
                folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True
            )
    except Exception as error:  # transformers and safetensors each raise their own kinds.
        raise DiffAttackError(f"{folder}: not DINOv2 ({_one_line(error)}). {remedy}") from error
    if loading["missing_keys"]:
        raise DiffAttackError(f"{folder}: some of DINOv2's weights are missing. {remedy}")
    mean, std = torch.tensor([IMAGENET_MEAN, IMAGENET_STD], device=device)[..., None, None]

    def of_batch(images: Sequence[Pixels]) -> Tensor:
        size, filter_ = (DINOV2_SIDE, DINOV2_SIDE), Image.Resampling.BICUBIC
        resized = [to_tensor(np.array(Image.fromarray(p).resize(size, filter_))) for p in images]
        tokens: Tensor = network((torch.stack(resized).to(device) - mean) / std).pooler_output
        return tokens

    digest = _digest(network)
    network.to(device)
    return Features("FD-DINOv2", digest, network.config.hidden_size, of_batch)


def inception(weights: Path | None, device: torch.device | str) -> Features:
    """The pooled features of the Inception-v3 of 2015, which define FID."""
    library = import_extra("torch_fidelity.feature_extractor_inceptionv3", "fid")
    url = library.URL_INCEPTION_V3
    try:
        with (weights or _downloaded(url)).open("rb") as file:
            state = read_state_dict(file)
        # torch-fidelity unpickles whatever it is given, so it gets a copy that holds only tensors.
        tensors = io.BytesIO()
        torch.save(state, tensors)
        tensors.seek(0)
        network = library.FeatureExtractorInceptionV3("inception-v3-compat", ["2048"], tensors)
    except Exception as error:  # The download, the unpickler and the network share no base class.
        cause = _one_line(error) if isinstance(error, OSError) else "it is damaged or another file"
        raise DiffAttackError(
            f"Cannot load Inception from {weights or url}: {cause}. Give the path of a copy of "
            f"{url.rpartition('/')[2]}, or use the dinov2 features."
        ) from error

    def of_batch(images: Sequence[Pixels]) -> Tensor:
        # The network does its own resizing, to which FID is sensitive.
        one_size = len({pixels.shape for pixels in images}) == 1
        groups = [np.stack(images)] if one_size else [pixels[None].copy() for pixels in images]
        batches = (torch.from_numpy(group).permute(0, 3, 1, 2).to(device) for group in groups)
        return torch.cat([network(batch)[0] for batch in batches])

    digest = _digest(network)
    network.to(device)
    return Features("FID", digest, 2048, of_batch)


EXTRACTORS = {"dinov2": dinov2, "inception": inception}


def _downloaded(url: str) -> Path:
    """In PyTorch's cache, where torch-fidelity keeps it too. Its name ends in its hash's start."""
    path = Path(torch.hub.get_dir(), "checkpoints", url.rpartition("/")[2])
    if not path.is_file():
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.hub.download_url_to_file(url, str(path), path.stem.rpartition("-")[2], progress=False)
    return path


@contextmanager
def _without_progress_bars() -> Iterator[None]:
    from transformers.utils import logging

    shown = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            logging.enable_progress_bar()


def _digest(network: nn.Module) -> str:
    digest = hashlib.sha256()
    for tensor in network.state_dict().values():
        digest.update(tensor.contiguous().numpy())
    return digest.hexdigest()


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:200]
