import math

import pytest
import torch
from stand_ins import photo_of

from diffattack.attacks import make_attack, render
from diffattack.attacks.latent.objective import direction_loss, identity_loss, source_loss
from diffattack.diffusion.loading import COMPACT
from diffattack.errors import UsageError
from diffattack.photos import as_photo

TRAINED = ("rank", "offset_rate", "pixel_rate")


def test_the_losses_match_values_worked_out_on_paper():
    face, source, target = torch.tensor([[[0.6, 0.8]], [[1.0, 0.0]], [[0.0, 1.0]]])
    assert identity_loss(face, target, 0.9).item() == pytest.approx(0.1)
    assert identity_loss(face, target, 0.7).item() == 0
    assert source_loss(face, source, 0.1).item() == pytest.approx(0.5)
    assert direction_loss(face, source, target).item() == pytest.approx(1 - 1.2 / math.sqrt(1.6))


def test_the_defaults_of_diffattack_are_the_papers():
    paper = make_attack("diffattack")
    assert (paper.rank, paper.alpha, paper.dropout, paper.steps) == (16, 64, 0.08, 45)
    assert paper.backbone.endswith("stable-diffusion-2-1")
    rates = [paper.adapter_rate * paper.rate_share(step) for step in (0, 29, 44)]
    assert rates == pytest.approx([3e-5, 3e-5, 1e-5])
    assert not any((paper.mask, paper.residual, paper.offset_rate, paper.psnr, paper.note))
    assert "not the paper's" in make_attack("diffattack", {"backbone": "compact"}).note


@pytest.mark.parametrize(
    "setting",
    [
        {"identity_weight": 0},
        {"direction_weight": 1},
        {"source_weight": 0},
        {"denoising_weight": 1e3},
        {"surrogate_weights": (1, 0)},
        {"rank": 0},
        {"offset_rate": 0},
        {"whiten": False},
        {"layers": "cross-attention"},
        {"noise": 1},
        {"restraint": 0},
        {"pixel_rate": 0},
        {"contrast": None},
        {"timestep": 240},
        {"fast_decoder": str(COMPACT / "vae"), "exact_steps": 0, "psnr": 40},
    ],
    ids=lambda setting: next(iter(setting)),
)
def test_each_ablation_changes_the_result(bench, setting):
    def change(**settings):
        attacker = bench.attacker("diffattack-plus", steps=3, adapter_every=1, **settings)
        return bench.changes(attacker, (0, 1))

    assert (change(**setting) - change()).abs().max() > 1e-3


@pytest.mark.parametrize("kept", TRAINED)
def test_each_trained_part_works_alone(bench, kept):
    others = {name: 0 for name in TRAINED if name != kept}
    attacker = bench.attacker("diffattack-plus", steps=2, **others)
    assert bench.changes(attacker, (0, 1)).abs().max() > 2 / 255


@pytest.mark.parametrize("whiten", [True, False])
def test_the_adapters_learn_from_a_last_period_that_is_cut_short(bench, whiten):
    def change(**settings):
        settings |= {"steps": 2, "adapter_every": 4, "whiten": whiten}
        return bench.changes(bench.attacker("diffattack-plus", **settings), (0, 1))

    assert (change() - change(rate=0)).abs().max() > 1e-3


def test_a_mask_leaves_the_rest_of_the_frame_alone(bench):
    def forehead(mask):
        attacker = bench.attacker("diffattack", backbone="compact", steps=1, mask=mask)
        return bench.changes(attacker, (0, 1))[..., :20, :].abs().max()

    assert forehead(mask=True) == 0 < forehead(mask=False)


def test_with_no_target_it_moves_away_from_the_source(bench):
    attacker, photo = bench.attacker("diffattack-plus", steps=8, psnr=28), as_photo(photo_of(0, 0))
    edits = attacker.edits([bench.job(attacker, 0, None)], lambda share: None)
    assert (
        bench.likeness(render(photo, edits, attacker.attack.limits, ".png").photo.pixels, 0) < 0.95
    )


def test_a_grey_photo_gets_no_colour(bench):
    attacker = bench.attacker("diffattack-plus", steps=2)
    job = bench.job(attacker, 0, 1)
    job.source.image[:] = job.source.image.mean(0)
    (edit,) = attacker.edits([job], lambda share: None)
    assert edit.change.std(0).max() < 1e-6 < edit.change.abs().max()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"pnsr": 30}, "did you mean psnr"),
        ({"psnr": "high"}, "psnr: Input should be a valid number"),
        ({"psnr": math.nan}, "psnr"),
        ({"layers": "all"}, "'cross-attention' or 'feed-forward'"),
        ({"rank": 0, "offset_rate": 0, "pixel_rate": 0}, "nothing is trained"),
        ({"surrogate_weights": (0, 0)}, "no aim"),
    ],
)
def test_a_wrong_setting_is_explained(settings, cause):
    with pytest.raises(UsageError, match=cause):
        make_attack("diffattack-plus", settings)
