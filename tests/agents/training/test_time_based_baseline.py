import numpy as np
import pytest
from scipy.signal import lfilter

from agents import Objective
from agents._training.time_based_baseline import (
    Group,
    TimeBasedBaseline,
    advantages,
    critic_moments,
    discounted_returns,
    fit_critic,
)
from sched_sim.objectives import Makespan, MeanJct, MeanSlowdown, Stays, costs_between
from workloads import Constant, Job, Stage

TICKS = np.array([0.0, 10, 20, 30])
JOB = Job("one", [Stage(1, Constant(1))], attributes={"deadline_s": 12})


def test_time_based_baseline_matches_a_worked_example():
    # Jobs in the system over the three intervals: (2, 1, 0), (2, 2, 1) and (2, 2, 2).
    costs = 10.0 * np.array([[2, 1, 0], [2, 2, 1], [2, 2, 2]])
    no_critic = np.zeros((3, 4))
    returns = discounted_returns(costs, no_critic, discount=1, carry=1)
    assert returns.tolist() == [[30, 10, 0, 0], [50, 30, 10, 0], [60, 40, 20, 0]]
    times = [np.array([0, 15.0]), np.array([10.0]), np.array([25.0])]
    first, second, third = advantages(TICKS, returns, no_critic, times)
    # At 15 s the first rollout has 5 to go, and the others 20 and 30.
    assert first == pytest.approx([(50 + 60) / 2 - 30, (20 + 30) / 2 - 5])
    assert second == pytest.approx([(10 + 40) / 2 - 30])
    assert third == pytest.approx([(0 + 5) / 2 - 10])


def test_lambda_returns_match_a_worked_example():
    returns = discounted_returns(np.array([[4.0, 2]]), np.array([[99.0, 8, 16]]), 0.5, 0.25)
    last = 2 + 0.5 * 16
    assert returns.tolist() == [[4 + 0.5 * (0.25 * last + 0.75 * 8), last, 16]]


def test_the_critic_takes_out_what_was_settled_before_the_decision():
    costs = np.array([[10.0, 10, 10], [30, 30, 30]])
    exact = discounted_returns(costs, np.zeros((2, 4)), 1, 1)
    returns = discounted_returns(costs, exact, 1, 0.5)
    for rollout in advantages(TICKS, returns, exact, [TICKS[:3]] * 2):
        assert rollout == pytest.approx(0)


def test_the_critic_ignores_what_all_rollouts_share():
    rng = np.random.default_rng(0)
    backlog = lfilter([1], [1, -0.9], rng.normal(size=(4, 20_000)))
    shared = 100 * rng.normal(size=20_000)
    features = np.stack([backlog + shared, rng.normal(size=backlog.shape)], axis=2)
    episodes = Group(np.arange(20_000), (2 * backlog + shared)[:, :-1], features, [], 1)
    # A unit of backlog costs 2 a tick, shrinks to 0.9 of itself, and is discounted by 0.95.
    expected = [2 / (1 - 0.9 * 0.95), 0]
    assert fit_critic(critic_moments(episodes, 0.95, 0.5)) == pytest.approx(expected, abs=0.4)


@pytest.mark.parametrize(("weight", "most_left"), [(1, 1e-3), (1000, 1e-3), (-1000, 1)])
def test_a_wrong_critic_never_makes_advantages_noisier(weight, most_left):
    """The feature is the true cost to come, which the critic gets right, too large or reversed."""
    costs = np.array([[10.0, 10, 10], [30, 30, 30]])
    exact = discounted_returns(costs, np.zeros((2, 4)), 1, 1)
    group = Group(TICKS, costs, exact[..., None], [TICKS[:3]] * 2, 1e9)
    baseline = TimeBasedBaseline(discount_horizon=None)
    plain, aided = (baseline.advantages(group, m) for m in (None, np.array([[1.0, weight]])))
    assert np.square(aided).sum() <= most_left * np.square(plain).sum()


class Lateness(Objective):
    def cost(self, job, age_s, ideal_s):
        return np.maximum(age_s - job.attributes["deadline_s"], 0)


@pytest.mark.parametrize(
    ("objective", "expected"),
    [
        (MeanJct(), [5 + 2, 5 + 10, 10]),
        (MeanSlowdown(), [5 / 5 + 2 / 2, 5 / 5 + 10 / 2, 10 / 2]),
        (Makespan(), [5, 10, 10]),
        (Lateness(), [0, 0, 10]),
    ],
)
def test_objectives_charge_each_interval(objective, expected):
    stays = Stays([JOB, JOB], np.array([5.0, 8]), np.array([15, np.inf]), np.array([5.0, 2]))
    assert costs_between(objective, stays, TICKS).tolist() == expected
