"""Features and a torch network to train in place of the built-in ones.

sched-sim train --set training.features=examples/own_actor.py:SizeFeatures \
    --set training.network=examples/own_actor.py:FlatNetwork --preset own-network --out runs/own
"""

from math import log1p

import numpy as np
import torch
from torch import Tensor, nn

from agents import Features
from agents.batch import Batch
from sched_sim import StageView, View


class SizeFeatures(Features):
    count = 5

    def describe(self, view: View, stage: StageView | None) -> list[float]:
        if stage is None:
            return [1, 0, 0, 0, 0]
        job = stage.job
        size = log1p(job.remaining_work_s) / 2
        return [0, size, job.executors / view.executors, job is view.source, stage.is_runnable]


class Slack(Features):
    """One more feature beside the built-in ones, for all of a decision's stages at once."""

    count, keep_built_in, vectorised = 1, True, True

    def describe(self, view: View, stage: StageView) -> list[np.ndarray]:
        slack_s = stage.job.due_s - view.now_s - stage.critical_path_s
        return [np.tanh(slack_s / 60)]


def head(inputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 32), nn.ReLU(), nn.Linear(32, 1), nn.Flatten(0))


class FlatNetwork(nn.Module):
    """Ignores the graphs. It returns a score for each candidate, and one for each limit."""

    def __init__(self, candidate_features: int, widths: dict[str, int]) -> None:
        super().__init__()
        self.stage_head = head(candidate_features)
        self.limit_head = head(candidate_features + widths["limit"])

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        chosen = batch.candidate_features[batch.limit_candidate]
        limits = torch.cat([chosen, batch.limit_features], dim=1)
        return self.stage_head(batch.candidate_features), self.limit_head(limits)
