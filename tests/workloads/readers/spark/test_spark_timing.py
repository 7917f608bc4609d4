"""Driver time, dependent arrivals and executor timelines, on logs that can be checked on paper."""

from dataclasses import replace

import pytest

from tests.workloads.spark_logs import Log, stage, typical_log
from workloads import Constant, Job, Stage, load, save
from workloads._readers.spark import read_spark
from workloads._readers.spark.queries.chains import MAX_PREDECESSORS, Span, find_predecessors
from workloads.edit.driver_time import DriverTime
from workloads.recorded import DynamicAllocation

SERVICE = {"spark.shuffle.service.enabled": "true"}
DYNAMIC = {"spark.dynamicAllocation.enabled": "true"}


@pytest.fixture
def read(tmp_path):
    return lambda log: read_spark(log.save(tmp_path / "log"))


def delays(job):
    return [stage.delay_s for stage in job.stages]


def waits(workload):
    return [([name.split()[0] for name in job.after], job.gap_s) for job in workload.jobs]


def test_delays_precede_stages_and_the_time_after_the_last_task_goes_to_the_roots(read):
    log = Log().start_query(0).wait(2).start_job(0, stage(0), stage(1, parents=[0]), query=0)
    log.run(stage(0)).wait(0.25).run(stage(1, parents=[0])).end_job(0).wait(4).end_query(0)
    (job,) = read(log).jobs
    assert delays(job) == [2 + 4, 0.25]
    assert sum(delays(job)) + job.work_s == job.attributes["recorded_jct_s"]


@pytest.mark.parametrize(("slots", "delay_s"), [(2, 1 + 3), (1, 1)])
def test_a_wait_for_a_slot_is_no_driver_time(read, slots, delay_s):
    other, own = stage(0), stage(1)
    log = Log(executors=[slots]).start_job(0, other).submit(other).launch(other)
    log.start_job(1, own).wait(1).submit(own).task(other, 0, 3).complete(other).end_job(0)
    log.launch(own).task(own, 0, 1).complete(own).end_job(1)
    assert delays(read(log).jobs[1]) == [delay_s]


def test_a_wait_for_the_first_executor_is_no_driver_time(read):
    log = Log(executors=()).start_job(0, stage(0)).submit(stage(0)).wait(9).executor(0, 4)
    workload = read(log.launch(stage(0)).task(stage(0), 0, 1).complete(stage(0)).end_job(0))
    assert delays(workload.jobs[0]) == [0]
    assert workload.applications[0].timeline == ((0, 0), (9, 4))


@pytest.mark.parametrize(
    ("slots", "pause_s", "second", "delay_s"),
    [
        (2, 3, {"locality": "ANY"}, 3),
        (1, 3, {"locality": "ANY"}, 0),
        (2, 3, {"locality": "NODE_LOCAL"}, 0),
        (2, 3, {"locality": "ANY", "attempt": 1}, 0),
        (2, 60, {"locality": "ANY"}, 0),
    ],
    ids=["waited", "no free slot", "no further from the data", "a retry", "too long"],
)
def test_a_wait_for_locality_within_a_stage_is_a_delay(read, slots, pause_s, second, delay_s):
    info = stage(0, 2)
    log = Log(executors=[slots]).start_job(0, info).submit(info).launch(info, -1, "NODE_LOCAL")
    log.task(info, 0, pause_s).launch(info, **second).task(info, 1, 1).complete(info).end_job(0)
    (job,) = read(log).jobs
    assert delays(job) == [delay_s] == [job.attributes.get("recorded_locality_wait_s", 0)]


def test_the_time_until_the_first_attempt_that_succeeds_is_a_delay(read):
    info = stage(0)
    log = Log().start_job(0, info).submit(info).launch(info).task(info, 0, 9, "ExceptionFailure")
    (job,) = read(log.launch(info, attempt=1).task(info, 0, 1).complete(info).end_job(0)).jobs
    assert (delays(job), job.work_s) == ([9], 1)


def test_executors_that_were_added_after_all_jobs_count_from_the_start(read):
    log = Log(executors=()).query(0, 0, 1).wait(5).executor(0, 4)
    assert read(log).applications[0].timeline == ((0, 4),)


def test_a_query_warms_the_driver_up_for_plain_jobs_but_not_the_reverse(read):
    def earlier(log):
        return [job.attributes["earlier_jobs"] for job in read(log).jobs]

    assert earlier(Log().job(5, stage(5)).query(0, 0, 1).query(1, 0, 1)) == [0, 0, 1]
    assert earlier(Log().query(0, 0, 1).job(5, stage(5))) == [0, 1]


