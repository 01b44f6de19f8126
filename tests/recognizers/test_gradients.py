import pytest
import torch
from torch.nn import functional as F

from diffattack.recognizers.gradients import DEEP, Gates, Gradients


def test_softness_changes_the_gradient_and_not_the_output():
    x = torch.tensor([[-3.0, -1.0, 1.0, 3.0]], requires_grad=True)
    with Gradients(Gates(softness=0.5)):
        y = F.relu(x)
    y.sum().backward()
    assert y.tolist() == [[0, 0, 1, 3]]
    torch.testing.assert_close(x.grad, x.detach().sigmoid())  # The typical input is 2.


def passed(gates, x, gradient, rectifier=F.relu):
    x = x.clone().requires_grad_()
    with Gradients(gates):
        return torch.autograd.grad(rectifier(x), x, gradient)[0]


@pytest.mark.parametrize("rectifier", [F.relu, lambda x: F.prelu(x, torch.tensor([0.25]))])
def test_restraint_lowers_a_deep_unit_sooner_than_it_raises_one(rectifier):
    x = torch.randn(2, 3, DEEP, DEEP, generator=torch.Generator().manual_seed(0))
    lower = torch.ones_like(x)  # Descent moves against the gradient.
    even = passed(Gates(1.0), x, lower, rectifier)
    assert (passed(Gates(1.0, 0.5), x, lower, rectifier) > even).all()
    assert (-passed(Gates(1.0, 0.5), x, -lower, rectifier) < even).all()


@pytest.mark.parametrize(("softness", "rows"), [(0.3, DEEP + 1), (0.0, DEEP)])
def test_restraint_leaves_early_layers_and_exact_gates_alone(softness, rows):
    x, gradient = torch.randn(2, 2, 3, rows, rows, generator=torch.Generator().manual_seed(0))
    free, restrained = (passed(Gates(softness, r), x, gradient) for r in (0.0, 0.5))
    assert torch.equal(free, restrained)
