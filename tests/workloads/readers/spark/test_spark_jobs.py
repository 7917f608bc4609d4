"""How events become jobs, on logs small enough to check on paper."""

import pytest

from tests.workloads.spark_logs import SQL, Log, operator, stage, typical_log
from workloads import InputError, RecordedCluster
from workloads._readers.spark import read_spark


@pytest.fixture
def read(tmp_path):
    return lambda log: read_spark(log.save(tmp_path / "log"))


def parents(job):
    return [stage.parents for stage in job.stages]


def seconds(job):
    return [stage.duration.seconds for stage in job.stages]


def test_a_query_is_one_job_and_other_spark_jobs_stand_alone(read):
    workload = read(typical_log())
    query, plain = workload.jobs
    assert (query.name, plain.name) == ("sql-0 Umsätze", "job-3 map at etl.py:5")
    assert (query.arrival_s, plain.arrival_s) == (0, 12.5)
    assert seconds(query) == [(1,), (1, 2, 3), (1, 2)]
    assert (parents(query), parents(plain)) == ([(), (), (0, 1)], [(), (0,)])
    assert query.attributes == {
        "application": "app-1",
        "application_name": "nightly",
        "user": "analyst",
        "query": "Umsätze",
        "kind": "sql",
        "earlier_jobs": 0,
        "earlier_runs": 0,
        "fingerprint": "34a5de0c185e/34a5de0c185e",
        "stage_fingerprints": "e3b0c4.0 e3b0c4.1 e3b0c4.2",
        "recorded_at_s": 1_700_000_000,
        "recorded_jct_s": 10.5,
        "recorded_planning_s": 0.5,
    }
    assert workload.notes == (
        "edges: 1 recorded, 1 recovered behind skipped stages, "
        "1 inferred (1 from SQL plans, 0 from timing)",
        "jobs that arrive once earlier ones have ended: 1 of 2",
    )
    assert (workload.format, workload.move_delay_s, workload.executors) == ("spark", 0, 8)
    assert not workload.warnings
    assert not workload.skipped


def test_names_are_short_printable_and_distinct(read):
    properties = {"spark.job.description": "a\n\x1b[31mb " + "c" * 99, "spark.scheduler.pool": "bi"}
    log = Log().job(0, stage(0), properties=properties).job(1, stage(1), properties=properties)
    first, second = read(log).jobs
    assert first.name == "job-0 a [31mb " + "c" * 37 + "..."
    assert second.name.startswith("job-1 ")
    assert first.attributes["query"] == properties["spark.job.description"]
    assert first.attributes["pool"] == "bi"


def two_broadcasts(plan):
    """Stages 0 and 1 are broadcasts. The plan has 2 read the first, and 3 the second and 2."""
    log = Log().start_query(0)
    log.add(f"{SQL}AdaptiveExecutionUpdate", {"executionId": 0, "sparkPlanInfo": plan})
    log.job(9, stage(9, tasks=0), query=0)  # left out, which shifts the others' positions
    log.start_job(0, stage(0), query=0).start_job(1, stage(1), query=0)
    log.run(stage(0, metrics=[10])).end_job(0).run(stage(1, metrics=[11])).end_job(1)
    log.job(2, stage(2, metrics=[12]), stage(3, parents=[2], metrics=[13]), query=0)
    return log.end_query(0)


def test_the_final_plan_says_who_reads_a_broadcast(read):
    workload = read(two_broadcasts(operator(13, operator(11), operator(12, operator(10)))))
    assert parents(workload.jobs[0]) == [(), (), (0,), (1, 2)]
    assert "2 inferred (2 from SQL plans, 0 from timing)" in workload.notes[0]


@pytest.mark.parametrize("plan", [None, {"children": 7}, operator(13, operator(12))])
def test_without_a_plan_later_jobs_wait_for_all_that_had_ended(read, plan):
    workload = read(two_broadcasts(plan))
    assert parents(workload.jobs[0]) == [(), (), (0, 1), (2,)]
    assert "2 inferred (0 from SQL plans, 2 from timing)" in workload.notes[0]


def test_inferred_edges_leave_out_what_is_implied(read):
    log = Log()
    for number in range(4):
        log.job(number, stage(number), query=7)
    assert parents(read(log).jobs[0]) == [(), (0,), (1,), (2,)]


