"""Plans for described moments, and the refusals of `deploy`. None of this needs Spark."""

import pytest

from agents import SCHEDULERS, make_scheduler
from agents._live.build import Spark, build_jar, find_spark
from agents._live.planner import LiveStage, Moment, Planner, Query
from sched_sim import Cluster, Order, Scenario, Scheduler
from workloads import Constant, InputError, Job, Stage, Workload


def query(number, *stages, pool=""):
    return Query(number, pool, f"query {number}", "sql", float(number), list(stages))


def stage(id, tasks, ended=0, parents=(), task_s=1.0):
    return LiveStage("", tasks, ended, task_s, id, list(parents))


MOMENT = Moment(
    now_s=50.0,
    slots=8,
    jobs=[
        query(7, stage(None, 4, 4), stage(70, 30, 10, [0], 2.0), stage(None, 5, 0, [1])),
        query(9, stage(90, 5, 2), stage(None, 9)),
    ],
)


@pytest.mark.parametrize(
    ("name", "order", "limits"),
    [
        ("fifo", [70, 90], [(7, 8)]),
        ("fair", [70, 90], [(7, 5), (9, 3)]),
        ("least-work", [90, 70], [(7, 5), (9, 3)]),
    ],
)
def test_a_plan_is_what_the_scheduler_does_with_all_slots(name, order, limits):
    plan = Planner(make_scheduler(name)).plan(MOMENT)
    assert (plan.order, plan.limits) == (order, limits)


@pytest.mark.parametrize("name", SCHEDULERS)
def test_every_scheduler_gives_slots_only_to_tasks_that_can_run(name):
    plan = Planner(make_scheduler(name)).plan(MOMENT)
    limits = dict(plan.limits)
    assert sorted(plan.order) == [70, 90]
    assert 0 < sum(limits.values()) <= 8
    assert limits.get(9, 0) <= 3


def test_each_pool_is_planned_alone():
    jobs = [query(0, stage(1, 20), pool="a"), query(1, stage(2, 20), pool="b")]
    assert Planner(make_scheduler("fifo")).plan(Moment(5.0, 8, jobs)).limits == [(0, 8), (1, 8)]


def test_late_events_and_stale_edges_block_no_stage():
    late = query(0, stage(None, 4, 1), stage(11, 3, 0, [0]), stage(12, 2, 0, [1]))
    between_jobs = query(1, stage(None, 2, 2))
    plan = Planner(make_scheduler("fifo")).plan(Moment(5.0, 8, [late, between_jobs]))
    assert (plan.order, plan.limits) == ([11, 12], [(0, 5)])


class Witness(Scheduler):
    def reset(self, rng):
        self.seen = []

    def decide(self, view):
        self.seen.append(
            [view.now_s, view.executors]
            + [
                (job.number, job.arrival_s, job.remaining_work_s, job.remaining_tasks)
                for job in view.jobs
            ]
            + [(s.position, s.ended_tasks, s.unclaimed_tasks) for s in view.open_stages]
        )
        return Order(view.open_stages[0])


def test_the_views_show_the_moment_and_the_scheduler_keeps_its_memory():
    planner = Planner(witness := Witness())
    planner.plan(MOMENT)
    planner.plan(MOMENT)
    assert witness.seen == [[50, 8, (7, 7, 45, 25), (9, 9, 12, 12), (1, 10, 20), (0, 2, 3)]] * 2


def jcts_s(jobs, **parameters):
    scenario = Scenario(Workload(jobs), cluster=Cluster(executors=1, reclaim=True))
    return scenario.run(make_scheduler("least-work", parameters=parameters)).jct_s.tolist()


def test_ageing_bounds_the_wait_of_a_large_job():
    small = [Job(f"small {at}", [Stage(1, Constant(1))], at) for at in range(200)]
    jobs = [Job("large", [Stage(5, Constant(1))], 0), *small]
    assert jcts_s(jobs, ageing=0.1)[0] == (5 - 1) / 0.1 + 5
    assert jcts_s(jobs, ageing=0.001)[0] == 205


@pytest.mark.parametrize(("earlier_runs", "jct_s"), [(0, 1 + 2), (1, 2)])
def test_the_first_run_of_a_query_hides_its_later_stages(earlier_runs, jct_s):
    stages = [Stage(1, Constant(1)), Stage(9, Constant(1), [0])]
    adaptive = Job("adaptive", stages, 0, {"kind": "sql", "earlier_runs": earlier_runs})
    assert jcts_s([adaptive, Job("other", [Stage(2, Constant(1))], 0)])[1] == jct_s


def test_an_unknown_spark_and_a_missing_jdk_are_named(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="is no Spark installation"):
        find_spark(tmp_path)
    (tmp_path / "jars").mkdir()
    (tmp_path / "jars/spark-core_2.11-2.4.8.jar").touch()
    with pytest.raises(InputError, match=r"holds Spark 2.4, and the plug-in is for 3.5 and 4.x"):
        find_spark(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    with pytest.raises(InputError, match="javac was not found; install a JDK"):
        build_jar(Spark(tmp_path, 4, 0), "")
