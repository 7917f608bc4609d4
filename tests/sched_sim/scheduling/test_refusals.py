"""Illegal answers and impossible clusters get a message that says why."""

import re

import pytest

from sched_sim import (
    CapacityChange,
    Cluster,
    ExecutorClass,
    Failures,
    Order,
    SchedulerError,
    Stragglers,
    Wait,
)
from tests.sched_sim.cases import first_open, run, sequence_of, stage
from workloads import InputError

TWO_SIZES = [ExecutorClass(count=2, memory=1), ExecutorClass(count=1, memory=2)]


def always(position, **order):
    return lambda view: Order(view.jobs[0].stages[position], **order)


@pytest.mark.parametrize(
    ("decide", "message"),
    [
        (lambda view: None, "waiting is not allowed at the last offer while nothing runs"),
        (
            lambda view: view.open_stages[0],
            "decide must return an Order, a Wait or None, not stage 0 of",
        ),
        (lambda view: Order(0), "the order's stage must be one of view.open_stages, not 0"),
        (always(1), "stage 1 of job 0 ('job-0') is not open: a parent still has tasks"),
        (always(0), "stage 0 of job 0 ('job-0') is not open: it has no unclaimed task"),
        (always(0, limit=0), "a limit of 0 places no executor"),
        (always(0, limit=1), "a limit of 1 places no executor, as job 0 ('job-0') already has 1"),
        (always(0, limit=1.5), "the limit must be a whole number, not 1.5"),
        (always(0, executor_class=2), "there is no executor class 2"),
        (always(2, executor_class=0), "no offered executor of class 0 fits stage 2"),
        (always(2), "no offered executor fits stage 2 of job 0 ('job-0') (offered: [2, 0])"),
    ],
)
def test_an_illegal_answer(decide, message):
    sequence = sequence_of([stage(2, 1), stage(1, 1, 0), stage(2, 1, memory=2)])
    with pytest.raises(SchedulerError, match=re.escape(f"Deciding at 0 s: {message}")):
        run(sequence, decide, classes=TWO_SIZES)


def test_a_stage_can_be_kept_while_its_job_lasts_and_no_longer():
    kept = []

    def stubborn(view):
        kept.append(view.open_stages[0])
        return Order(kept[0], limit=kept[0].job.executors + 1)

    run(sequence_of([stage(3, 1)]), stubborn, executors=3)
    assert kept == [kept[0]] * 3
    with pytest.raises(SchedulerError, match="left over from another run"):
        run(sequence_of([stage(3, 1)]), stubborn)
    kept.clear()
    with pytest.raises(SchedulerError, match=r"at 5 s: stage 0 of job 0 .* job that has ended"):
        run(sequence_of([stage(1, 1)], [stage(1, 1)], arrivals=[0, 5]), stubborn)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"executors": 0}, "executors: input should be greater than or equal to 1, not 0"),
        ({"move_delay_s": float("nan")}, "move_delay_s: input should be a finite number"),
        ({"reclam": True}, "unknown key 'reclam'; did you mean 'reclaim'?"),
        ({"stragglers": {"chance": 0.1, "factr": 2}}, "did you mean 'factor'?"),
        ({"failures": {"mean_repair_s": 1}}, "failures: mean_time_to_failure_s: is missing"),
        ({"classes": [{"count": 0}]}, "all counts are 0"),
        ({"capacity": [{"at_s": 1, "executors": 1, "executor_class": 1}]}, "no executor class 1"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Cluster(**settings)


@pytest.mark.parametrize(
    ("job", "cluster", "message"),
    [
        (stage(1, 1, memory=3), {"classes": TWO_SIZES}, "stage 0: no executor fits cpu 0 and mem"),
        (stage(1, 1), {"capacity": [CapacityChange(at_s=9, executors=0)]}, "after the last change"),
        (
            stage(1, 100),
            {"failures": Failures(mean_time_to_failure_s=1, mean_repair_s=0)},
            "tasks of 100 s would hardly ever finish",
        ),
        (stage(10, 1e9), {"stragglers": Stragglers(chance=1, factor=1000)}, "than the clock can"),
    ],
)
def test_a_job_that_could_never_end_is_refused_before_the_run(job, cluster, message):
    with pytest.raises(InputError, match=message):
        run(sequence_of([job]), lambda view: pytest.fail("the run began"), **cluster)


def test_a_drawn_task_that_outlasts_every_executor_stops_the_run():
    troubles = {
        "failures": Failures(mean_time_to_failure_s=10, mean_repair_s=0),
        "stragglers": Stragglers(chance=1, factor=500),
    }
    with pytest.raises(InputError, match="job 0, stage 0: a task of 500 s was lost 100 times"):
        run(sequence_of([stage(1, 1)]), first_open, executors=2, **troubles)


def test_a_gang_that_failures_never_let_start_stops_the_run():
    failures = Failures(mean_time_to_failure_s=3600, mean_repair_s=600)
    late = sequence_of([stage(128, 5, gang=128)], arrivals=[3600])
    with pytest.raises(InputError, match="job 0, stage 0 needs 128 task slots at once"):
        run(late, executors=128, failures=failures)
    assert run(late, executors=150, failures=failures).tasks == 128


def test_failures_do_not_keep_a_scheduler_waiting_for_ever():
    def late(view):
        return first_open(view) if view.now_s >= 150 else Wait(150)

    cluster = {"executors": 100, "failures": Failures(mean_time_to_failure_s=1, mean_repair_s=0)}
    with pytest.raises(InputError, match="waits for something that does not come"):
        run(sequence_of([stage(1, 0.1)]), lambda view: Wait(), **cluster)
    assert run(sequence_of([stage(1, 0.1)]), late, **cluster).start_s[0] == 150


def test_class_counts_scale_to_the_number_of_executors():
    cluster = Cluster(executors=10, classes=TWO_SIZES).resolved(sequence_of([stage(1, 1)]).workload)
    assert [kind.count for kind in cluster.classes] == [7, 3]