def test_a_shuffle_that_happened_to_end_earlier_is_no_parent(read):
    log = Log().job(0, stage(0), query=0).job(1, stage(1), query=0)
    stand_ins = [stage(2, rdd=100), stage(3, rdd=101)]
    log.job(2, stage(4, parents=[2, 3]), skipped=stand_ins, query=0)
    assert parents(read(log).jobs[0]) == [(), (), (0, 1)]


def test_a_stand_in_is_not_matched_with_a_stage_that_wrote_no_shuffle(read):
    log = Log().job(0, stage(0, rdd=5), query=0).job(1, stage(1, rdd=5), kind="Result", query=0)
    workload = read(log.job(2, stage(3, parents=[2]), skipped=[stage(2, rdd=5)], query=0))
    assert parents(workload.jobs[0]) == [(), (), (0, 1)]
    assert "1 recovered behind skipped stages, 1 inferred" in workload.notes[0]


def test_a_shuffle_reused_from_another_job_is_noted_and_not_repeated(read):
    log = Log().job(0, stage(0, 2), stage(1, parents=[0]))
    workload = read(log.job(1, stage(3, parents=[2]), skipped=[stage(2, 2, rdd=100)]))
    assert [job.tasks for job in workload.jobs] == [3, 1]
    assert "inputs from stages of other jobs, for which a job does not wait: 1" in workload.notes


def test_a_stage_that_two_jobs_share_counts_once(read):
    shared, left, right = stage(0, 3), stage(1, parents=[0]), stage(2, parents=[0])
    log = Log().start_job(0, shared, left).start_job(1, shared, right)
    log.run(shared).run(left).end_job(0).run(right).end_job(1)
    assert [job.tasks for job in read(log).jobs] == [4, 1]


def test_a_shared_stage_survives_the_failure_of_its_first_job(read):
    shared, right = stage(0, 3), stage(2, parents=[0])
    log = Log().start_job(0, shared).submit(shared).start_job(1, shared, right)
    log.end_job(0, "Job 0 cancelled").task(shared, 0, 1).task(shared, 1, 1).task(shared, 2, 1)
    (job,) = read(log.complete(shared).run(right).end_job(1)).jobs
    assert (job.tasks, parents(job)) == (4, [(), (0,)])


def test_the_oldest_logs_are_ordered_and_timed_by_their_tasks(read):
    first, second, last = (stage(number, parents=None) for number in (2, 1, 0))
    log = Log().add("JobStart", {"Job ID": 0, "Stage IDs": [0, 1, 2]}).submit(first).run(second)
    log.task(first, 0, 4).complete(first).run(last)
    (job,) = read(log.add("JobEnd", {"Job ID": 0, "Job Result": {"Result": "JobSucceeded"}})).jobs
    assert parents(job) == [(1, 2), (), ()]
    assert job.attributes["recorded_jct_s"] == 6


def test_retried_speculative_and_resubmitted_tasks_count_once(read):
    info = stage(0, 3)
    log = Log().start_job(0, info).submit(info)
    log.task(info, 0, 9, "ExceptionFailure").task(info, 0, 1)
    log.task(info, 1, 2).task(info, 1, 2, "Resubmitted").task(info, 1, 8)
    log.complete(info).end_job(0).task(info, 2, 3).task(info, 2, 7, "TaskKilled")
    workload = read(log)
    assert seconds(workload.jobs[0]) == [(1, 2, 3)]
    assert "tasks that succeeded again and count once: 1" in workload.notes


@pytest.mark.parametrize("partitions", [[0, 1, 2, 0], [-1] * 4])
def test_a_second_stage_attempt_numbers_its_tasks_anew(read, partitions):
    info, again = stage(0, 3), stage(0, 2)
    log = Log().start_job(0, info).submit(info)
    log.task(info, 0, 1, partition=partitions[0]).task(info, 1, 2, partition=partitions[1])
    log.task(info, 2, 9, "FetchFailed").complete(info, "fetch failed").submit(again)
    log.task(info, 0, 3, attempt=1, partition=partitions[2])
    log.task(info, 1, 4, attempt=1, partition=partitions[3])
    assert seconds(read(log.complete(again).end_job(0)).jobs[0]) == [(1, 2, 3)]


