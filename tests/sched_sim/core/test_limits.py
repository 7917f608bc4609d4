"""Limits on tasks and jobs, worked by hand."""

from dataclasses import replace

import pytest

from agents import make_scheduler
from sched_sim import Cluster, Limit, Order, Pool, Scenario, ScheduleError, SchedulerError, validate
from sched_sim.runs import least_times
from tests.sched_sim.cases import run, sequence_of, stage, timeline
from workloads import InputError, Job, JobSequence, RecordedLimit, Workload, load, save

DB = [Limit(name="db", capacity=2)]


def starts(result):
    return [row[0] for row in timeline(result)]


@pytest.mark.parametrize("name", ["fifo", "fair", "tuned", "heft"])
def test_every_scheduler_obeys_a_limit(name):
    jobs = sequence_of(*[[stage(3, 1, holds={"db": 1})]] * 2)
    result = run(jobs, make_scheduler(name), executors=6, limits=DB)
    assert starts(result) == [0, 0, 1, 1, 2, 2]


def test_tuned_obeys_the_cap_of_a_pool():
    pools = [Pool(name="default", cap=2)]
    result = run(sequence_of([stage(4, 1)]), make_scheduler("tuned"), executors=4, pools=pools)
    assert starts(result) == [0, 0, 1, 1]


def test_a_limit_per_job_is_counted_for_each():
    limits = [Limit(name="db", capacity=2, per_job=True)]
    result = run(sequence_of(*[[stage(3, 1, holds={"db": 1})]] * 2), executors=6, limits=limits)
    assert starts(result) == [0, 0, 0, 0, 1, 1]


def test_jobs_take_turns_and_their_wait_counts():
    jobs = [Job(name, [stage(1, 2, delay_s=1)], limit="runs") for name in "abc"]
    sequence = JobSequence(Workload(jobs), range(3), [0, 1, 0.5])
    result = run(sequence, executors=3, limits=[Limit(name="runs", capacity=1)])
    assert result.jct_s.tolist() == [3, 8, 5.5]


def test_airflow_skips_a_task_that_does_not_fit():
    narrow = {"holds": {"db": 1}, "priority": 1}
    wide = stage(1, 1, holds={"db": 2}, priority=9, delay_s=1)
    jobs = sequence_of([stage(3, [2, 3, 3], **narrow), wide])
    result = run(jobs, make_scheduler("airflow"), executors=4, limits=DB)
    assert starts(result) == [0, 0, 2, 5]


def test_airflow_counts_descendants_and_not_their_time():
    job = [stage(1, 10), stage(1, 1), stage(1, 1, 1), stage(1, 1, 1), stage(1, 1, 2, 3)]
    result = run(sequence_of(job), make_scheduler("airflow"), executors=1)
    assert [row[4] for row in timeline(result)] == [1, 2, 3, 0, 4]


def test_a_slow_scheduler_sees_a_freed_slot_and_a_new_stage_together():
    one = {"holds": {"db": 2}}
    job = [stage(1, 2, priority=3, **one), stage(1, 2, priority=1, **one)]
    job.append(stage(1, 2, 0, priority=2, delay_s=0.25, **one))
    airflow = make_scheduler("airflow")
    result = run(sequence_of(job), airflow, executors=2, limits=DB, reaction_s=0.5)
    assert [(row[0], row[4]) for row in timeline(result)] == [(0.5, 0), (3, 2), (5.5, 1)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"limits": (Limit(name="db", capacity=1),)}, "the limit 'db' is exceeded at 0.0 s"),
        ({"limits": (Limit(name="db", capacity=1, per_job=True),)}, "'db' of job 0 is exceeded"),
        ({"limits": (Limit(name="db", capacity=1),), "job": True}, "on running jobs is exceeded"),
        ({"pools": (Pool(name="default", cap=3),)}, "the cap of pool 'default' is exceeded"),
    ],
)
def test_the_validator_finds_an_exceeded_limit(settings, message):
    jobs = sequence_of(*[[stage(2, 1, holds={"db": 1})]] * 2)
    result = run(jobs, executors=4, limits=[Limit(name="db", capacity=4)])
    if settings.pop("job", False):
        result = replace(result, jobs=[Job(name, [stage(2, 1)], limit="db") for name in "ab"])
    with pytest.raises(ScheduleError, match=message):
        validate(replace(result, cluster=result.cluster.model_copy(update=settings)))


@pytest.mark.parametrize(
    ("needs", "message"),
    [
        ({"holds": {"db": 3}}, "needs 3 of the limit 'db' at once, which has only 2"),
        ({"holds": {"db": 1}, "gang": 4}, "needs 4 of the limit 'db' at once"),
        ({"holds": {"DB": 1}}, "unknown limit 'DB'; did you mean 'db'"),
    ],
)
def test_a_task_that_could_never_start_is_refused(needs, message):
    with pytest.raises(InputError, match=message):
        run(sequence_of([stage(4, 1, **needs)]), executors=4, limits=DB)


def test_a_jobs_least_time_leaves_limits_out():
    jobs = sequence_of([stage(4, 1, holds={"db": 1}), stage(1, 2, 0, holds={"db": 2})])
    cluster = Cluster(executors=4, limits=DB, pools=[Pool(name="default", cap=1)])
    assert least_times(jobs, cluster, 0)["path"].tolist() == [3e6]


def test_an_order_for_a_full_limit_says_so():
    jobs = sequence_of([stage(3, 1, holds={"db": 1}), stage(1, 1, delay_s=0.5)])
    with pytest.raises(SchedulerError, match="a limit that its tasks hold is full"):
        run(jobs, lambda view: Order(view.jobs[0].stages[0]), executors=3, limits=DB)


def test_a_workloads_limits_are_stored_and_the_clusters_are_laid_over_them(tmp_path):
    job = Job("a", [stage(1, 1, holds={"db": 2}, priority=7)], limit="runs")
    limits = RecordedLimit("db", 2, per_job=True), RecordedLimit("runs", 1)
    save(workload := Workload([job], limits=limits, reaction_s=0.5), tmp_path / "a.json")
    assert load(tmp_path / "a.json") == workload
    cluster = Scenario(workload, cluster=Cluster(limits=[Limit(name="db", capacity=5)])).cluster
    assert cluster.limits[0] == Limit(name="db", capacity=5, per_job=True)
    assert (cluster.limits[1].capacity, cluster.reaction_s) == (1, 0.5)
