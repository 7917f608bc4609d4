"""The parts of a learning algorithm. It is apart from `agents`, which imports no torch."""

from agents._training.collector import Collector
from agents._training.episodes import Rollouts
from agents._training.losses import Choices, Loss, evaluate
from agents._training.time_based_baseline import Baseline, Group, TimeBasedBaseline

__all__ = [
    "Baseline",
    "Choices",
    "Collector",
    "Group",
    "Loss",
    "Rollouts",
    "TimeBasedBaseline",
    "evaluate",
]
