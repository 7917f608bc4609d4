"""Carrying a policy's weights over to a network with other features, or with wider layers."""

from agents._actor.features.columns import input_names
from agents._actor.policy import Architecture, Policy, Weights

_INPUTS = {
    "prepare": "node",
    "edge": "edge",
    "down_edge": "edge",
    "from_member": "member",
    "from_offer": "offer",
    "from_candidate": "candidate",
    "from_limit": "limit",
}


def widened(policy: Policy, architecture: Architecture, fresh: Weights) -> Weights:
    """New inputs and units start without a say, so the policy acts as before until it learns."""
    old, new = (input_names(each.all_columns, 0) for each in (policy.architecture, architecture))
    weights = {name: value.copy() for name, value in fresh.items()}
    for name in weights.keys() & policy.weights.keys():
        before, after = policy.weights[name], weights[name]
        if before.shape == after.shape and old == new:
            after[:] = before
        elif after.ndim == 1:
            after[: len(before)] = before
        else:
            after[: len(before)] = 0
            group = _INPUTS.get(name.split(".")[1], "")
            for column in range(before.shape[1]):
                if not group:
                    after[: len(before), column] = before[:, column]
                elif column >= len(old[group]):  # a user's own features come last
                    after[: len(before), column - before.shape[1]] = before[:, column]
                elif old[group][column] in new[group]:
                    after[: len(before), new[group].index(old[group][column])] = before[:, column]
    return weights
