"""Rollouts of a user's own torch network, which has no compiled twin."""

import numpy as np
import torch

from agents._actor.compiled.trace import Trace
from agents._actor.network.actor import build_network, load_weights
from agents._actor.network.state_change_batching import make_batch
from agents._actor.player import TorchScorer
from agents._actor.policy import Architecture, Weights
from workloads import InputError


def torch_scorer(architecture: Architecture, candidate_width: int, weights: Weights) -> TorchScorer:
    network = build_network(architecture, candidate_width)
    load_weights(network, weights)

    def score(trace: Trace, limits_of: int | None) -> None:
        control = trace.control[0]
        decision = trace.decisions[control["decisions"]]
        label = decision["chosen"]
        decision["first_limit"], decision["chosen"] = control["limits"], limits_of or 0
        if limits_of is None:
            decision["limits"] = 0
        with torch.inference_mode():
            heads = network(make_batch(trace, np.array([control["decisions"]])))
        decision["chosen"] = label
        shapes = (
            [getattr(head, "shape", None) for head in heads]
            if isinstance(heads, tuple | list)
            else []
        )
        if shapes != [(decision["candidates"],), (decision["limits"],)]:
            raise InputError(
                f"{architecture.network}: forward must give two tensors, "
                "with one score per candidate and one per limit"
            )
        scores = heads[0 if limits_of is None else 1]
        trace.scores[: len(scores)] = scores.numpy()

    return score
