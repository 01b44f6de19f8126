"""Speed on the CPU, as ratios from one process: `make bench`."""

import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from statistics import fmean

import foolbox
import torch
from diffusers import AutoencoderTiny
from plain import PlainRecipe
from torch import nn
from work import batch, measure, portraits, recognizers

from diffattack.attacks import make_attack
from diffattack.compute import CPU_BATCH, Compute
from diffattack.diffusion import load_backbone
from diffattack.diffusion.loading import COMPACT
from diffattack.recognizers import Surrogate

FAST, EXACT = Compute.choose("cpu"), Compute.choose("cpu", "float32")
CPU = FAST.device


def timed(method, surrogates, compute=FAST, count=CPU_BATCH, **settings):
    """Seconds for each pair, and peak memory, after a step to warm up."""
    warm, attack = (make_attack(method, settings | more) for more in ({"steps": 1}, {}))
    warm.run(batch(warm, surrogates, compute, count))
    seconds, peak = measure(partial(attack.run, batch(attack, surrogates, compute, count)), CPU)
    return seconds / count, peak


def against_the_plain_recipe(models, steps=15):
    attack = make_attack("diffattack", {"backbone": "compact"})
    vae = AutoencoderTiny.from_pretrained(COMPACT / "vae")  # With none of our layers fused.
    vae.to(memory_format=torch.channels_last).requires_grad_(False)
    backbone = replace(load_backbone("compact", EXACT), vae=vae)
    plain = PlainRecipe(backbone, models, attack.adapter_rate)
    pair = [portraits(1, attack.side(EXACT), CPU, mirror) for mirror in (False, True)]
    plain(*pair, 1)
    theirs, their_peak = measure(partial(plain, *pair, steps), CPU)
    print(f"The paper's recipe, {steps} steps. Plain: {theirs:.2f} s a pair, {their_peak:.1f} GB")
    for compute, count in dict.fromkeys([(FAST, 1), (FAST, CPU_BATCH), (EXACT, CPU_BATCH)]):
        surrogates = [Surrogate(model, CPU, compute.dtype) for model in models]
        ours, peak = timed(
            "diffattack", surrogates, compute, count, backbone="compact", steps=steps
        )
        print(f"  ours, {count} at once in {compute.dtype}: {theirs / ours:.2f}x, {peak:.1f} GB")


def against_the_networks(surrogates, steps=8):
    """Each model in turn is left out, as in an audit."""

    def passes(surrogate, crops):
        for _ in range(steps):
            torch.autograd.grad(surrogate.embed_crops(crops).sum(), crops)

    bare = {}
    for surrogate in surrogates:
        crops = torch.rand(CPU_BATCH, 3, *surrogate.recognizer.size, requires_grad=True)
        surrogate.embed_crops(crops).sum().backward()
        bare[surrogate] = measure(partial(passes, surrogate, crops), CPU)[0] / steps
    ours, theirs, stamps = [], [], []
    attack = make_attack("diffattack-plus", {"steps": steps + 4})
    for victim in surrogates:
        three = [surrogate for surrogate in surrogates if surrogate is not victim]
        attack.run(
            batch(attack, three, FAST, CPU_BATCH, lambda _: stamps.append(time.perf_counter()))
        )
        ours.append((stamps[-1] - stamps[-1 - steps]) / steps)
        theirs.append(sum(bare[surrogate] for surrogate in three))
    folds = ", ".join(f"{a / b:.2f}" for a, b in zip(ours, theirs, strict=True))
    print(
        f"A default step over its surrogates' passes: {fmean(ours) / fmean(theirs):.2f}x ({folds})"
    )


def against_ti_dim(surrogates, few=6):
    theirs, _ = timed("ti-dim", surrogates, epsilon=8)
    default, peak = timed("diffattack-plus", surrogates)
    quick, _ = timed("diffattack-plus", surrogates, steps=few)
    print(f"TI-DIM, 45 steps: {theirs:.2f} s a pair")
    print(f"  the default method: {default / theirs:.2f} of that time, {peak:.1f} GB")
    print(f"  with {few} steps: {quick / theirs:.2f} of that time")


def against_foolbox(model, steps=15):
    """Foolbox descends on a classifier's cross-entropy, so the cosine is made a logit."""
    surrogate = Surrogate(model, CPU, torch.float32)
    network = PlainRecipe(load_backbone("compact", EXACT), [model], 0)
    faces = portraits(CPU_BATCH, 256, CPU)
    with torch.no_grad():
        (target,) = network.embed(faces.images.flip(3), faces.landmarks)

    class Logits(nn.Module):
        def forward(self, images):
            cosine = (network.embed(images, faces.landmarks)[0] * target).sum(1)
            return torch.stack([cosine, torch.zeros_like(cosine)], 1)

    wrapped = foolbox.PyTorchModel(Logits().eval(), (0, 1), device="cpu")
    aim = foolbox.criteria.TargetedMisclassification(torch.zeros(CPU_BATCH, dtype=torch.long))
    for count in (1, steps):
        run = foolbox.attacks.LinfPGD(steps=count).run
        theirs, _ = measure(partial(run, wrapped, faces.images, aim, epsilon=8 / 255), CPU)
    ours, _ = timed("pgd", [surrogate], EXACT, steps=steps)
    print(f"pgd on {model.name} in float32: {theirs / CPU_BATCH / ours:.2f}x Foolbox's speed")


def start_up():
    command = partial(
        subprocess.run, [sys.executable, "-m", "diffattack", "--help"], capture_output=True
    )
    print(f"--help: {min(measure(command, CPU)[0] for _ in range(3)):.2f} s")


if __name__ == "__main__":
    models = recognizers()
    print(f"{torch.get_num_threads()} threads; {', '.join(model.name for model in models)}")
    start_up()
    against_the_plain_recipe(models[:3])
    surrogates = [Surrogate(model, CPU, FAST.dtype) for model in models]
    against_the_networks(surrogates)
    against_ti_dim(surrogates[:3])
    against_foolbox(models[2])
