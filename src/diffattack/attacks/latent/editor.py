"""The trainable path from a source's latent to its change."""

import torch
from torch import Tensor

from diffattack.attacks.batch import Batch, per_row
from diffattack.attacks.latent.allowance import Allowance
from diffattack.attacks.latent.canvas import Canvas
from diffattack.attacks.latent.caps import Caps
from diffattack.attacks.latent.settings import Settings
from diffattack.attacks.region import face_mask
from diffattack.diffusion import Backbone
from diffattack.faces.window import resampling

PIXEL_SIDE = 96  # About as fine as a recogniser's crop. Anything finer is lost in posting.


class Editor:
    """Make it before the adapters go in: it keeps what the backbone does without them."""

    @torch.no_grad()
    def __init__(self, batch: Batch, backbone: Backbone, settings: Settings) -> None:
        self.batch, self.backbone, self.settings = batch, backbone, settings
        self.canvas = Canvas(batch.sources, settings.crop, backbone)
        self.allowance = Allowance(batch.sources.images, settings.limits)
        self.caps = Caps(self.canvas.images, settings.chroma, settings.contrast)
        self.mask = face_mask(batch.sources) if settings.mask else None
        self.latent = backbone.encode(self.canvas.images)
        self.offset = torch.zeros_like(self.latent)
        self.pixels = self.latent.new_zeros(len(self.latent), 3, PIXEL_SIDE, PIXEL_SIDE)
        rates = {self.offset: settings.offset_rate, self.pixels: settings.pixel_rate}
        self.offsets = {offset.requires_grad_(): rate for offset, rate in rates.items() if rate}
        # The rows in which the offsets count. In the others they get no gradient, and stay zero.
        self.helped = self.latent.new_full((len(self.latent),), not settings.lead, dtype=torch.bool)
        self.noise = batch.normal(*self.latent.shape[1:])
        self.estimate = self.denoised = self.latent
        self.bias = self._denoised() - self.latent if settings.residual and settings.rank else 0
        self.decoded: dict[bool, Tensor] = {}

    def denoise(self) -> None:
        """One pass of the adapted UNet. It serves each `change` until `to_adapters`."""
        if self.settings.rank:
            if self.settings.fresh_noise:
                self.noise = self.batch.normal(*self.latent.shape[1:])
            self.estimate = self._denoised()
            self.denoised = self.estimate.detach().requires_grad_()

    def to_adapters(self) -> None:
        """Pass the gradient that has gathered since `denoise` back through the UNet."""
        if self.settings.rank:
            torch.autograd.backward(self.estimate, self.denoised.grad)

    def change(self, fast: bool = False) -> Tensor:
        """(B, 3, S, S), before the budget scales it."""
        helped = per_row(self.helped, self.latent)
        images = self.backbone.decode(self.denoised - self.bias + helped * self.offset, fast)
        if self.settings.pixel_rate:
            enlarge = resampling(PIXEL_SIDE, images.shape[-1], images.device)
            images = images + enlarge @ (helped * self.pixels) @ enlarge.T
        change = self.canvas.to_window(self.caps(images - self._reference(fast)))
        return change if self.mask is None else change * self.mask

    def denoising_loss(self) -> Tensor:
        """The usual mean squared error of the predicted noise, for the last `denoise`: (B,)."""
        signal, spread = self.backbone.levels(self.settings.timestep)
        return ((self.denoised - self.latent) * (signal / spread)).square().mean((1, 2, 3))

    def _denoised(self) -> Tensor:
        timestep = self.settings.timestep
        noisy = self.backbone.add_noise(self.latent, self.settings.noise * self.noise, timestep)
        return self.backbone.denoise(noisy, timestep)

    def _reference(self, fast: bool) -> Tensor:
        """Against the decoder's own picture of the source, its error never reaches the result."""
        if not self.settings.residual:
            return self.canvas.images
        if fast not in self.decoded:
            self.decoded[fast] = self.backbone.decode(self.latent, fast)
        return self.decoded[fast]
