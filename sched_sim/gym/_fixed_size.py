"""Flat observations, for libraries that do not take graphs."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from sched_sim.gym._observations import LARGEST


class FixedSize(
    gymnasium.ObservationWrapper[np.ndarray, np.ndarray, dict[str, Any]],
    gymnasium.utils.RecordConstructorArgs,
):
    """One vector of log(1 + x): the cluster's features, then each candidate's, or zeros.

    In v1, `executors` and `placements` follow, and a negative x gives minus the log of 1 - x.
    The environment's `candidates` sets its length. Actions and masks stay as they are.
    """

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        gymnasium.ObservationWrapper.__init__(self, env)
        parts: Any = env.observation_space
        self._tables = [name for name in ("executors", "placements") if name in parts.spaces]
        size = parts["candidates"].shape[0] * parts["graph"].node_space.shape[0]
        size += sum(parts[name].low.size for name in ("cluster", *self._tables))
        top = np.ceil(np.log1p(LARGEST))
        self.observation_space = spaces.Box(-top if self._tables else 0, top, (size,), np.float32)

    def observation(self, observation: dict[str, Any]) -> np.ndarray:
        candidates, nodes = observation["candidates"], observation["graph"].nodes
        rows = np.zeros((len(candidates), nodes.shape[1]), np.float32)
        rows[candidates >= 0] = nodes[candidates[candidates >= 0]]
        tables = observation["cluster"], rows, *(observation[name] for name in self._tables)
        flat = np.concatenate(tables, axis=None)
        return np.asarray(np.sign(flat) * np.log1p(abs(flat)))

    def action_masks(self) -> np.ndarray:
        return np.asarray(self.env.get_wrapper_attr("action_masks")())
