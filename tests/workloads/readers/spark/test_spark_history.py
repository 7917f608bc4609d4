"""Earlier runs of a query, and logs from which Spark has dropped events."""

import pytest

from tests.workloads.spark_logs import Log, stage
from workloads._readers.spark import read_spark


@pytest.fixture
def read(tmp_path):
    return lambda log: read_spark(log.save(tmp_path / "log"))


def query(log, number, condition, seconds):
    plan = {"nodeName": "Filter", "simpleString": f"Filter ({condition.format(id=number)})"}
    log.start_query(number, f"run {number}", plan)
    return log.together(number, stage(number), seconds, query=number).end_query(number)


def earlier_runs(workload):
    return [job.stages[0].earlier_runs_s for job in workload.jobs]


def test_the_same_query_counts_first_and_otherwise_one_with_another_literal(read):
    log = Log()
    conditions = ["city#{id} = Oslo", "city#{id} = Lima", "age#{id} = 3", "city#{id} = Oslo"]
    for number, condition in enumerate([*conditions, "city#{id} = Pune"]):
        query(log, number, condition, number + 1)
    assert earlier_runs(read(log)) == [(), (1,), (), (1,), (1, 2, 4)]


def test_only_the_last_runs_count(read):
    log = Log()
    for number in range(8):
        query(log, number, "a#{id}", number + 1)
    assert earlier_runs(read(log))[-1] == (3, 4, 5, 6, 7)


def test_a_run_counts_in_any_application_but_only_once_it_has_ended(tmp_path):
    for name, start_s, seconds in (("c", 0, 10), ("b", 5, 2), ("a", 8, 1), ("d", 20, 1)):
        query(Log(app=name, start_s=start_s), 0, "a#{id}", seconds).save(tmp_path / name)
    assert earlier_runs(read_spark(tmp_path)) == [(), (), (2,), (2, 1, 10)]


def test_sibling_stages_are_recognised_whichever_spark_numbers_first(read):
    log = Log().job(0, stage(0, 1, rdd=10), stage(1, 3, rdd=11), stage(2, 1, [0, 1], rdd=12))
    log.job(1, stage(3, 3, rdd=21), stage(4, 1, rdd=20), stage(5, 1, [3, 4], rdd=22))
    assert [each.earlier_runs_s for each in read(log).jobs[1].stages] == [(2,), (1,), (1,)]


def three_jobs():
    log = Log()
    for number, seconds in enumerate((10, 40, 5)):
        log.together(number, stage(number, 2), seconds).wait(1)
    return log


@pytest.mark.parametrize(
    "kinds", [["JobEnd"], ["StageCompleted"], ["TaskEnd"], ["JobEnd", "StageCompleted"]], ids=str
)
def test_a_dropped_end_changes_no_job(read, kinds):
    log = three_jobs()
    whole = read(log)
    for kind in kinds:
        ends = [event for event in log.events if event["Event"] == f"SparkListener{kind}"]
        log.events.remove(ends[len(ends) // 2])
    damaged = read(log)
    assert (damaged.jobs, damaged.skipped) == (whole.jobs, {})
    assert len(damaged.warnings) == (kinds != ["StageCompleted"])


def test_a_job_whose_last_stage_never_ran_is_unfinished(read):
    log = Log().start_job(0, stage(0), stage(1, 1, [0])).run(stage(0)).job(1, stage(2))
    assert read(log).skipped == {"unfinished": 1}


@pytest.mark.parametrize(("later_s", "skipped"), [(1, {"unfinished": 1}), (60, {})])
def test_a_query_without_an_end_is_over_once_the_log_has_long_gone_on(read, later_s, skipped):
    log = Log().start_query(0).job(0, stage(0), query=0).wait(later_s).job(1, stage(1))
    assert read(log).skipped == skipped


@pytest.mark.parametrize(
    ("message", "jobs"),
    [
        ("[SPARK_JOB_CANCELLED] Job 1234567 cancelled because the plan changed", 2),
        ("Job 3 cancelled", 2),
        ("Job aborted: a task was cancelled", 1),
    ],
)
def test_a_cancellation_is_told_from_a_failure(read, message, jobs):
    log = Log().job(0, stage(0)).start_query(0).start_job(1, stage(1), query=0).end_job(1, message)
    log.job(2, stage(2), query=0).end_query(0, errorMessage="")
    assert len(read(log).jobs) == jobs
