"""What the surrogates ask of the image."""

import torch
from torch import Tensor
from torch.nn import functional as F

from diffattack.attacks.batch import Batch, Portraits, unit_rows
from diffattack.attacks.latent.settings import Settings
from diffattack.errors import UsageError
from diffattack.recognizers import Surrogate
from diffattack.recognizers.gradients import Gates


def identity_loss(face: Tensor, target: Tensor, threshold: float) -> Tensor:
    """Eq. 3.5, for one surrogate. Embeddings are (B, D) and of unit length."""
    return (threshold - (face * target).sum(1)).relu()


def direction_loss(face: Tensor, source: Tensor, target: Tensor) -> Tensor:
    """Eq. 3.6."""
    return 1 - F.cosine_similarity(face - source, target - source, eps=1e-3)


def source_loss(face: Tensor, source: Tensor, margin: float) -> Tensor:
    """Eq. 3.7."""
    return ((face * source).sum(1) - margin).relu()


class Aim:
    """One surrogate's part of Eq. 3.8."""

    def __init__(self, surrogate: Surrogate, batch: Batch, settings: Settings) -> None:
        self.surrogate, self.settings = surrogate, settings
        self.source = self._compared(batch.source_embeddings(surrogate, settings.mirror))
        self.target = None
        if batch.targets is not None:
            self.target = self._compared(batch.target_embeddings(surrogate, settings.mirror))
        threshold = surrogate.recognizer.threshold(1e-2)
        self.threshold = 1.0
        if threshold is not None and settings.hinge is not None:
            self.threshold = threshold.cosine + settings.hinge

    def loss(self, portraits: Portraits) -> Tensor:
        """(B,). With no target, only the distance from the source counts."""
        s = self.settings
        face = self._compared(portraits.embedded(self.surrogate, Gates(s.softness, s.restraint)))
        away = source_loss(face, self.source, s.source_margin)
        if self.target is None:
            return away
        return (
            s.identity_weight * identity_loss(face, self.target, self.threshold)
            + s.direction_weight * direction_loss(face, self.source, self.target)
            + s.source_weight * away
        )

    def headway(self, portraits: Portraits) -> Tensor:
        """(B,): 0 at the source's own cosine with the target, and 1 at the target."""
        if self.target is None:
            return self.source.new_zeros(len(self.source))
        face = self._compared(portraits.embedded(self.surrogate))
        before, now = (self.source * self.target).sum(1), (face * self.target).sum(1)
        return (now - before) / (1 - before).clamp(min=1e-3)

    def _compared(self, embeddings: Tensor) -> Tensor:
        return self.surrogate.centred(embeddings) if self.settings.centred else embeddings


class Objective:
    def __init__(self, batch: Batch, settings: Settings) -> None:
        self.batch, self.settings = batch, settings
        self.weights = settings.surrogate_weights or (1.0,) * len(batch.surrogates)
        if len(self.weights) != len(batch.surrogates):
            raise UsageError(
                f"surrogate_weights has {len(self.weights)} values for {len(batch.surrogates)} "
                "surrogates. Give one for each, in their order."
            )
        self.aims = [Aim(surrogate, batch, settings) for surrogate in batch.surrogates]

    def gradient(self, images: Tensor, step: int) -> Tensor:
        """Of the loss, by the images. One surrogate's activations are held at a time."""
        images, total = images.detach().requires_grad_(), torch.zeros_like(images)
        for index, (aim, weight) in enumerate(zip(self.aims, self.weights, strict=True)):
            view = self._varied(images, mirror=self.settings.mirror and (step + index) % 2 == 1)
            (gradient,) = torch.autograd.grad(aim.loss(view).sum(), images)
            if self.settings.balance:
                gradient = unit_rows(gradient, F.avg_pool2d(gradient, images.shape[-1] // 64))
            total.add_(gradient, alpha=weight / len(self.aims))
        return total

    @torch.no_grad()
    def headway(self, images: Tensor) -> Tensor:
        """(B,): how far the surrogates think that each image has come, in their weighted mean."""
        if sum(weight > 0 for weight in self.weights) < 2:
            return images.new_zeros(len(images))  # Fooling one model says little about another.
        view = self.batch.showing(images)
        each = torch.stack([aim.headway(view) for aim in self.aims])
        return each.new_tensor(self.weights) @ each / sum(self.weights)

    def _varied(self, images: Tensor, mirror: bool) -> Portraits:
        """Another system will crop the face a little differently."""
        view = self.batch.showing(images, self.settings.jitter)
        if self.settings.pose:
            zoom, turn = (self.settings.pose * self.batch.normal(2, 1, 1)).unbind(1)
            shift = self.settings.pose / 2 * view.eye_distance * self.batch.normal(1, 2)
            centre = view.landmarks.mean(1, keepdim=True)
            arms = view.landmarks - centre
            across = torch.stack([-arms[..., 1], arms[..., 0]], -1)
            view = Portraits(
                images, centre + shift + zoom.exp() * (turn.cos() * arms + turn.sin() * across)
            )
        return view.mirrored() if mirror else view
