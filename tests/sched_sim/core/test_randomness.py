from math import factorial

import numpy as np
import pytest

from agents import make_scheduler
from sched_sim import Cluster, Estimates, Failures, Scenario, Stragglers
from sched_sim._processes.executors import Executors
from tests.sched_sim.cases import first_open, run, sequence_of, stage
from workloads import Exponential, Job, LogNormal, Poisson, Profile, Stage, Workload, generate


def durations(result):
    log = np.sort(result.task_log, order=["job", "stage", "task"])
    return np.round(log["end_s"] - log["start_s"], 6)


@pytest.mark.parametrize(("servers", "load"), [(1, 0.5), (4, 0.7)])
def test_single_task_jobs_follow_the_mmc_formula(servers, load):
    offered = servers * load
    queued = offered**servers / factorial(servers) / (1 - load)
    erlang_c = queued / (queued + sum(offered**k / factorial(k) for k in range(servers)))
    workload = Workload([Job("one task", [Stage(1, Exponential(1))])], executors=servers)
    result = Scenario(workload, Poisson(30_000, load=load)).run(make_scheduler("fifo"))
    assert result.mean_jct_s == pytest.approx(1 + erlang_c / (servers - offered), rel=0.04)
    assert result.utilisation == pytest.approx(load, rel=0.02)


def test_a_seed_repeats_and_another_differs():
    cluster = Cluster(failures=Failures(mean_time_to_failure_s=500, mean_repair_s=10))
    workload = generate("synthetic", 5)

    def log(seed, number):
        scenario = Scenario(workload, Poisson(5, load=0.5), cluster, seed)
        return scenario.run(make_scheduler("random"), number, task_log=True).task_log.tolist()

    assert log(1, 0) == log(1, 0)
    assert log(1, 1) != log(1, 0) != log(2, 0)


def test_training_validation_and_test_sequences_differ():
    scenario = Scenario(generate("synthetic", 5), Poisson(5, load=0.5))
    families = scenario, scenario.for_training(), scenario.for_validation()
    assert len({tuple(f.sequence(k).arrivals_s) for f in families for k in range(3)}) == 9


def test_all_schedulers_meet_the_same_luck(monkeypatch):
    job = [Stage(20, Exponential(1)), Stage(20, LogNormal(1, 0.5)), Stage(5, Exponential(2), [0])]
    troubles = {
        "stragglers": Stragglers(chance=0.1, factor=2),
        "failures": Failures(mean_time_to_failure_s=30, mean_repair_s=1),
    }
    failures, results, fail = [], [], Executors.fail
    monkeypatch.setattr(
        Executors,
        "fail",
        lambda self, n: (failures[-1].append((self._engine.now(), n)), fail(self, n)),
    )
    for name in ("fifo", "fair", "random"):
        failures.append([])
        results.append(
            run(sequence_of(job, job, job), make_scheduler(name), executors=4, **troubles)
        )
    assert len({result.mean_jct_s for result in results}) == 3
    assert len({tuple(durations(result)) for result in results}) == 1
    assert len(set(durations(results[0]))) == 135
    common = min(map(len, failures))
    assert common >= 3
    assert len({tuple(seen[:common]) for seen in failures}) == 1


@pytest.mark.parametrize(
    ("executors", "farther", "upper_share"),
    [
        (10, False, 0),
        (20, False, 0),
        (21, False, 0.05),
        (35, False, 0.75),
        (40, False, 1),
        (60, False, 1),
        (20, True, 0),
        (21, True, 0.95),
        (39, True, 0.05),
    ],
)
def test_the_level_is_drawn_by_nearness(executors, farther, upper_share):
    profile = Profile([20, 40], *[[[1], [2]]] * 3)
    result = run(sequence_of([Stage(8000, profile)]), executors=executors, farther_level=farther)
    assert np.mean(durations(result)[executors:] == 2) == pytest.approx(upper_share, abs=0.015)


@pytest.mark.parametrize(
    ("model", "deviation"),
    [
        (Exponential(2), 2),
        (LogNormal(2, 0.5), 2 * np.sqrt(np.exp(0.25) - 1)),
        (Profile([1], *[[[1, 2, 3]]] * 3), np.sqrt(2 / 3)),
    ],
)
def test_draws_have_their_models_mean_and_spread(model, deviation):
    drawn = durations(run(sequence_of([Stage(40_000, model)])))
    assert (drawn.mean(), drawn.std()) == pytest.approx((2, deviation), rel=0.02)


def test_stragglers():
    result = run(sequence_of([stage(10_000, 1)]), stragglers=Stragglers(chance=0.2, factor=5))
    assert set(durations(result)) == {1, 5}
    assert np.mean(durations(result) == 5) == pytest.approx(0.2, abs=0.015)


def test_failures_leave_the_expected_share_of_executors():
    failures = Failures(mean_time_to_failure_s=30, mean_repair_s=10)
    result = run(sequence_of([stage(60_000, 1)]), make_scheduler("fifo"), failures=failures)
    assert result.provisioned_s / (50 * result.makespan_s) == pytest.approx(0.75, rel=0.03)
    assert result.lost_tasks == pytest.approx(result.provisioned_s / 30, rel=0.06)


def first_sight(job, **cluster):
    """Return the job's work, its stages' (task time, critical path), and the result."""
    seen = []

    def look(view):
        if not seen:
            (only,) = view.jobs
            seen.extend(
                (only.work_s, np.array([(s.task_s, s.critical_path_s) for s in only.stages]))
            )
        return first_open(view)

    result = run(sequence_of(job), look, **cluster)
    return *seen, result


def test_estimates_are_means_and_never_the_draws():
    work_s, stages, _ = first_sight([stage(2, [1, 5]), Stage(3, Exponential(2), [0])])
    assert (work_s, stages.tolist()) == (12, [[3, 5], [2, 2]])


def test_hidden_durations_leave_only_counts():
    job = [stage(2, 7), stage(3, 9, 0)]
    work_s, stages, result = first_sight(job, estimates=Estimates(hidden=True, assumed_task_s=2))
    assert (work_s, stages.tolist(), result.makespan_s) == (10, [[2, 4], [2, 2]], 16)


def test_noise_changes_estimates_but_not_durations():
    work_s, stages, result = first_sight([stage(1, 1)] * 600, estimates=Estimates(noise=0.5))
    errors = np.log(stages[:, 0])
    assert (errors.mean(), errors.std()) == pytest.approx((0, 0.5), abs=0.05)
    assert work_s == pytest.approx(stages[:, 0].sum())
    assert set(durations(result)) == {1}
