"""What an attack is handed. No victim is among it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from diffattack.compute import Compute
from diffattack.recognizers import Surrogate
from diffattack.recognizers.gradients import EXACT, Gates

AT_ONCE = 16  # Photos embedded together: a target may have many.


@dataclass(frozen=True)
class Portraits:
    """Face windows: `images` (B, 3, S, S), RGB in [0, 1], and `landmarks` (B, 5, 2) in pixels."""

    images: Tensor
    landmarks: Tensor

    @property
    def side(self) -> int:
        return self.images.shape[-1]

    @property
    def eye_distance(self) -> Tensor:
        """(B, 1, 1)."""
        between: Tensor = (self.landmarks[:, :1] - self.landmarks[:, 1:2]).norm(dim=2, keepdim=True)
        return between

    def mirrored(self) -> Portraits:
        left_eye, right_eye, nose, left_lip, right_lip = self.landmarks.unbind(1)
        x, y = torch.stack([right_eye, left_eye, nose, right_lip, left_lip], 1).unbind(2)
        return Portraits(self.images.flip(3), torch.stack([self.side - 1 - x, y], 2))

    def embedded(self, surrogate: Surrogate, gates: Gates = EXACT) -> Tensor:
        """(B, D) unit embeddings."""
        embeddings: Tensor = surrogate(self.images, self.landmarks, gates)
        return embeddings


@dataclass(frozen=True)
class Batch:
    """Sources that are attacked side by side. No row may influence another.

    `targets` has, for each source, the photos of one person. It is None when the aim is only to
    get away from the source.
    """

    sources: Portraits
    targets: Sequence[Portraits] | None
    surrogates: Sequence[Surrogate]
    generators: Sequence[torch.Generator]  # One for each row, on the device.
    compute: Compute
    on_progress: Callable[[float], None]

    def steps(self, count: int) -> Iterator[int]:
        """`range(count)`, which also moves the progress bar."""
        for step in range(count):
            yield step
            self.on_progress((step + 1) / count)

    def normal(self, *shape: int) -> Tensor:
        """(B, *shape) Gaussian noise, each row from its own seed."""
        device = self.compute.device
        return torch.stack(
            [torch.randn(shape, generator=g, device=device) for g in self.generators]
        )

    def uniform(self, *shape: int) -> Tensor:
        """(B, *shape) noise in [0, 1), each row from its own seed."""
        device = self.compute.device
        return torch.stack([torch.rand(shape, generator=g, device=device) for g in self.generators])

    def showing(self, images: Tensor, jitter: float = 0.0) -> Portraits:
        """`images` with the sources' landmarks, each moved by `jitter` eye distances or so."""
        landmarks = self.sources.landmarks
        if jitter:
            landmarks = landmarks + jitter * self.sources.eye_distance * self.normal(5, 2)
        return Portraits(images, landmarks)

    def source_embeddings(self, surrogate: Surrogate, mirror: bool = False) -> Tensor:
        """(B, D). With `mirror`, each photo counts together with its mirror image."""
        return F.normalize(_embedded(self.sources, surrogate, mirror))

    def target_embeddings(self, surrogate: Surrogate, mirror: bool = False) -> Tensor:
        """(B, D): the mean over each target's photos."""
        if self.targets is None:
            raise ValueError("this batch has no targets")
        every = Portraits(
            torch.cat([person.images for person in self.targets]),
            torch.cat([person.landmarks for person in self.targets]),
        )
        people = _embedded(every, surrogate, mirror).split([len(t.images) for t in self.targets])
        return F.normalize(torch.stack([photos.sum(0) for photos in people]))


@torch.no_grad()
def _embedded(portraits: Portraits, surrogate: Surrogate, mirror: bool) -> Tensor:
    parts = []
    images, landmarks = portraits.images.split(AT_ONCE), portraits.landmarks.split(AT_ONCE)
    for part in map(Portraits, images, landmarks, strict=True):
        embeddings = part.embedded(surrogate)
        parts.append(embeddings + part.mirrored().embedded(surrogate) if mirror else embeddings)
    return torch.cat(parts)


def per_row(values: Tensor, like: Tensor) -> Tensor:
    """(B,) values shaped to scale the rows of `like`."""
    return values.view(-1, *[1] * (like.ndim - 1))


def unit_rows(batch: Tensor, measured: Tensor | None = None) -> Tensor:
    """Each row divided by its root mean square, or by that of the same row of `measured`."""
    power = (batch if measured is None else measured).flatten(1).square().mean(1)
    return batch * per_row((power + 1e-30).rsqrt(), batch)