def test_jobs_left_out_are_counted_by_reason(read):
    log = Log().job(0, stage(0)).job(1)
    log.start_job(2, stage(2)).end_job(2, "Job aborted").end_job(99)
    log.job(3, stage(3), query=0).start_job(4, stage(4), query=0).end_job(4, "Job aborted")
    log.start_query(1).job(5, stage(5), query=1).end_query(1, errorMessage="commit failed")
    log.start_query(2).end_query(2)
    log.start_query(3).job(6, stage(6), query=3).start_job(7, stage(7))
    workload = read(log)
    assert len(workload.jobs) == 1
    assert workload.skipped == {
        "failed": 3,
        "unfinished": 2,
        "without tasks of its own": 1,
        "start not in the log": 1,
    }
    assert "SQL executions that ran no Spark job: 1" in workload.notes


def test_a_query_that_cancels_a_needless_job_still_succeeds(read):
    needless = stage(0, 2)
    log = Log().start_query(0).start_job(0, needless, query=0).submit(needless).task(needless, 0, 5)
    log.job(1, stage(1), query=0).complete(needless, "cancelled").end_job(0, "Job 0 cancelled ")
    assert seconds(read(log.end_query(0, errorMessage="")).jobs[0]) == [(1,)]


def test_lost_events_and_impossible_times_are_reported(read):
    info = stage(0, 3)
    log = Log(executors=()).executor(5, 2).start_job(0, info, stage(1)).start_job(0, info)
    log.submit(info).task(info, 0, -4).complete(info).submit(stage(1)).complete(stage(1))
    workload = read(log.end_job(0))
    assert seconds(workload.jobs[0]) == [(0,)]
    assert [warning.split(": ", 1)[1] for warning in workload.warnings] == [
        "tasks that Spark ran but did not log, so their stages are too small: 2",
        "stages left out because none of their tasks is in the log: 1",
        "tasks set to 0 s because they end before they start: 1",
        "Spark jobs that start twice, of which the first start counts: 1",
        "executors that ran tasks but were never added, so the recorded cluster is too small: 1",
    ]


def test_a_job_whose_start_or_end_was_dropped_stays_in_its_query(read):
    log = Log().start_query(0).start_job(0, stage(0), query=0).run(stage(0))
    properties = {"spark.sql.execution.id": "0"}
    log.add("StageSubmitted", {"Stage Info": stage(1), "Properties": properties})
    log.task(stage(1), 0, 5).complete(stage(1)).end_job(1).end_query(0)
    workload = read(log.run(stage(2)).run(stage(3, parents=[2])).end_job(2).run(stage(4)))
    query, plain = workload.jobs
    assert (seconds(query), parents(query)) == ([(1,), (5,)], [(), (0,)])
    assert (plain.arrival_s, parents(plain)) == (6, [(), (0,)])
    assert workload.skipped == {"unfinished": 1}
    assert workload.warnings[0].endswith("their start is not in the log: 3")


def test_a_query_without_an_end_counts_once_the_application_has_ended(read):
    log = Log().start_query(0).job(0, stage(0), query=0).add("ApplicationEnd", {})
    assert "SQL executions taken as finished" in read(log).warnings[0]


def test_a_log_without_usable_jobs_is_refused_with_the_cause(read):
    with pytest.raises(InputError, match=r"log: .*ran no jobs"):
        read(Log())
    with pytest.raises(InputError, match="left out: 1 unfinished"):
        read(Log().start_job(0, stage(0)))


def test_too_many_stages_are_refused(read, monkeypatch):
    monkeypatch.setattr("workloads._readers.spark.queries.jobs.MAX_STAGES_PER_QUERY", 2)
    with pytest.raises(InputError, match="log: sql-0: 3 stages, and the limit is 2"):
        read(typical_log())


def test_the_cluster_is_the_peak_in_task_slots(read):
    log = Log(executors=(8, 8), settings={"spark.task.cpus": "3"})
    log.add("ExecutorRemoved", {"Executor ID": "0"}).executor(2, 8).executor(3, 4)
    workload = read(log.add("ExecutorRemoved", {"Executor ID": "1"}).job(0, stage(0)))
    assert workload.recorded_cluster == RecordedCluster(executors=3, cores_per_executor=8, slots=5)
    assert workload.executors == 5


def test_without_executors_the_master_or_the_running_tasks_give_the_size(read):
    local = Log(executors=(), settings={"spark.master": "local[6, 2]"}).job(0, stage(0))
    assert read(local).recorded_cluster == RecordedCluster(1, 6, 6)
    log = Log(executors=())
    for number in range(3):
        log.add("TaskStart", {"Task Info": {"Task ID": number}})
    workload = read(log.job(0, stage(0)))
    assert (workload.recorded_cluster, workload.executors) == (None, 3)
