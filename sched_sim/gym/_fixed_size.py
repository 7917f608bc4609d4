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
    """One vector: the cluster's features, each candidate's or zeros, `executors` and `placements`.

    Each number x becomes log(1 + |x|), with the sign of x. The environment's `candidates` and
    `executors` set the vector's length. Actions and masks stay as they are.
    """

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        gymnasium.ObservationWrapper.__init__(self, env)
        parts: Any = env.observation_space
        size = parts["candidates"].shape[0] * parts["graph"].node_space.shape[0]
        size += sum(parts[name].low.size for name in ("cluster", "executors", "placements"))
        top = np.ceil(np.log1p(LARGEST))
        self.observation_space = spaces.Box(-top, top, (size,), np.float32)

    def observation(self, observation: dict[str, Any]) -> np.ndarray:
        candidates, nodes = observation["candidates"], observation["graph"].nodes
        rows = np.zeros((len(candidates), nodes.shape[1]), np.float32)
        rows[candidates >= 0] = nodes[candidates[candidates >= 0]]
        tables = observation["cluster"], rows, observation["executors"], observation["placements"]
        flat = np.concatenate(tables, axis=None)
        return np.asarray(np.sign(flat) * np.log1p(abs(flat)))

    def action_masks(self) -> np.ndarray:
        return np.asarray(self.env.get_wrapper_attr("action_masks")())
