"""The search on forks."""

import numpy as np
import pytest

from agents import make_scheduler
from experiments._optimum.gaps import small_jobs
from sched_sim import Cluster, ExecutorClass, Network, Scenario, simulate, validate
from tests.sched_sim.cases import random_case
from workloads import InputError, batch, generate

UNEQUAL = [ExecutorClass(count=1, speed=speed) for speed in (1, 2, 5)]


def lookahead(**parameters):
    return make_scheduler("lookahead", None, parameters)


def means(scenario, scheduler, count):
    return np.array([scenario.run(scheduler, k).mean_jct_s for k in range(count)])


def test_where_forks_are_certain_it_never_loses_to_its_policy():
    scenario = Scenario(small_jobs(), batch(4), Cluster(executors=4, move_delay_s=0), seed=9)
    greedy = means(scenario, make_scheduler("learned", None, {"sample": False}), 60)
    searched = means(scenario, lookahead(effort=200), 60)
    assert (searched <= greedy).all()
    assert searched.mean() < 0.99 * greedy.mean()


def test_with_transfers_it_never_loses_to_heft_and_repeats_itself():
    scenario, scheduler = Scenario(generate("task-graphs", 7, 5), batch(1)), lookahead(effort=50)
    heft, searched = means(scenario, make_scheduler("heft"), 6), means(scenario, scheduler, 6)
    assert (searched <= heft).all()
    assert searched.mean() < 0.98 * heft.mean()
    assert means(scenario, scheduler, 6).tolist() == searched.tolist()


@pytest.mark.parametrize("effort", [5, 200])
def test_on_small_graphs_it_loses_neither_to_heft_nor_to_one_processor(effort):
    slow_links = Cluster(classes=[ExecutorClass(count=4)], network=Network(bandwidth=0.2))
    scenario = Scenario(generate("small-graphs", 18, 3), batch(1), slow_links)
    scheduler = lookahead(effort=effort)
    alone = np.array([scenario.sequence(k).job(0).work_s for k in range(24)])
    heft, searched = means(scenario, make_scheduler("heft"), 24), means(scenario, scheduler, 24)
    assert (alone < heft).any()
    assert (searched <= np.minimum(heft, alone + 1e-6)).all()


def test_without_transfers_it_never_loses_to_heft():
    scenario = Scenario(generate("task-graphs", 7, 5), batch(1), Cluster(classes=UNEQUAL))
    heft = means(scenario, make_scheduler("heft"), 6)
    assert (means(scenario, lookahead(effort=5), 6) <= heft).all()


def test_legal_schedules_under_every_rule():
    scheduler = lookahead(effort=100)
    for seed in range(150):
        sequence, cluster = random_case(seed)
        validate(simulate(sequence, scheduler, cluster, seed=seed, task_log=True))


@pytest.mark.parametrize("wrong", [{"effort": -1}, {"objective": "p99"}, {"policy": "nowhere"}])
def test_bad_parameters(wrong):
    with pytest.raises(InputError, match=r"effort|objective|nowhere"):
        lookahead(**wrong)
