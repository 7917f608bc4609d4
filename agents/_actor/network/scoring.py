"""Rollouts of a user's own torch network, which has no compiled twin."""

from collections.abc import Sequence

import numpy as np
import torch

from agents._actor.compiled.recorder import Recorder
from agents._actor.network.actor import build_network, load_weights, scores_of
from agents._actor.network.shared_trace import SharedTrace
from agents._actor.network.state_change_batching import make_batch
from agents._actor.policy import Architecture, Weights
from sched_sim.jit.tables import array_of


class TorchScorer:
    def __init__(self, architecture: Architecture, shared: SharedTrace, device: str) -> None:
        self.shared = shared
        self._device = device
        self._network = build_network(architecture, shared.names).to(device)

    def set_weights(self, weights: Weights) -> None:
        load_weights(self._network, weights)

    def score(self, recorders: Sequence[Recorder]) -> None:
        """In one call, score each pending decision's limits, or if it has none its candidates."""
        rows = np.array([recorder.control.decisions for recorder in recorders])
        decisions = array_of(self.shared.trace.decisions)
        pending = decisions[rows]
        limits, candidates = pending["limits"], pending["candidates"]
        # The limits are those of the candidate that the actor took, whatever its teacher says.
        decisions["chosen"][rows] = np.where(limits, pending["acted"], 0)
        decisions["chosen_limit"][rows] = 0
        decisions["first_limit"][rows] = [recorder.control.limits for recorder in recorders]
        with torch.inference_mode():
            batch = make_batch(self.shared.trace, self.shared.names, rows, self._device)
            heads = scores_of(self._network, batch)
        decisions[rows] = pending
        scores = torch.cat(heads).cpu().numpy()
        ends = np.where(limits, candidates.sum() + limits.cumsum(), candidates.cumsum())
        counts = np.where(limits, limits, candidates)
        for recorder, end, count in zip(recorders, ends.tolist(), counts.tolist(), strict=True):
            array_of(recorder.trace.scores)[:count] = scores[end - count : end]
