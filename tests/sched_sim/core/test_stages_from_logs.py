"""Gangs, classes of their own, and estimates that do not give the run away."""

import pytest

from agents import make_scheduler
from sched_sim import Autoscaler, Estimates, ExecutorClass, Order
from tests.sched_sim.cases import run, sequence_of, stage
from workloads import InputError


@pytest.mark.parametrize("name", ["fifo", "fair", "spark-fair", "tuned", "learned"])
def test_a_barrier_stage_waits_until_all_its_tasks_can_start(name):
    jobs = sequence_of([stage(2, 10)], [stage(4, 5, gang=4)], arrivals=[0, 1])
    result = run(jobs, make_scheduler(name), executors=4, reclaim=True)
    assert set(result.task_log["start_s"][result.task_log["job"] == 1]) == {result.end_s[0]}


def test_wide_tasks_leave_the_odd_slot_unused():
    assert run(sequence_of([stage(8, 10, gang=4)]), executors=7).makespan_s == 20


def test_a_gang_larger_than_the_cluster_is_refused():
    with pytest.raises(InputError, match="needs 4 task slots at once, as a barrier stage"):
        run(sequence_of([stage(4, 5, gang=4)]), executors=3)


def test_an_autoscaler_grows_to_a_gang():
    result = run(sequence_of([stage(4, 5, gang=4)]), autoscaler=Autoscaler(maximum=6))
    assert set(result.task_log["start_s"]) == {2}


def test_a_stage_keeps_to_its_class_and_takes_that_time():
    job = [stage(2, 10, runs_on="gpu", seconds_by_class={"gpu": 3})]
    classes = [ExecutorClass(count=4), ExecutorClass(count=1, name="gpu", speed=2)]
    assert run(sequence_of(job), classes=classes).makespan_s == 6
    assert run(sequence_of(job), executors=4).makespan_s == 10


def estimates_seen(job, **settings):
    seen = []

    def decide(view):
        seen.append((view.open_stages[0].task_s, view.jobs[0].remaining_work_s))
        return Order(view.open_stages[0], limit=view.jobs[0].executors + 1, standing=False)

    def keep_asking(simulation):
        while True:
            yield simulation.env.timeout(1)
            simulation.submit(sequence_of([stage(1, 0)]).job(0))

    estimates = Estimates(**settings)
    run(
        sequence_of(job),
        decide,
        executors=1,
        reclaim=True,
        estimates=estimates,
        processes=[keep_asking],
    )
    return seen[:3]


def test_a_first_run_is_estimated_from_its_ended_tasks():
    job = [stage(3, [4, 8, 300], earlier_runs_s=())]
    assert estimates_seen(job) == [(1, 3), (4, 8), (6, 6)]
    assert estimates_seen(job, hindsight=True) == [(104, 312), (104, 208), (104, 104)]


@pytest.mark.parametrize("seconds", [2, 50])
def test_a_later_run_is_estimated_from_earlier_ones_whatever_it_takes(seconds):
    job = [stage(3, seconds, earlier_runs_s=(5, 7, 90))]
    assert estimates_seen(job) == [(7, 21), (7, 14), (7, 7)]


def test_a_jobs_work_follows_its_estimates():
    def note(view):
        (job,) = view.jobs
        seen.append((job.work_s, job.remaining_work_s))
        return Order(view.open_stages[0], limit=1, standing=False)

    seen = []
    run(sequence_of([stage(8, 100, earlier_runs_s=()), stage(1, 1, 0)]), note, executors=1)
    assert (seen[0], seen[-1]) == ((9, 9), (801, 1))
