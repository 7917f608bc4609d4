"""The simulator as a Gymnasium environment. Importing this package registers it."""

import gymnasium

from sched_sim.gym._env import SchedulingEnv
from sched_sim.gym._fixed_size import FixedSize
from sched_sim.gym._observations import CLUSTER_FEATURES, STAGE_FEATURES

gymnasium.register("DagScheduling-v1", entry_point="sched_sim.gym:SchedulingEnv")

__all__ = ["CLUSTER_FEATURES", "STAGE_FEATURES", "FixedSize", "SchedulingEnv"]
