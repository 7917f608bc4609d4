"""Rollouts of a user's own torch network, which has no compiled twin."""

from collections.abc import Callable, Mapping

import numpy as np
import torch

from agents._actor.compiled.trace import Trace
from agents._actor.network.actor import build_network, load_weights
from agents._actor.network.state_change_batching import make_batch
from agents._actor.policy import Architecture, Weights
from sched_sim._internal import array_of
from workloads import InputError


def torch_scorer(
    architecture: Architecture, names: Mapping[str, tuple[str, ...]], weights: Weights
) -> Callable[[Trace, int | None], None]:
    """The function writes the scores of the pending decision's candidates, or of one's limits."""
    network = build_network(architecture, names)
    load_weights(network, weights)

    def score(trace: Trace, limits_of: int | None) -> None:
        control = trace.control
        decision = trace.decisions[control.decisions]
        label = decision.chosen
        decision.first_limit, decision.chosen = control.limits, limits_of or 0
        if limits_of is None:
            decision.limits = 0
        with torch.inference_mode():
            heads = network(make_batch(trace, names, np.array([control.decisions])))
        decision.chosen = label
        shapes = (
            [getattr(head, "shape", None) for head in heads]
            if isinstance(heads, tuple | list)
            else []
        )
        if shapes != [(decision.candidates,), (decision.limits,)]:
            raise InputError(
                f"{architecture.network}: forward must give two tensors, "
                "with one score per candidate and one per limit"
            )
        scores = heads[0 if limits_of is None else 1]
        array_of(trace.scores)[: len(scores)] = scores.numpy()

    return score
