"""The update rules. Each loss is a weighted sum over decisions, so batches can be added up."""

from enum import StrEnum
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.utils import scatter

from agents._actor.network.state_change_batching import Batch


class Phase(StrEnum):
    IMITATION = "imitation"
    REINFORCE = "reinforce"
    PPO = "ppo"


class Rule(NamedTuple):
    phase: Phase
    entropy_weight: float
    clip_range: float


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


def evaluate(network: nn.Module, batch: Batch) -> tuple[Tensor, Tensor]:
    """Return the log probability of each decision's action, and the entropy of its choices."""
    decisions = len(batch.offer_features)
    candidate_scores, limit_scores = network(batch)
    candidates, entropy = _log_softmax(candidate_scores, batch.candidate_decision, decisions)
    limits, limit_entropy = _log_softmax(limit_scores, batch.limit_decision, decisions)
    log_probability = candidates.index_select(0, batch.chosen_candidates).index_add(
        0, batch.limit_decision[batch.chosen_limits], limits.index_select(0, batch.chosen_limits)
    )
    return log_probability, entropy + limit_entropy


def loss(
    network: nn.Module, batch: Batch, targets: Targets, rule: Rule
) -> tuple[Tensor, dict[str, float]]:
    """Return the loss to minimise, and weighted sums for the log."""
    log_probability, entropy = evaluate(network, batch)
    log_ratio = log_probability - targets.old_log_probability
    ratio = log_ratio.clamp(max=3).exp()
    if rule.phase == Phase.IMITATION:
        actor_loss = -log_probability
    elif rule.phase == Phase.REINFORCE:
        actor_loss = -log_probability * targets.advantage
    else:
        clipped = ratio.clamp(1 - rule.clip_range, 1 + rule.clip_range)
        actor_loss = -torch.minimum(ratio * targets.advantage, clipped * targets.advantage)
    logged = {
        "actor_loss": actor_loss,
        "entropy": entropy,
        "kl": ratio - 1 - log_ratio,
        "clip_fraction": (ratio - 1).abs() > rule.clip_range,
    }
    sums = {name: float((targets.weight * value.detach()).sum()) for name, value in logged.items()}
    return (targets.weight * (actor_loss - rule.entropy_weight * entropy)).sum(), sums
