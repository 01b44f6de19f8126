"""The adapters lead, and the offsets join only in a pair that needs them."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from diffattack.attacks import make_attack
from diffattack.attacks.latent.objective import Objective

SHORT = {"steps": 4, "offset_steps": 2}


def changes(bench, *jobs, **settings):
    return bench.changes(bench.attacker("diffattack-plus", **SHORT | settings), *jobs)


def test_the_offsets_join_only_the_pair_that_falls_short(bench, monkeypatch):
    monkeypatch.setattr(Objective, "headway", lambda *_: torch.tensor([0.66, 0.64]))
    slow, fast = (changes(bench, (0, 1), (2, 3), pixel_rate=rate) for rate in (0.01, 0.1))
    assert torch.equal(slow[0], fast[0])
    assert slow[0].abs().max() > 2 / 255
    assert (slow[1] - fast[1]).abs().max() > 1e-3


@pytest.mark.parametrize(
    ("target", "weights", "join"), [(1, (1, 1), False), (None, (1, 1), True), (1, (1, 0), True)]
)
def test_with_no_target_or_one_surrogate_the_offsets_always_join(bench, target, weights, join):
    settings = {"enough": 1e-3, "surrogate_weights": weights}
    slow, fast = (changes(bench, (0, target), pixel_rate=r, **settings) for r in (0.01, 0.1))
    assert torch.equal(slow, fast) != join


@pytest.mark.parametrize("centred", [True, False])
def test_headway_runs_from_the_source_to_the_target(bench, monkeypatch, centred):
    headway, seen = Objective.headway, []

    def at_both_ends(objective, images):
        ends = objective.batch.sources.images, objective.batch.targets[0].images
        seen.extend(headway(objective, end).item() for end in ends)
        return headway(objective, images)

    monkeypatch.setattr(Objective, "headway", at_both_ends)
    changes(bench, (0, 1), mirror=False, centred=centred, surrogate_weights=(3, 1))
    assert seen == pytest.approx([0, 1], abs=1e-3)


@pytest.mark.parametrize(
    "settings",
    [{"steps": 40}, {"offset_steps": None}, {"rank": 0}, {"offset_rate": 0, "pixel_rate": 0}],
)
def test_nothing_leads_in_a_short_run_or_with_one_part_alone(settings):
    assert make_attack("diffattack-plus", settings).lead == 0 < make_attack("diffattack-plus").lead


@given(steps=st.integers(1, 80), last=st.integers(1, 80), every=st.integers(1, 7))
def test_no_step_passes_in_which_nothing_can_move(steps, last, every):
    settings = {"steps": steps, "offset_steps": last, "adapter_every": every}
    attack = make_attack("diffattack-plus", settings)
    passes = [step for step in range(steps) if attack.denoises(step)]
    alone = max(steps - last, 0)
    assert passes == [*range(alone), *range(alone, steps, every)]
