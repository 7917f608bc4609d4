"""Returns, the time-based baseline, and the critic that shortens its horizon.

The rollouts of one sequence share a grid of ticks. Arrays are [rollouts, ticks], and hold costs,
so lower is better. Whatever all rollouts have in common at a time, such as a burst of arrivals
or the paper's average reward, cancels in the baseline.
"""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

_RIDGE = 1e-3
_TICKS_PER_SAMPLE = 4  # neighbouring ticks tell the critic nearly the same


class Episodes(NamedTuple):
    ticks_s: np.ndarray  # [ticks]
    costs: np.ndarray  # [rollouts, ticks - 1]: from each tick to the next
    features: np.ndarray  # [rollouts, ticks, critic features]


def discounted_returns(
    costs: np.ndarray, values: np.ndarray, discount: float, carry: float
) -> np.ndarray:
    """Lambda returns: G[k] = cost[k] + discount * (carry * G[k+1] + (1 - carry) * V[k+1])."""
    inflow = costs + discount * (1 - carry) * values[..., 1:]
    backwards = np.concatenate([inflow, values[..., -1:]], axis=-1)[..., ::-1]
    return np.asarray(lfilter([1], [1, -discount * carry], backwards)[..., ::-1])


def above_baseline(values: np.ndarray) -> np.ndarray:
    """Subtract from each rollout the mean of the others at the same tick."""
    rollouts = len(values)
    return np.asarray((values - values.mean(axis=0)) * rollouts / (rollouts - 1))


def advantages(
    ticks_s: np.ndarray, returns: np.ndarray, values: np.ndarray, times_s: list[np.ndarray]
) -> list[np.ndarray]:
    """How much less than expected each rollout cost, from the time of each of its decisions.

    The critic's value is that of the tick before, which the decision cannot have influenced.
    """
    each = zip(above_baseline(returns), above_baseline(values), times_s, strict=True)
    return [
        value[np.searchsorted(ticks_s, times, "right") - 1] - np.interp(times, ticks_s, excess)
        for excess, value, times in each
    ]


def critic_moments(episodes: Episodes, discount: float, carry: float) -> np.ndarray:
    """The equations of least-squares temporal differences, which can be added up.

    A linear critic with weights w should satisfy moments[:, :-1] @ w = moments[:, -1]. Everything
    is taken above its baseline, so the critic need not predict what all rollouts share.
    """
    features, costs = above_baseline(episodes.features), above_baseline(episodes.costs)
    by_feature = np.moveaxis(features, 2, 0)
    later = discounted_returns(np.zeros_like(costs), by_feature, discount, carry)
    returns = discounted_returns(costs, np.zeros(features.shape[:2]), discount, carry)
    sides = np.concatenate([by_feature - later, returns[None]])[..., ::_TICKS_PER_SAMPLE]
    now = by_feature[..., ::_TICKS_PER_SAMPLE]
    return np.asarray(
        np.einsum("in,jn->ij", now.reshape(len(now), -1), sides.reshape(len(sides), -1))
    )


def fit_critic(moments: np.ndarray) -> np.ndarray:
    matrix, right = moments[:, :-1], moments[:, -1]
    scale = np.sqrt(abs(np.diag(matrix))) + 1e-9
    scaled = matrix / np.outer(scale, scale) + _RIDGE * np.eye(len(scale))
    return np.asarray(np.linalg.solve(scaled, right / scale) / scale)
