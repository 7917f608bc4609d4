"""Carrying a policy's weights over to a network with other features, or with wider layers."""

from agents._actor.compiled.weights import FEATURE_LAYERS
from agents._actor.features.columns import input_names
from agents._actor.policy import Architecture, Policy, Weights


def widened(policy: Policy, architecture: Architecture, fresh: Weights) -> Weights:
    """New inputs and units start without a say, so the policy acts as before until it learns."""
    old, new = (input_names(each.all_columns, 0) for each in (policy.architecture, architecture))
    groups = {f"layers.{at.name.lower()}.weight": group for at, group in FEATURE_LAYERS.items()}
    weights = {name: value.copy() for name, value in fresh.items()}
    for name in weights.keys() & policy.weights.keys():
        before, after = policy.weights[name], weights[name]
        if before.shape == after.shape and old == new:
            after[:] = before
        elif after.ndim == 1:
            after[: len(before)] = before
        else:
            after[: len(before)] = 0
            group = groups.get(name, "")
            for column in range(before.shape[1]):
                if not group:
                    after[: len(before), column] = before[:, column]
                elif column >= len(old[group]):  # a user's own features come last
                    after[: len(before), column - before.shape[1]] = before[:, column]
                elif old[group][column] in new[group]:
                    after[: len(before), new[group].index(old[group][column])] = before[:, column]
    return weights
