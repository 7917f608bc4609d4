"""Schedules worked out on paper. A row is (start, end, executor, job, stage)."""

import re
from pathlib import Path

import pytest

from sched_sim import CapacityChange, ExecutorClass, Order
from tests.sched_sim.cases import run, sequence_of, stage, timeline
from workloads import Profile, Stage


def test_a_diamond():
    job = [stage(2, 1), stage(1, 3, 0), stage(2, 1, 0), stage(1, 2, 1, 2)]
    result = run(sequence_of(job), executors=2)
    assert [(start, end, position) for start, end, _, _, position in timeline(result)] == [
        (0, 1, 0),
        (0, 1, 0),
        (1, 2, 2),
        (1, 4, 1),
        (2, 3, 2),
        (4, 6, 3),
    ]


def test_joining_a_job_takes_the_move_delay_and_changing_stage_does_not():
    sequence = sequence_of([stage(1, 1), stage(1, 1, 0)], [stage(1, 1)])
    result = run(sequence, executors=1, move_delay_s=2)
    assert timeline(result) == [(2, 3, 0, 0, 0), (3, 4, 0, 0, 1), (6, 7, 0, 1, 0)]


def test_an_executor_sent_ahead_hides_its_move():
    result = run(sequence_of([stage(1, 5), stage(2, 1, 0)]), executors=2, move_delay_s=2)
    assert timeline(result) == [(2, 7, 0, 0, 0), (7, 8, 0, 0, 1), (7, 8, 1, 0, 1)]


def test_the_three_waves():
    waves = Profile([1], fresh=[[5]], first=[[3]], rest=[[1]])
    result = run(sequence_of([Stage(2, waves), Stage(2, waves, [0])]), executors=1)
    assert [row[:2] for row in timeline(result)] == [(0, 5), (5, 6), (6, 9), (9, 10)]


def test_idle_time_makes_an_executor_fresh_again():
    waves = Profile([1], fresh=[[5]], first=[[3]], rest=[[1]])
    result = run(sequence_of([stage(2, [1, 2]), Stage(2, waves, [0])]), executors=2)
    assert timeline(result)[2:] == [(2, 5, 1, 0, 1), (2, 7, 0, 0, 1)]


def test_a_limit_caps_the_job():
    def two_at_most(view):
        first = view.open_stages[0]
        return Order(first, limit=2) if first.job.executors < 2 else None

    result = run(sequence_of([stage(6, 1)]), two_at_most, executors=5)
    assert (result.makespan_s, set(result.task_log["executor"])) == (3, {0, 1})


@pytest.mark.parametrize(("standing", "decisions"), [(True, 2), (False, 4)])
def test_a_standing_order_saves_decisions(standing, decisions):
    sequence = sequence_of([stage(3, [1, 2, 3])], [stage(9, 2)])
    result = run(sequence, lambda v: Order(v.open_stages[0], standing=standing), executors=3)
    assert (result.decisions, result.end_s.tolist()) == (decisions, [3, 9])


def test_an_arrival_is_seen_by_a_decision_at_the_same_instant():
    sequence = sequence_of([stage(1, 1)], [stage(1, 1)], [stage(1, 1)], arrivals=[0, 0.5, 1])
    result = run(sequence, lambda view: Order(view.open_stages[-1]), executors=1)
    assert result.end_s.tolist() == [1, 3, 2]


def test_jobs_without_work_end_at_once():
    result = run(sequence_of([stage(3, 0), stage(2, 0, 0)], arrivals=[4]), executors=1)
    assert (result.end_s.tolist(), result.slowdown.tolist(), result.utilisation) == ([4], [0], 0)


def test_the_smallest_class_that_fits_goes_first_and_runs_at_its_speed():
    classes = [
        ExecutorClass(count=1, memory=4),
        ExecutorClass(count=1, memory=2, speed=2),
        ExecutorClass(count=1, memory=1),
    ]
    result = run(sequence_of([stage(1, 6, memory=1.5)]), classes=classes)
    assert (timeline(result), result.fragmentation) == ([(0, 3, 1, 0, 0)], 0.25)


def test_a_lost_task_runs_again_from_its_start():
    def outage(simulation):
        yield simulation.env.timeout(3)
        simulation._run.executors.fail(0)

    result = run(sequence_of([stage(1, 4), stage(1, 1, 0)]), executors=2, processes=[outage])
    assert timeline(result) == [(3, 7, 1, 0, 0), (7, 8, 1, 0, 1)]
    assert (result.lost_tasks, result.busy_s[0], result.provisioned_s) == (1, 5, 11)


def test_a_leaving_executor_ends_its_task_first():
    capacity = [CapacityChange(at_s=1, executors=1), CapacityChange(at_s=5, executors=2)]
    result = run(sequence_of([stage(5, 2)]), executors=2, capacity=capacity)
    assert [row[:3] for row in timeline(result)] == [
        (0, 2, 0),
        (0, 2, 1),
        (2, 4, 0),
        (4, 6, 0),
        (5, 7, 1),
    ]
    assert result.provisioned_s == 7 + 2 + 2


def test_the_timeline_in_the_manual():
    page = (Path(__file__).parents[3] / "docs" / "model.md").read_text()
    decisions = []

    def narrate(view):
        first = view.open_stages[0]
        source = f"job {view.source.number}" if view.source else "pool"
        order = f"job {first.job.number}, stage {first.position}"
        decisions.append(
            f"{view.now_s:g} | {source} | {view.offered} | {view.offered_later} | {order}"
        )
        return Order(first)

    sequence = sequence_of([stage(2, [2, 4]), stage(1, 1, 0)], [stage(2, 3)], arrivals=[0, 2])
    result = run(sequence, narrate, executors=3, move_delay_s=1)
    assert decisions == [
        "0 | pool | 3 | 0 | job 0, stage 0",
        "1 | pool | 1 | 0 | job 0, stage 1",
        "3 | job 0 | 1 | 1 | job 1, stage 0",
    ]
    drawn = [
        (task.start() / 4, task.end() / 4, int(executor), "ab".index(task[1]), int(task[2]))
        for executor, bars in re.findall(r"^executor (\d)  (.*)", page, re.MULTILINE)
        for task in re.finditer(r"\[ *([ab])(\d) *\]", bars)
    ]
    assert timeline(result) == sorted(drawn)
    assert "The JCTs are {:g} and {:g} s".format(*result.jct_s) in page


def test_the_summary():
    sequence = sequence_of([stage(4, 2)], [stage(1, 3)], arrivals=[10, 11])
    assert run(sequence, executors=2).summary() == pytest.approx(
        {
            "mean_jct_s": 5,
            "p50_jct_s": 5,
            "p95_jct_s": 5.9,
            "p99_jct_s": 5.98,
            "longest_jct_s": 6,
            "mean_slowdown": 1.5,
            "max_slowdown": 2,
            "makespan_s": 7,
            "utilisation": 11 / 14,
            "fragmentation": None,
            "provisioned_core_hours": 14 / 3600,
            "busy_core_hours": 11 / 3600,
            "cost": None,
            "deadline_miss_rate": None,
            "mean_tardiness_s": None,
            "signal_total": None,
            "jobs": 2,
            "tasks": 5,
            "lost_tasks": 0,
            "decisions": 2,
        }
    )
