"""A recogniser as an attack sees it: differentiable, batched and on the attack's device."""

import hashlib

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from diffattack.errors import DiffAttackError
from diffattack.faces import warp
from diffattack.faces.align import LONGEST_STRIDE
from diffattack.faces.window import resampling
from diffattack.recognizers.gradients import EXACT, Gates, Gradients
from diffattack.recognizers.recognizer import Recognizer, network_input, normalisation

AGREEMENT = 0.999  # The least cosine between this copy's embeddings and the recogniser's own.


def surrogate_digest(recognizer: Recognizer) -> str:
    """Changes with all that an attack uses of a recogniser: its calibration as well."""
    mean = None if recognizer.mean is None else recognizer.mean.tolist()
    threshold = recognizer.threshold(1e-2)
    parts = (recognizer.digest, mean, threshold and threshold.cosine)
    return hashlib.sha256(repr(parts).encode()).hexdigest()


class Surrogate(nn.Module):
    template: Tensor
    mean: Tensor
    gain: Tensor
    shift: Tensor

    def __init__(
        self,
        recognizer: Recognizer,
        device: torch.device | str = "cpu",
        dtype: torch.dtype = torch.float32,
    ) -> None:
        super().__init__()
        self.recognizer, self.spec = recognizer, recognizer.card.input
        self.network = recognizer.runtime.module().eval().requires_grad_(False)
        self.dtype, self.row_by_row = torch.float32, False
        gain, shift = normalisation(self.spec)
        mean = torch.zeros(1) if recognizer.mean is None else torch.tensor(recognizer.mean)
        template = torch.tensor(self.spec.landmarks)
        for name, value in {
            "gain": gain,
            "shift": shift,
            "mean": mean,
            "template": template,
        }.items():
            self.register_buffer(name, value)
        self._check()
        self.dtype = dtype
        self.to(device).network.to(dtype=dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, images: Tensor, landmarks: Tensor, gates: Gates = EXACT) -> Tensor:
        """(B, D) unit embeddings of (B, 3, S, S) face windows with (B, 5, 2) landmarks."""
        return self.embed_crops(self.crops(images, landmarks), gates)

    def crops(self, images: Tensor, landmarks: Tensor) -> Tensor:
        # A window is four eye distances wide, so the stride is known without asking the device.
        side = images.shape[-1]
        matching = 4 * (self.spec.landmarks[1][0] - self.spec.landmarks[0][0])
        if side > LONGEST_STRIDE * matching:
            shrunk = round(1.5 * matching)
            shrink = resampling(side, shrunk, images.device)
            images = shrink @ images @ shrink.T
            landmarks = (landmarks + 0.5) * (shrunk / side) - 0.5
        return warp(images, landmarks, self.template, self.recognizer.size)

    def embed_crops(self, crops: Tensor, gates: Gates = EXACT) -> Tensor:
        batch = network_input(crops, self.spec, self.gain, self.shift)
        batch = batch.to(self.dtype, memory_format=torch.channels_last)
        parts = batch.split(1) if self.row_by_row else [batch]
        with Gradients(gates):
            outputs = [self.network(part).flatten(1) for part in parts]
        return F.normalize(torch.cat(outputs).float())

    def centred(self, embeddings: Tensor) -> Tensor:
        """Less what all faces share, so that a cosine means the same on every model."""
        return F.normalize(embeddings - self.mean, dim=-1)

    @torch.no_grad()
    def _check(self) -> None:
        """Compare with the recogniser itself, and learn whether the graph takes batches."""
        expected = torch.tensor(self.recognizer.probe_embeddings[:2])
        cause = "other results"
        for row_by_row in (False, True):
            self.row_by_row = row_by_row
            try:
                if (self.embed_crops(self.recognizer.probe[:2]) * expected).sum(
                    1
                ).min() > AGREEMENT:
                    return
            except (RuntimeError, TypeError, ValueError, IndexError, KeyError) as error:
                cause = " ".join(str(error).split())
        raise DiffAttackError(
            f"{self.recognizer.name}: the differentiable copy does not agree with the model "
            f"({cause}). Use it as a victim only, or pass its PyTorch module to the Python API."
        )
