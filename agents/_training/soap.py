"""SOAP (Vyas et al., 2024): Adam, in the eigenvectors of each layer's gradients.

Many features are logarithms of related quantities. Adam spends its steps on the few directions
that they share, and moves slowly along their differences.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _MEMORY, _COVARIANCE_MEMORY = 0.9, 0.99, 0.995
_STEPS_PER_BASIS = 12
_EPSILON = 1e-8


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor]) -> None:
        super().__init__(parameters, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                gradient = parameter.grad.reshape(len(parameter) if parameter.dim() else 1, -1)
                direction = _direction(gradient, self.state[parameter])
                parameter -= group["lr"] * direction.view_as(parameter)


def _direction(gradient: Tensor, state: dict[str, Tensor]) -> Tensor:
    if not state:
        state.update(step=torch.zeros(()), mean=0 * gradient, square=0 * gradient)
        for side, size in zip(("outputs", "inputs"), gradient.shape, strict=True):
            state.update({side: torch.zeros(size, size), f"{side}_basis": torch.eye(size)})
    step = int(state["step"].add_(1))
    left, right = state["outputs_basis"], state["inputs_basis"]
    state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    state["square"].lerp_((left.T @ gradient @ right).square(), 1 - _MEMORY)
    mean = left.T @ state["mean"] @ right / (1 - _MOMENTUM**step)
    spread = (state["square"] / (1 - _MEMORY**step)).sqrt()
    direction = left @ (mean / (spread + _EPSILON)) @ right.T
    state["outputs"].lerp_(gradient @ gradient.T, 1 - _COVARIANCE_MEMORY)
    state["inputs"].lerp_(gradient.T @ gradient, 1 - _COVARIANCE_MEMORY)
    if step % _STEPS_PER_BASIS == 0:
        _turn_bases(state)
    return direction


def _turn_bases(state: dict[str, Tensor]) -> None:
    """The squares go along, each shared out among the new directions that its own falls on."""
    shares = []
    for side in ("outputs", "inputs"):
        basis = torch.linalg.eigh(state[side].double()).eigenvectors.float().contiguous()
        shares.append((basis.T @ state[f"{side}_basis"]).square())
        state[f"{side}_basis"] = basis
    state["square"] = shares[0] @ state["square"] @ shares[1].T
