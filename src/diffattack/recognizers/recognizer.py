"""A card and its network: faces in, unit embeddings out."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from diffattack.errors import DiffAttackError
from diffattack.faces import PORTRAIT, Detector, Face, WholeFrame, aligned_crop, resize
from diffattack.photos import Pixels
from diffattack.rates import fmr_name
from diffattack.recognizers.card import Card, Input
from diffattack.recognizers.runtimes import OnnxRuntime, Runtime

Embedding = NDArray[np.float32]
SAME_NETWORK = 0.9  # Copies of a network agree to 0.99 on the probe; other networks to about 0.


@dataclass(frozen=True)
class Threshold:
    cosine: float
    fmr: float | None  # A maker's threshold may come with none.
    origin: str

    def __str__(self) -> str:
        rate = "no stated FMR" if self.fmr is None else f"FMR {fmr_name(self.fmr)}"
        return f"{self.cosine:.3f} ({rate}; {self.origin})"


def network_input(crops: Tensor, spec: Input, gain: Tensor, shift: Tensor) -> Tensor:
    """(B, 3, H, W) RGB crops in [0, 1], as the card says the network takes them."""
    batch = torch.addcmul(shift, crops.flip(1) if spec.channels == "bgr" else crops, gain)
    return batch.permute(0, 2, 3, 1) if spec.layout == "nhwc" else batch


def normalisation(spec: Input) -> tuple[Tensor, Tensor]:
    """The gain and shift that `network_input` takes."""
    mean, std = torch.tensor([spec.mean, spec.std])[..., None, None]
    return 255 / std, -mean / std


@dataclass(frozen=True, eq=False)
class Recognizer:
    card: Card
    runtime: Runtime
    mean: Embedding | None = None
    weights: Path | None = None  # The file that it was loaded from. Python code has none.

    def __post_init__(self) -> None:
        size = self.probe_embeddings.shape[1]
        if self.mean is not None and len(self.mean) != size:
            raise DiffAttackError(
                f"{self.name}: the mean embedding has {len(self.mean)} values but the network "
                f"gives {size}. It belongs to another model: calibrate this one."
            )

    @property
    def name(self) -> str:
        return self.card.name

    @property
    def size(self) -> tuple[int, int]:
        return self.card.input.height, self.card.input.width

    @cached_property
    def digest(self) -> str:
        """Changes with whatever changes an embedding."""
        parts = f"{self.runtime.digest} {self.card.input.model_dump_json()}"
        if not isinstance(self.runtime, OnnxRuntime):  # Code can change while its weights do not.
            coloured = self.probe[:3, :1].transpose(0, 1)
            parts += str((self.embed_crops(coloured)[0, :8].round(3) + 0).tolist())
        return hashlib.sha256(parts.encode()).hexdigest()

    def embed(self, pixels: Pixels, face: Face) -> Embedding:
        return self.embed_faces([(pixels, face)])[0]  # type: ignore[no-any-return]

    def embed_faces(self, faces: Sequence[tuple[Pixels, Face]]) -> Embedding:
        template = np.array(self.card.input.landmarks)
        crops = [aligned_crop(pixels, face, template, self.size) for pixels, face in faces]
        return self.embed_crops(torch.stack(crops))

    def embed_crops(self, crops: Tensor) -> Embedding:
        """(B, D) unit embeddings of (B, 3, H, W) aligned crops in [0, 1]."""
        spec = self.card.input
        try:
            raw = self.runtime.run(network_input(crops, spec, *normalisation(spec)).contiguous())
        except MemoryError:
            raise
        except Exception as error:  # The network is the user's: it may raise anything.
            raise DiffAttackError(
                f"{self.name}: the network fails on a {spec.width} x {spec.height} {spec.layout} "
                f"input ({' '.join(str(error).split())}). Correct [input] in its card."
            ) from error
        if not raw.isfinite().all():
            raise DiffAttackError(
                f"{self.name}: the network returns NaN or infinity. Check its weights, and the "
                "mean and std in its card."
            )
        return F.normalize(raw, dim=1).numpy()

    def threshold(self, fmr: float) -> Threshold | None:
        """The calibrated threshold at `fmr`. With no calibration, the maker's, if there is one."""
        calibration = self.card.calibration
        if fmr_name(fmr) in calibration.thresholds:
            return Threshold(calibration.thresholds[fmr_name(fmr)], fmr, calibration.stated_origin)
        if calibration.maker_threshold is not None and not calibration.thresholds:
            return Threshold(calibration.maker_threshold, None, "the maker's")
        return None

    @cached_property
    def probe(self) -> Tensor:
        """Four smooth grey patterns, the same for every recogniser."""
        coarse = torch.rand(4, 1, 9, 9, generator=torch.Generator().manual_seed(0))
        return resize(coarse, self.size).clamp(0, 1).expand(-1, 3, -1, -1)

    @cached_property
    def probe_embeddings(self) -> Embedding:
        return self.embed_crops(self.probe)

    def is_same_network(self, other: Recognizer) -> bool:
        """Judged by behaviour: one network may come under two names, formats or precisions."""
        ours, theirs = self.probe_embeddings, other.probe_embeddings
        if ours.shape != theirs.shape:
            return False
        ours, theirs = ((e - e.mean(0)).ravel() for e in (ours, theirs))
        agreement = ours @ theirs - SAME_NETWORK * np.linalg.norm(ours) * np.linalg.norm(theirs)
        return self.digest == other.digest or bool(agreement > 0)

    def seen_by(self, detector: Detector) -> Recognizer:
        """Itself; or for `WholeFrame`, with landmarks that shrink the frame to the input."""
        if not isinstance(detector, WholeFrame):
            return self
        landmarks = tuple(map(tuple, (PORTRAIT * self.size[::-1] - 0.5).tolist()))
        spec = self.card.input.model_copy(update={"landmarks": landmarks})
        return replace(self, card=self.card.model_copy(update={"input": spec}))
