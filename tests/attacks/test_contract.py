"""What every registered method must do."""

import dataclasses

import pytest
import torch
from stand_ins import photo_of

from diffattack.attacks import METHODS, Batch, DiffusionAttack, Portraits, attack, render
from diffattack.compute import Compute
from diffattack.diffusion import load_backbone
from diffattack.metrics.quality import psnr
from diffattack.photos import as_photo

PLAIN = {"whiten": False, "layers": "cross-attention", "noise": 1}
PLUS = {"plain-adapters": PLAIN, "adapters-lead": {"offset_steps": 1}}
pytestmark = pytest.mark.parametrize(
    ("name", "more"),
    [*((name, {}) for name in METHODS), *(("diffattack-plus", more) for more in PLUS.values())],
    ids=[*METHODS, *PLUS],
)
DIFFUSION = [name for name, kind in METHODS.items() if issubclass(kind, DiffusionAttack)]


@pytest.fixture
def quick(name, more):
    def settings(steps=2, backbone="compact"):
        return {"steps": steps} | ({"backbone": str(backbone)} if name in DIFFUSION else {}) | more

    return settings


def test_it_moves_towards_the_target_within_its_limits(bench, name, quick):
    attacker, photo = bench.attacker(name, **quick(12)), as_photo(photo_of(0, 0))
    shares = []
    edits = attacker.edits([bench.job(attacker, 0, 1, photos=2)], shares.append)
    limits = attacker.attack.limits
    result = render(photo, edits, limits, ".png").photo.pixels
    assert bench.likeness(result, 1) > bench.likeness(photo.pixels, 1) + 0.02
    assert psnr(photo.pixels, result) >= (limits.psnr or 0)
    assert abs(result.astype(int) - photo.pixels).max() <= (limits.epsilon or 255)
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_a_row_depends_on_its_seed_and_on_no_other_row(bench, name, quick):
    attacker = bench.attacker(name, **quick())
    first = bench.changes(attacker, (0, 1, 7), (2, 3, 8))
    torch.manual_seed(123)
    second = bench.changes(attacker, (0, 1, 7), (4, 5, 9))
    assert first[0].abs().max() > 0
    assert torch.equal(first[0], second[0])


def test_it_runs_on_stable_diffusion_and_in_bfloat16(bench, pipelines, name, quick):
    settings = quick(backbone=pipelines["v_prediction"])
    change = bench.changes(bench.attacker(name, dtype=torch.bfloat16, **settings), (0, 1))
    assert change.dtype == torch.float32
    assert change.abs().max() > 0


def test_it_stays_on_its_device_and_never_waits_for_it(bench, name, quick, monkeypatch):
    """A meta tensor has no values to read, and cannot be mixed with one on the CPU."""
    method, meta = bench.attacker(name, **quick()).attack, Compute(torch.device("meta"))
    if name in DIFFUSION:
        moved = load_backbone("compact", Compute(torch.device("cpu")))
        moved.unet.to("meta"), moved.vae.to("meta")
        moved = dataclasses.replace(moved, context=moved.context.to("meta"))
        monkeypatch.setattr(attack, "shared_backbone", lambda *_: moved)
    side = method.side(meta)
    faces = Portraits(torch.rand(1, 3, side, side).to("meta"), torch.rand(1, 5, 2).to("meta"))
    surrogates = bench.attacker("pgd", "meta").surrogates
    result = method.run(
        Batch(faces, [faces], surrogates, [torch.Generator()], meta, lambda _: None)
    )
    assert result.is_meta


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_it_works_on_cuda(bench, name, quick):
    attacker = bench.attacker(name, "cuda", torch.bfloat16, **quick(12))
    photo = as_photo(photo_of(0, 0))
    edits = attacker.edits([bench.job(attacker, 0, 1)], lambda share: None)
    result = render(photo, edits, attacker.attack.limits, ".png").photo.pixels
    assert bench.likeness(result, 1) > bench.likeness(photo.pixels, 1) + 0.02
