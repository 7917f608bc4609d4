"""The update rules. Each loss is a weighted sum over decisions, so batches can be added up."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.utils import scatter

from agents._actor.network.actor import scores_of
from agents._actor.network.state_change_batching import Batch
from workloads import InputError


class Choices(NamedTuple):
    """What a network makes of a batch. The tensors carry gradients."""

    batch: Batch
    log_probability: Tensor  # [decisions]: of the action that was taken
    entropy: Tensor  # [decisions]: over the candidates, plus that over the chosen one's limits
    candidates: Tensor  # [candidates]: each one's log probability in its decision
    limits: Tensor  # [limits]: likewise


class Loss(ABC):
    """An update rule. The trainer weighs the decisions, and adds the entropy bonus."""

    single_step: ClassVar[bool] = False  # per iteration, in place of epochs and minibatches

    @abstractmethod
    def __call__(self, choices: Choices, advantage: Tensor, old_log_probability: Tensor) -> Tensor:
        """Return each decision's loss. Advantages have a spread of about 1."""


class Imitation(Loss):
    def __call__(self, choices: Choices, advantage: Tensor, old_log_probability: Tensor) -> Tensor:
        return -choices.log_probability


class Reinforce(Loss):
    single_step = True

    def __call__(self, choices: Choices, advantage: Tensor, old_log_probability: Tensor) -> Tensor:
        return -choices.log_probability * advantage


class Ppo(Loss):
    def __init__(self, clip_range: float) -> None:
        self._clip_range = clip_range

    def __call__(self, choices: Choices, advantage: Tensor, old_log_probability: Tensor) -> Tensor:
        ratio = (choices.log_probability - old_log_probability).clamp(max=3).exp()
        clipped = ratio.clamp(1 - self._clip_range, 1 + self._clip_range)
        return -torch.minimum(ratio * advantage, clipped * advantage)


class Targets(NamedTuple):
    """A row for each decision of a batch."""

    weight: Tensor
    advantage: Tensor
    old_log_probability: Tensor


def _log_softmax(scores: Tensor, decision: Tensor, decisions: int) -> tuple[Tensor, Tensor]:
    """Return each option's log probability among those of its decision, and each entropy."""
    top = scatter(scores.detach(), decision, dim_size=decisions, reduce="max")
    shifted = scores - top.index_select(0, decision)
    totals = scatter(shifted.exp(), decision, dim_size=decisions)
    log_probability = shifted - totals.index_select(0, decision).log()
    entropy = -scatter(log_probability.exp() * log_probability, decision, dim_size=decisions)
    return log_probability, entropy


def evaluate(network: nn.Module, batch: Batch) -> Choices:
    """Run the network, and turn its scores into probabilities."""
    decisions = len(batch.offer_features)
    candidate_scores, limit_scores = scores_of(network, batch)
    candidates, entropy = _log_softmax(candidate_scores, batch.candidate_decision, decisions)
    limits, limit_entropy = _log_softmax(limit_scores, batch.limit_decision, decisions)
    log_probability = candidates.index_select(0, batch.chosen_candidates).index_add(
        0, batch.limit_decision[batch.chosen_limits], limits.index_select(0, batch.chosen_limits)
    )
    return Choices(batch, log_probability, entropy + limit_entropy, candidates, limits)


def weighted_loss(
    network: nn.Module,
    batch: Batch,
    targets: Targets,
    loss: Loss,
    entropy_weight: float,
    clip_range: float,
) -> tuple[Tensor, dict[str, float]]:
    """Return the loss to minimise, and weighted sums for the log, which `clip_range` is for."""
    choices = evaluate(network, batch)
    losses = loss(choices, targets.advantage, targets.old_log_probability)
    if getattr(losses, "shape", None) != targets.weight.shape or not losses.requires_grad:
        raise InputError(
            f"{type(loss).__name__}: must return a tensor with a loss for each decision, "
            "computed from `choices`"
        )
    log_ratio = choices.log_probability.detach() - targets.old_log_probability
    ratio = log_ratio.clamp(max=3).exp()
    logged = {
        "actor_loss": losses,
        "entropy": choices.entropy,
        "kl": ratio - 1 - log_ratio,
        "clip_fraction": (ratio - 1).abs() > clip_range,
    }
    sums = {name: float((targets.weight * value.detach()).sum()) for name, value in logged.items()}
    return (targets.weight * (losses - entropy_weight * choices.entropy)).sum(), sums
