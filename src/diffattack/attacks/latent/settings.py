"""Every value of the method. The defaults are the paper's; docs/method.md gives their sources."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from diffattack.attacks.attack import Amount, DiffusionAttack, Limits, Share, Steps, Timestep
from diffattack.diffusion import SD21

PAPER_RATE = 3e-5
WHITENED_RATE = 0.22
REFERENCE_PSNR = 32

Layers = Literal["cross-attention", "feed-forward"]
Rank = Annotated[int, Field(ge=0, le=256)]


class Settings(DiffusionAttack):
    compact_rate: ClassVar[float] = 6e-3

    backbone: str = SD21
    steps: Steps = 45
    timestep: Timestep = 240
    noise: Share = 1.0  # Of what the schedule adds at `timestep`.
    fresh_noise: bool = True
    exact_steps: Annotated[int, Field(ge=0)] = 5  # The last ones, which skip `fast_decoder`.

    # The adapters. A rank of 0 leaves them out.
    layers: Layers = "cross-attention"
    whiten: bool = False  # Then `alpha`, `weight_decay` and `clip` have no part.
    rank: Rank = 16
    alpha: Amount = 64
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.08
    adapter_every: Steps = 1  # They are updated at every so many steps, by the summed gradient.
    rate: Amount | None = None  # None: what suits the backbone.
    decay_from: Share = 2 / 3  # The share of the steps after which the rates fall...
    final_rate: Share = 1 / 3  # ...to this share of themselves.
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.9
    weight_decay: Amount = 0.01
    clip: Amount = 1.0

    # Eq. 3.5 to 3.8.
    identity_weight: Amount = 2.5
    direction_weight: Amount = 0.15
    source_weight: Amount = 0.05
    hinge: float | None = 0.35  # Above the threshold at FMR 1e-2. None: never satisfied.
    source_margin: float = 0.10
    denoising_weight: Amount = 0.0
    surrogate_weights: tuple[Amount, ...] | None = None

    # What the paper does without.
    mask: bool = False
    residual: bool = False
    crop: Annotated[float, Field(ge=0.4, le=1)] = 1.0
    offset_rate: Amount = 0.0  # Each step moves the offset by this over the root of their number.
    pixel_rate: Amount = 0.0  # Likewise, for an offset that is added after the decoder.
    offset_steps: Steps | None = None  # The last ones. Before them, the adapters train alone...
    enough: Share = 0.65  # ...and go on alone in a pair that has come this far towards its target.
    dissimilarity: Annotated[float, Field(gt=0, lt=1)] | None = None  # 1 - SSIM allowed at 32 dB.
    chroma: Amount | None = None  # The largest change of colour, on a scale of 0 to 1.
    contrast: Annotated[float, Field(gt=0)] | None = None  # Likewise of light, over its own.
    averaged: Share = 0.0  # The result is the mean over this share of the steps, the last ones.
    centred: bool = False
    balance: bool = False
    softness: Amount = 0.0
    restraint: Amount = 0.0  # On drawing new parts of a face. It needs `softness`.
    overshoot: Annotated[float, Field(gt=-1)] = 0.0  # How much larger surrogates see it.
    jitter: Share = 0.0
    pose: Share = 0.0
    mirror: bool = False

    @model_validator(mode="after")
    def _something_to_train(self) -> Self:
        if not (self.rank or self.offset_rate or self.pixel_rate):
            raise ValueError("with rank=0, offset_rate=0 and pixel_rate=0 nothing is trained")
        if not (self.identity_weight or self.direction_weight or self.source_weight):
            raise ValueError("with every loss weight at 0 there is no aim")
        if self.surrogate_weights and not any(self.surrogate_weights):
            raise ValueError("with every one of surrogate_weights at 0 there is no aim")
        return self

    @property
    def adapter_rate(self) -> float:
        if self.rate is not None:
            return self.rate
        if self.whiten:
            return WHITENED_RATE
        return self.compact_rate if self.backbone == "compact" else PAPER_RATE

    @property
    def lead(self) -> int:
        """The steps that the adapters take before any offset may move."""
        both = self.rank and (self.offset_rate or self.pixel_rate)
        return max(self.steps - self.offset_steps, 0) if both and self.offset_steps else 0

    def denoises(self, step: int) -> bool:
        """Whether that step has a pass of the UNet. Between two, only an offset can move."""
        if step < self.lead or not (self.offset_rate or self.pixel_rate):
            return True
        return (step - self.lead) % self.adapter_every == 0

    @property
    def amplitude(self) -> float:
        """The size of the change that `psnr` allows, against that at 32 dB."""
        return 1.0 if self.psnr is None else float(10 ** ((REFERENCE_PSNR - self.psnr) / 20))

    @property
    def limits(self) -> Limits:
        if self.psnr is None or self.dissimilarity is None:
            return Limits(self.psnr)
        return Limits(self.psnr, 1 - min(self.dissimilarity * self.amplitude, 0.99))

    def rate_share(self, step: int) -> float:
        late = (step + 1) / self.steps - self.decay_from
        return 1.0 if late <= 0 else 1 - (1 - self.final_rate) * late / (1 - self.decay_from)
