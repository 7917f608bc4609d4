"""A fit keeps the default unless it is clearly better."""

import numpy as np
import pytest

from agents import make_scheduler, tune
from agents.tuning.search import is_clearly_better
from sched_sim import Cluster, Order, Scenario, Scheduler
from workloads import Exponential, Job, Stage, Workload, batch

# Equal jobs, so that luck alone tells the orders apart.
ALIKE = Workload([Job(name, [Stage(4, Exponential(1 + at / 1e6))]) for at, name in enumerate("ab")])
SCENARIOS = [Scenario(ALIKE, batch(4), Cluster(executors=1), seed) for seed in range(4)]


class Anywhere(Scheduler):
    ranges = {"place": (0.0, 1.0)}  # noqa: RUF012

    def __init__(self, place=0.0):
        self.place = place

    def decide(self, view):
        return Order(view.open_stages[round(self.place * (len(view.open_stages) - 1))])


@pytest.mark.parametrize(("gain", "least", "most"), [(0, 0, 10), (1, 198, 200)])
def test_noise_is_rarely_taken_for_a_gain_and_a_gain_is_found(gain, least, most):
    rng = np.random.default_rng(0)
    found = sum(is_clearly_better(lambda _: rng.normal(gain, 1, 10)) for _ in range(200))
    assert least <= found <= most


@pytest.mark.parametrize(("seed", "alpha"), [(0, 0), (4, 0), (1, -1.8)])
def test_weighted_fair_leaves_fair_only_for_a_gain_that_lasts(monkeypatch, seed, alpha):
    """On the few streams of seeds 0 and 4, favouring the larger job happens to look best."""
    monkeypatch.setattr("agents.tuning.search._GRID_EFFORT", 1000)
    jobs = [Job(str(tasks), [Stage(tasks, Exponential(1))]) for tasks in (20, 30)]
    scenario = Scenario(Workload(jobs), batch(2), Cluster(executors=9), seed)
    assert make_scheduler("weighted-fair", scenario).parameters["alpha"] == alpha


def test_tuning_keeps_the_default_where_nothing_is_better(monkeypatch):
    monkeypatch.setattr("agents.tuning.cma_es._EFFORT_PER_TRIAL", 1000)
    fits = [tune(s, f"{__file__}:Anywhere", generations=4, workers=1) for s in SCENARIOS]
    assert [fit.parameters for fit in fits] == [{"place": 0}] * 4
