"""Returns, the time-based baseline, and the critic that shortens its horizon.

The rollouts of one sequence share a grid of ticks. Arrays are [rollouts, ticks], and hold costs,
so lower is better. Whatever all rollouts have in common at a time, such as a burst of arrivals
or the paper's average reward, cancels in the baseline.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import exp
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

_RIDGE = 1e-3
_FITTING_HORIZON = 1.0  # longer is less biased, but much noisier
_TICKS_PER_SAMPLE = 4  # neighbouring ticks tell the critic nearly the same


class Group(NamedTuple):
    """The rollouts of one sequence, on a common grid of simulated time.

    One of a recipe's `groups` plays one or more of these.
    """

    ticks_s: np.ndarray  # [ticks]
    costs: np.ndarray  # [rollouts, ticks - 1]: from each tick to the next
    features: np.ndarray  # [rollouts, ticks, critic features]
    times_s: Sequence[np.ndarray]  # of each rollout's stored decisions
    unit_s: float  # the scenario's mean JCT under `tuned`


class Baseline(ABC):
    """Turns costs into advantages. It runs in many workers, so it keeps nothing itself."""

    @abstractmethod
    def advantages(self, group: Group, memory: np.ndarray | None) -> Sequence[np.ndarray]:
        """For each rollout, how much less than expected it cost from each of its decisions on.

        `memory` is a fading, weighted sum of the scenario's earlier `statistics`, or at first None.
        """

    def statistics(self, group: Group) -> np.ndarray:
        """Sums to remember, always of one shape, such as the equations of a critic."""
        return np.zeros(0)


class TimeBasedBaseline(Baseline):
    """The mean of the other rollouts, and a linear critic. Horizons count in `unit_s`."""

    def __init__(
        self, discount_horizon: float | None = 30.0, critic_horizon: float | None = 1.0
    ) -> None:
        self._discount_horizon, self._critic_horizon = discount_horizon, critic_horizon

    def advantages(self, group: Group, memory: np.ndarray | None) -> Sequence[np.ndarray]:
        plain = self._with_critic(group, np.zeros(group.features.shape[:2]), 1.0)
        if memory is None or not self._critic_horizon:
            return plain
        values = np.einsum("rtf,f->rt", group.features, fit_critic(memory))
        return blended(plain, self._with_critic(group, values, _decay(group, self._critic_horizon)))

    def _with_critic(self, group: Group, values: np.ndarray, carry: float) -> list[np.ndarray]:
        """`carry` is lambda: 1 takes the real costs to the end, and 0 the next tick's value."""
        discount = _decay(group, self._discount_horizon)
        returns = discounted_returns(group.costs, values, discount, carry)
        return advantages(group.ticks_s, returns, values, group.times_s)

    def statistics(self, group: Group) -> np.ndarray:
        if not self._critic_horizon:
            return np.zeros(0)
        discount = _decay(group, self._discount_horizon)
        return critic_moments(group, discount, _decay(group, _FITTING_HORIZON))


def _decay(group: Group, horizon: float | None) -> float:
    return 1.0 if horizon is None else exp(-group.ticks_s[1] / (horizon * group.unit_s))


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
    ticks_s: np.ndarray, returns: np.ndarray, values: np.ndarray, times_s: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """How much less than expected each rollout cost, from the time of each of its decisions.

    The critic's value is that of the tick before, which the decision cannot have influenced.
    """
    each = zip(above_baseline(returns), above_baseline(values), times_s, strict=True)
    return [
        value[np.searchsorted(ticks_s, times, "right") - 1] - np.interp(times, ticks_s, excess)
        for excess, value, times in each
    ]


def blended(plain: Sequence[np.ndarray], aided: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Trust the critic as far as that lessens the advantages' spread.

    One that has seen few sequences can be wrong by orders of magnitude on the next.
    """
    before, change = np.concatenate(plain), np.concatenate(aided) - np.concatenate(plain)
    trust = np.clip(-(before * change).sum() / ((change**2).sum() or 1), 0, 1)
    return [ours + trust * (theirs - ours) for ours, theirs in zip(plain, aided, strict=True)]


def critic_moments(group: Group, discount: float, carry: float) -> np.ndarray:
    """The equations of least-squares temporal differences, which can be added up.

    A linear critic with weights w should satisfy moments[:, :-1] @ w = moments[:, -1]. Everything
    is taken above its baseline, so the critic need not predict what all rollouts share.
    """
    features, costs = above_baseline(group.features), above_baseline(group.costs)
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
