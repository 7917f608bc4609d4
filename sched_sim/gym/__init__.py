"""The simulator as a Gymnasium environment. Importing this package registers it."""

import gymnasium

from sched_sim.gym._env import SchedulingEnv
from sched_sim.gym._fixed_size import FixedSize
from sched_sim.gym._observations import CLUSTER_FEATURES, STAGE_FEATURES

gymnasium.register("DagScheduling-v0", entry_point="sched_sim.gym:SchedulingEnv")
gymnasium.register("DagScheduling-v1", "sched_sim.gym:SchedulingEnv", kwargs={"version": 1})

__all__ = ["CLUSTER_FEATURES", "STAGE_FEATURES", "FixedSize", "SchedulingEnv"]
