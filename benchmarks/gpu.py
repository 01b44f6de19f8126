"""Stable Diffusion 2.1's architecture at 768 px: ours against the plain recipe.

    python benchmarks/gpu.py

All weights are random, which costs the same time, so nothing is downloaded. Without a GPU it
counts operations and memory on the meta device instead, and measures no time.
"""

import weakref
from functools import partial

import torch
from diffusers import AutoencoderKL, AutoencoderTiny, DDPMScheduler, UNet2DConditionModel
from plain import PlainRecipe
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import flop_registry
from work import batch, field_networks, measure, portraits

from diffattack.attacks.latent import DiffAttack
from diffattack.compute import Compute
from diffattack.diffusion import Backbone
from diffattack.diffusion.doubling import fuse_doublings
from diffattack.recognizers import Surrogate

STEPS, EXACT_STEPS = 45, 5


def sd21(compute, tiny_decoder=False):
    with compute.device:
        unet = UNet2DConditionModel(
            sample_size=96,
            cross_attention_dim=1024,
            attention_head_dim=(5, 10, 20, 20),
            use_linear_projection=True,
            upcast_attention=True,
        )
        vae = AutoencoderKL(
            down_block_types=("DownEncoderBlock2D",) * 4,
            up_block_types=("UpDecoderBlock2D",) * 4,
            block_out_channels=(128, 256, 512, 512),
            layers_per_block=2,
        )
        tiny, context = AutoencoderTiny(), torch.randn(1, 77, 1024, dtype=compute.dtype)
    for network in (unet, vae, tiny):
        torch.nn.Module.to(network, compute.dtype).eval().requires_grad_(False)
        if compute.dtype != torch.float32:
            network.to(memory_format=torch.channels_last)
    schedule = DDPMScheduler(beta_start=0.00085, beta_end=0.012, beta_schedule="scaled_linear")
    alphas = schedule.alphas_cumprod.tolist()
    return Backbone(
        "sd21", vae, unet, context, alphas, "v_prediction", tiny if tiny_decoder else None
    )


def plain(models, device, steps):
    """The work as a function, and the networks that it holds."""
    backbone = sd21(Compute(device))
    recipe = PlainRecipe(backbone, models, 3e-5)
    pair = (portraits(1, 768, device, mirror) for mirror in (False, True))
    networks = [backbone.unet, backbone.vae, *(network for _, network in recipe.models)]
    return partial(recipe, *pair, steps), networks


def ours(models, device, steps, count=1, tiny_decoder=False, exact_steps=EXACT_STEPS):
    compute = Compute(device, torch.bfloat16)
    backbone = sd21(compute, tiny_decoder)
    for vae in filter(None, (backbone.vae, backbone.fast_vae)):
        fuse_doublings(vae.decoder)

    class OnRandomWeights(DiffAttack):
        def diffusion(self, compute):
            return backbone

    attack = OnRandomWeights(steps=steps, exact_steps=exact_steps)
    surrogates = [Surrogate(model, device, compute.dtype) for model in models]
    work = partial(attack.run, batch(attack, surrogates, compute, count))
    return work, [backbone.unet, backbone.vae, *surrogates]


def time_on_gpu(models):
    device = torch.device("cuda")
    many = Compute(device, torch.bfloat16).batch_size(768)

    def seconds_each(build, count=1):
        build(steps=1)[0]()
        seconds, peak = measure(build(steps=STEPS)[0], device)
        return seconds / count, peak

    theirs, peak = seconds_each(partial(plain, models, device))
    print(f"{torch.cuda.get_device_name()}. Plain: {theirs:.1f} s a pair, {peak:.1f} GB")
    for count, tiny in ((1, False), (many, False), (many, True)):
        build = partial(ours, models, device, count=count, tiny_decoder=tiny)
        seconds, peak = seconds_each(build, count)
        name = f"ours, {count} at once{', tiny decoder' * tiny}"
        print(f"  {name}: {theirs / seconds:.2f}x, {peak:.1f} GB")


class FusedAttention(TorchFunctionMode):
    """A GPU never holds the attention matrix, which the meta device's default kernel would."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        if func is F.scaled_dot_product_attention:
            tensors = args[:3] or [kwargs[name] for name in ("query", "key", "value")]
            return torch.ops.aten._scaled_dot_product_efficient_attention(*tensors, None, True)[0]
        return func(*args, **(kwargs or {}))


class Tally(TorchDispatchMode):
    """Operations, and the most bytes that the weights and all new tensors hold at one time."""

    def __init__(self, networks):
        super().__init__()
        self.held, self.now, self.peak, self.flops = set(), 0, 0, 0
        self.add([list(network.state_dict().values()) for network in networks])

    def add(self, tensors):
        for storage in (t.untyped_storage() for t in tree_leaves(tensors) if torch.is_tensor(t)):
            if id(storage) not in self.held:
                self.held.add(id(storage))
                self.now += storage.nbytes()
                weakref.finalize(storage, self.free, id(storage), storage.nbytes())
        self.peak = max(self.peak, self.now)

    def free(self, key, size):
        self.held.discard(key)
        self.now -= size

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        self.add(result)
        if count := flop_registry.get(func.overloadpacket):
            self.flops += count(*args, **(kwargs or {}), out_val=result)
        return result


def count_on_meta(models):
    def counted(build, steps):
        work, networks = build(steps=steps)
        with FusedAttention(), Tally(networks) as tally:
            work()
        return tally.flops / 1e12, tally.peak / 1e9

    print("No GPU: counted on the meta device. No time is measured.")
    meta = torch.device("meta")
    for name, build in {
        "plain, float32": partial(plain, models, meta),
        "ours, bfloat16": partial(ours, models, meta),
        "ours, tiny decoder": partial(ours, models, meta, tiny_decoder=True, exact_steps=0),
    }.items():
        (one, _), (two, peak) = counted(build, 1), counted(build, 2)
        print(f"  {name}: {two - one:.2f} TFLOP a step, {peak:.1f} GB at the peak for one pair")


if __name__ == "__main__":
    print("Stable Diffusion 2.1's architecture and the field's four networks, with random weights.")
    (time_on_gpu if torch.cuda.is_available() else count_on_meta)(field_networks())