def test_queries_form_a_chain_that_a_failed_one_does_not_break(read):
    log = Log().query(0, 1, 5).wait(2).query(1, 1, 5).wait(3)
    log.start_job(7, stage(7)).wait(10).end_job(7, "Job aborted").wait(4).query(2, 1, 5)
    assert waits(read(log)) == [([], 0), (["sql-0"], 2), (["sql-1"], 3 + 10 + 4)]


def test_a_query_that_starts_with_a_nested_one_arrives_after_that(read):
    log = Log().query(0, 0, 1).start_query(1).wait(2).start_query(2, root=1)
    log.job(2, stage(2, 3), query=2).end_query(2).wait(0.5).job(1, stage(1), query=1).end_query(1)
    workload = read(log.query(3, 0, 1))
    assert waits(workload) == [([], 0), (["sql-0"], 2), (["sql-2"], 0), (["sql-1"], 0)]
    assert delays(workload.jobs[2]) == [0.5]


@pytest.mark.parametrize("states_roots", [True, False])
def test_the_wait_for_nested_executions_is_no_driver_time(read, states_roots):
    log = Log().start_query(0, "merge").job(0, stage(0), query=0).wait(0.1)
    log.start_query(1, "Delta: merge", root=0).job(1, stage(1, 8), query=1).end_query(1)
    log.wait(0.2).job(2, stage(2), query=0)
    log.start_query(2, "merge", root=0).job(3, stage(3, 8), query=2).end_query(2)
    log.wait(0.3).end_query(0).query(4, 0, 1)
    for event in [] if states_roots else log.events:
        event.pop("rootExecutionId", None)
    workload = read(log)
    assert [delays(job) for job in workload.jobs] == [[0.1], [0], [0.2], [0], [0]]
    chain = [([], 0), (["sql-0"], 0), (["sql-1"], 0), (["sql-0.2"], 0), (["sql-2"], 0.3)]
    assert waits(workload) == chain


def test_another_threads_query_in_a_pause_is_not_nested(read):
    log = Log().start_query(0).job(0, stage(0), query=0).query(1, 0, 5)
    workload = read(log.job(2, stage(2), query=0).end_query(0))
    assert [delays(job) for job in workload.jobs] == [[0, 5], [0]]


def test_applications_do_not_wait_for_each_other_and_survive_conversion(tmp_path):
    typical_log(app="a", settings=DYNAMIC).save(tmp_path / "logs" / "a")
    typical_log(app="b", start_s=100).save(tmp_path / "logs" / "b")
    workload = load(tmp_path / "logs")
    assert waits(workload) == [([], 0), (["a/sql-0"], 2), ([], 0), (["b/sql-0"], 2)]
    timelines = {each.name: each.timeline for each in workload.applications}
    assert timelines == {"a": ((0, 8),), "b": ((100, 8),)}
    save(workload, tmp_path / "saved")
    assert load(tmp_path / "saved") == workload


def predecessors(*rows):
    """Rows are (name, arrival in s, end in s, and maybe a pool). Names in brackets are left out."""
    spans = [
        Span(None if "(" in name else name, 1000 * arrival, 1000 * end, *pool)
        for name, arrival, end, *pool in rows
    ]
    found = find_predecessors(spans)
    return {span.name: "".join(one.name for one in found[span]) for span in spans if span.name}


def test_threads_fork_go_on_alone_and_join():
    rows = [("a", 0, 10), ("b", 11, 20), ("c", 12, 40), ("d", 21, 30), ("e", 41, 50)]
    assert predecessors(*rows) == {"a": "", "b": "a", "c": "a", "d": "b", "e": "dc"}


def test_beside_running_queries_a_long_pause_is_no_dependence_unless_the_pool_is_the_same():
    assert predecessors(("a", 0, 99), ("b", 1, 10), ("c", 20, 30))["c"] == ""
    assert predecessors(("a", 0, 99), ("b", 1, 10, "bi"), ("c", 20, 30, "bi"))["c"] == "b"


def test_pools_keep_threads_apart_that_end_together():
    rows = [("a", 0, 10, "x"), ("b", 0, 11, "y"), ("c", 12, 20, "x"), ("d", 13, 20, "y")]
    assert predecessors(*rows) == {"a": "", "b": "", "c": "a", "d": "b"}


def test_a_thread_survives_a_long_query_that_is_left_out():
    assert predecessors(("a", 0, 99), ("b", 1, 10), ("(x)", 11, 50), ("c", 51, 60))["c"] == "b"


