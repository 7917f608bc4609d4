import numpy as np
import pytest

from agents import make_scheduler
from experiments import load_scenario
from experiments._compare.yardsticks import alone_jcts_s, lower_bounds_s
from experiments._optimum.lower_bound import lower_bound_mean_jct_s
from sched_sim import (
    CapacityChange,
    Cluster,
    ExecutorClass,
    Network,
    Scenario,
    Stragglers,
    simulate,
)
from sched_sim.runs import run_seed
from tests.sched_sim.cases import random_case, run, sequence_of, stage
from workloads import Constant, Exponential, Job, LogNormal, Profile, Stage, Workload


def bound(*jobs, arrivals=None, seed=0, **cluster):
    return lower_bound_mean_jct_s(sequence_of(*jobs, arrivals=arrivals), Cluster(**cluster), seed)


def test_no_schedule_beats_the_bound():
    schedulers = [make_scheduler(name) for name in ("random", "fair", "sjf-cp", "tuned")]
    met = 0
    for seed in range(150):
        sequence, cluster = random_case(seed)
        least = lower_bound_mean_jct_s(sequence, cluster, seed)
        best = min(simulate(sequence, each, cluster, seed=seed).mean_jct_s for each in schedulers)
        assert least <= best + 1e-9, f"seed {seed}"
        met += least == pytest.approx(best)
    assert met >= 3


def test_a_job_alone_needs_its_move_and_its_path():
    job = [stage(2, [1, 4]), stage(6, 1, 0), stage(1, 2)]
    assert bound(job, executors=3, move_delay_s=2) == 2 + 4 + 2


def test_jobs_queue_as_under_srpt():
    assert bound([stage(1, 5)], [stage(1, 1)], arrivals=[0, 1], executors=1) == (6 + 1) / 2


def test_queueing_and_the_path_add_up():
    wide_then_narrow = [stage(100, 1), stage(1, 10, 0)]
    # The work takes 11 s a job, so is done at 5.5 and 16.5 s on average, with this much to follow.
    lead_s = (100 * (5 + 10) + 10 * 5) / 110
    assert bound(wide_then_narrow, wide_then_narrow, executors=10) == pytest.approx(11 + lead_s)


def test_only_the_classes_that_fit_count():
    classes = [ExecutorClass(count=8, memory=1, speed=4), ExecutorClass(count=2, memory=2, speed=2)]
    assert bound([stage(4, 6, memory=2)], classes=classes) == 6
    assert bound([stage(4, 6)], classes=classes) == 1.5


def test_capacity_counts_at_its_peak():
    assert bound([stage(8, 1)], executors=1, capacity=[CapacityChange(at_s=0, executors=4)]) == 2


def test_profiles_count_at_their_fastest_reachable_wave_and_level():
    profile = Profile([1, 4, 9], fresh=[[9], [8], [0]], first=[[7], [6], [0]], rest=[[3], [2], [0]])
    assert bound([Stage(3, profile)], executors=1) == 7 + 3 + 3
    assert bound([Stage(5, profile)], executors=2) == (6 + 4 * 2) / 2


@pytest.mark.parametrize("seed", range(3))
def test_the_bound_uses_the_draws_of_that_very_run(seed):
    job = [Stage(5, Exponential(1)), Stage(5, LogNormal(1, 1), [0])]
    cluster = {"executors": 5, "stragglers": Stragglers(chance=0.3, factor=3), "seed": seed}
    assert bound(job, **cluster) == pytest.approx(run(sequence_of(job), **cluster).mean_jct_s)


def test_tiny_jobs_late_in_a_run_keep_their_precision():
    jobs = [[stage(1, 1e-6)]] * 3
    assert bound(*jobs, arrivals=[0, 1e6, 3e7]) == pytest.approx(1e-6, rel=0.01)


@pytest.mark.parametrize("source", ["tpch", "workflows"])
def test_the_quick_bound_is_never_above_the_full_one(source):
    scenario = load_scenario(None, {"workload.source": source, "arrivals.jobs": 10})
    picks = np.unique([scenario.sequence(number).picks for number in (0, 1)])
    for number, quick in enumerate(lower_bounds_s(scenario, picks, [0, 1])):
        run = scenario.sequence(number), scenario.cluster, run_seed(scenario, number)
        full = lower_bound_mean_jct_s(*run)
        assert 0 < quick < full if source == "tpch" else quick == full


def test_the_quick_bound_holds_with_a_profile_that_has_a_time_by_class():
    profile = Profile([1], fresh=[[1]], first=[[1]], rest=[[4]])
    workload = Workload([Job("a", [Stage(1, profile, seconds_by_class={"gpu": 2})])])
    scenario = Scenario(workload, cluster=Cluster(classes=[ExecutorClass(count=1, name="gpu")]))
    assert lower_bounds_s(scenario, [0], [0]) == (0.5,)
    assert scenario.run(make_scheduler("fair")).mean_jct_s == 0.5


def test_a_job_alone_still_waits_for_its_data():
    job = Job("a", [Stage(2, Constant(1)), Stage(1, Constant(1), [0], input_bytes=[16])])
    cluster = Cluster(executors=2, network=Network(bandwidth=1))
    assert alone_jcts_s(Scenario(Workload([job]), cluster=cluster), [0], 0) == (10,)
