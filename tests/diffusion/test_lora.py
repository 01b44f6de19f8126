import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from peft import LoraConfig, inject_adapter_in_model

from diffattack.compute import Compute
from diffattack.diffusion import load_backbone
from diffattack.diffusion.lora import LAYERS, RowLoRA, WhitenedLoRA, adapters


def generators(*seeds):
    return [torch.Generator().manual_seed(seed) for seed in seeds]


def test_one_row_gives_the_outputs_and_gradients_of_peft(pipelines):
    backbone = load_backbone(str(pipelines["epsilon"]), Compute(torch.device("cpu")))
    layers = LAYERS["cross-attention"]
    config = LoraConfig(r=16, lora_alpha=64, target_modules=list(layers))
    reference = inject_adapter_in_model(config, copy.deepcopy(backbone.unet))
    inputs = (torch.randn(1, 4, 8, 8), 240, backbone.context)
    with adapters(
        backbone.unet, layers, lambda base: RowLoRA(base, generators(0), 16, 64, 0.0)
    ) as matrices:
        twins = []
        for name, layer in backbone.unet.named_modules():
            if isinstance(layer, RowLoRA):
                torch.nn.init.normal_(layer.up, std=0.05)
                other = reference.get_submodule(name)
                twins += [(layer.down, other.lora_A.default), (layer.up, other.lora_B.default)]
        for ours, theirs in twins:
            theirs.weight.data = ours[0].T.detach().clone()
        outputs = [unet(*inputs).sample for unet in (backbone.unet, reference)]
        sum(output.square().sum() for output in outputs).backward()
    assert len(matrices) == sum(p.requires_grad for p in reference.parameters()) == 32
    torch.testing.assert_close(*outputs, atol=1e-5, rtol=1e-4)
    for ours, theirs in twins:
        torch.testing.assert_close(ours.grad[0].T, theirs.weight.grad, atol=1e-4, rtol=1e-3)
    assert not any(isinstance(layer, RowLoRA) for layer in backbone.unet.modules())


def test_each_row_has_its_own_adapter_and_dropout():
    base, x = torch.nn.Linear(6, 5), torch.randn(2, 7, 6)
    both, second = (
        RowLoRA(base, generators(1, 2), 3, 6, 0.5),
        RowLoRA(base, generators(2), 3, 6, 0.5),
    )
    both.up.data.normal_()
    second.up.data = both.up.data[1:]
    torch.testing.assert_close(both(x)[1:], second(x[1:]))


def test_dropout_keeps_the_mean():
    layer = RowLoRA(torch.nn.Linear(6, 5), generators(0), 3, 6, 0.3)
    layer.up.data.fill_(1)
    x = torch.ones(1, 20_000, 6)
    dropped = layer(x)
    with torch.no_grad():
        torch.testing.assert_close(dropped.mean(1), layer(x)[:, 0], atol=0.05, rtol=0)
    assert dropped.std(1).min() > 0.1


@given(st.integers(0, 2**32), st.integers(1, 12), st.floats(0.01, 100))
def test_whitened_features_are_uncorrelated_and_as_large_as_the_output(seed, rank, size):
    generator, base = torch.manual_seed(seed), torch.nn.Linear(8, 5)
    x = size * (1 + torch.randn(2, 400, 8, generator=generator) * torch.linspace(1, 4, 8))
    layer = WhitenedLoRA(base, generators(0, 1), rank, 0.0)
    torch.testing.assert_close(layer(x), base(x))
    features, kept = x @ layer.down, min(rank, 8)
    power = base(x).square().mean((1, 2), keepdim=True)
    covariance = features.mT @ features / 400 * kept / power
    torch.testing.assert_close(covariance, torch.eye(kept).expand(2, -1, -1), atol=0.05, rtol=0)


def test_one_step_of_a_whitened_adapter_follows_a_faint_feature():
    x = torch.randn(1, 500, 4, generator=torch.manual_seed(0)) * torch.tensor([10, 1, 1, 1])
    wish, base = x[..., :1] / 10 + x[..., 3:], torch.nn.Linear(4, 1)

    def agreement(layer):
        (layer.up.data,) = torch.autograd.grad((layer(x) * wish).sum(), layer.up)
        return torch.cosine_similarity((layer(x) - base(x)).flatten(), wish.flatten(), 0)

    assert agreement(WhitenedLoRA(base, generators(0), 4, 0.0)) > 0.99
    assert agreement(RowLoRA(base, generators(0), 4, 4, 0.0)) < 0.8


@pytest.mark.parametrize("level", [0.0, 3.0])
def test_a_flat_input_is_whitened_once_and_stays_finite(level):
    layer = WhitenedLoRA(torch.nn.Linear(6, 5), generators(0), 4, 0.0)
    layer(torch.full((1, 9, 6), level))
    down = layer.down.clone()
    layer(torch.randn(1, 9, 6))
    assert down.isfinite().all()
    assert torch.equal(layer.down, down)