def test_a_join_waits_for_the_last_to_end():
    rows = [("x", 0, end) for end in range(1, 1000)]
    assert predecessors(*rows, ("y", 0, 1000), ("z", 1001, 1002))["z"] == (
        "x" * (MAX_PREDECESSORS - 1) + "y"
    )


def test_the_timeline_runs_from_the_first_arrival_to_the_last_end(read):
    log = Log(executors=(8, 8), settings={"spark.task.cpus": "2"}).wait(50).query(0, 0, 10)
    log.remove_executor(0).query(1, 0, 10).executor(2, 4).query(2, 0, 10).remove_executor(1)
    (application,) = read(log).applications
    assert application.timeline == ((0, 8), (10, 4), (20, 6))
    assert (application.slot_s(30), application.slot_s(15)) == (180, 100)
    assert (application.cores_per_slot, application.task_s) == (2, 30)


def test_failed_attempts_count_as_recorded_task_time(read):
    info = stage(0)
    log = Log().start_job(0, info).submit(info).task(info, 0, 9, "ExceptionFailure")
    workload = read(log.task(info, 0, 1).task(info, 0, 1, "Resubmitted").complete(info).end_job(0))
    assert workload.applications[0].task_s == 10
    assert workload.jobs[0].attributes["recorded_lost_s"] == 9


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, DynamicAllocation()),
        (
            {"minExecutors": "2", "maxExecutors": " 9", "executorIdleTimeout": "2min"},
            DynamicAllocation(2, 9, 120),
        ),
        ({"schedulerBacklogTimeout": "500ms"}, DynamicAllocation(backlog_timeout_s=0.5)),
        ({"maxExecutors": "many", "executorIdleTimeout": "-1"}, DynamicAllocation()),
        (
            {"initialExecutors": "3", "executorAllocationRatio": "0.5", "minExecutors": "1"},
            DynamicAllocation(1, initial=3, allocation_ratio=0.5),
        ),
        (
            {"sustainedSchedulerBacklogTimeout": "5", "cachedExecutorIdleTimeout": "1h"},
            DynamicAllocation(sustained_backlog_timeout_s=5, cached_idle_timeout_s=3600),
        ),
        ({"shuffleTracking.timeout": "1500"}, DynamicAllocation(shuffle_timeout_s=1.5)),
        ({"enabled": "false", "minExecutors": "2"}, None),
    ],
)
def test_dynamic_allocation_settings(read, settings, expected):
    named = {f"spark.dynamicAllocation.{key}": value for key, value in settings.items()}
    log = Log(settings=DYNAMIC | named | SERVICE | {"spark.scheduler.mode": "FAIR"}).query(0, 0, 1)
    (application,) = read(log).applications
    assert (application.dynamic_allocation, application.scheduling_mode) == (expected, "fair")


def test_the_start_up_delay_runs_from_the_backlog_timeout_to_the_executor(read):
    log = Log(executors=(), settings=DYNAMIC).start_job(0, stage(0)).submit(stage(0)).wait(8)
    log.executor(0, 4).task(stage(0), 0, 1).complete(stage(0)).end_job(0)
    assert read(log).applications[0].dynamic_allocation.start_up_s == 8 - 1


def chain(start_s, between_s, **attributes):
    stages = [Stage(1, Constant(1), delay_s=start_s), Stage(1, Constant(1), [0], delay_s=between_s)]
    return Job("job", stages, attributes=attributes)


def test_the_model_takes_medians_and_keeps_the_prior_for_what_it_did_not_see():
    prior = DriverTime(0.1, 0.2, 0.3)
    jobs = [chain(2, 1), chain(2, 1), chain(3, 1), chain(3000, 1000)]
    assert DriverTime.fit(jobs, prior) == replace(prior, query_start_s=2, between_stages_s=1)
    assert DriverTime.fit([], prior) == prior


def test_a_new_driver_has_its_own_values_in_fitting_and_in_predicting():
    model = DriverTime(1, 2, 3, 4, 5, 6)
    assert delays(model.apply(chain(7, 7))) == [1, 3]
    assert delays(model.apply(chain(7, 7, kind="job", earlier_jobs=1))) == [2, 3]
    assert delays(model.apply(chain(7, 7, kind="sql", earlier_jobs=0))) == [4, 6]
    assert delays(model.apply(chain(7, 7, kind="job", earlier_jobs=0))) == [5, 6]
    assert DriverTime.fit([chain(16, 24, earlier_jobs=0)], model) == DriverTime(1, 2, 3, 8, 5, 12)
