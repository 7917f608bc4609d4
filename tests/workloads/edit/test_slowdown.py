import pytest

from agents import make_scheduler
from sched_sim import Cluster, Scenario
from workloads import Constant, InputError, Job, Profile, Stage, Workload, with_slowdown

WAVE = [[1.0], [2.0]]
MEASURED = Workload([Job("q", [Stage(32, Profile([1, 2], WAVE, WAVE, WAVE))])])


def jct_s(workload, executors):
    scenario = Scenario(workload, cluster=Cluster(executors=executors))
    return scenario.run(make_scheduler("fifo")).mean_jct_s


def test_tasks_slow_down_only_beyond_the_measured_levels():
    slowed = with_slowdown(MEASURED, 0.5)
    assert [jct_s(MEASURED, executors) for executors in (1, 2, 8, 32)] == [32, 32, 8, 2]
    assert [jct_s(slowed, executors) for executors in (1, 2, 8, 32)] == [32, 32, 16, 8]
    assert slowed.mean_work_s == MEASURED.mean_work_s
    assert "assumed, not measured" in slowed.notes[-1]


def test_no_slowdown_changes_nothing():
    assert with_slowdown(MEASURED, 0) == MEASURED


@pytest.mark.parametrize("exponent", [-0.1, 1.5, float("nan")])
def test_the_exponent_is_checked(exponent):
    with pytest.raises(InputError, match="from 0 to 1"):
        with_slowdown(MEASURED, exponent)


def test_a_workload_without_profiles_is_refused():
    with pytest.raises(InputError, match="has none"):
        with_slowdown(Workload([Job("a", [Stage(1, Constant(1))])]), 0.2)
