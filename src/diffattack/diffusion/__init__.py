"""Latent diffusion backbones and their adapters."""

from diffattack.diffusion.backbone import Backbone
from diffattack.diffusion.loading import (
    PROMPT,
    SD21,
    backbone_digest,
    load_backbone,
    shared_backbone,
)

__all__ = [
    "PROMPT",
    "SD21",
    "Backbone",
    "backbone_digest",
    "load_backbone",
    "shared_backbone",
]
