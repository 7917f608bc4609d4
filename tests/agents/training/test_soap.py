import pytest
import torch

from agents._training.soap import Soap


def loss_after(optimiser_class):
    """Fit a line to two inputs that are nearly the same, where only their difference matters."""
    generator = torch.Generator().manual_seed(0)
    shared, apart = torch.randn(2, 256, generator=generator)
    inputs = torch.stack([shared + 0.05 * apart, shared - 0.05 * apart], dim=1)
    weights = torch.zeros(1, 2, requires_grad=True)
    optimiser = optimiser_class([weights])
    optimiser.param_groups[0]["lr"] = 0.05
    for _ in range(1000):
        optimiser.zero_grad()
        noise = torch.randn(256, generator=generator) * 3 * shared
        ((inputs @ weights[0] - apart - noise.mean() * 10 * shared) ** 2).mean().backward()
        optimiser.step()
    return float((weights[0, 0] - weights[0, 1]).detach() / 20 - 1) ** 2


def test_it_finds_what_correlated_features_hide_from_adam():
    assert loss_after(Soap) < 0.1 * loss_after(torch.optim.Adam)


def test_its_first_step_is_adams():
    ours, theirs = (torch.ones(2, 3, requires_grad=True) for _ in range(2))
    for weights, optimiser in ((ours, Soap([ours])), (theirs, torch.optim.Adam([theirs]))):
        weights.grad = torch.arange(-2.0, 4.0).view(2, 3)
        optimiser.param_groups[0]["lr"] = 0.1
        optimiser.step()
    assert ours.detach().numpy() == pytest.approx(theirs.detach().numpy())
