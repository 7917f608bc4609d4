"""Each cause on a small log whose metrics show it, and on one whose metrics do not."""

from pathlib import Path

import pytest

from tests.workloads.spark_logs import Log, stage
from workloads import load, save


def metrics(records=100, deserialising=0, garbage=0, fetching=0, spilled=0):
    read = {"Total Records Read": records, "Local Bytes Read": 1000 * records}
    return {
        "Executor Deserialize Time": 1000 * deserialising,
        "JVM GC Time": 1000 * garbage,
        "Disk Bytes Spilled": spilled,
        "Shuffle Read Metrics": read | {"Fetch Wait Time": 1000 * fetching},
    }


def one_wave(log, number, tasks, closing_s=0):
    """A query whose tasks, each its seconds and its metrics, start at once."""
    info = stage(number, len(tasks))
    log.start_query(number).start_job(number, info, query=number).submit(info)
    for index, (seconds, own) in enumerate(tasks):
        log.task(info, index, seconds).wait(-seconds).events[-1]["Task Metrics"] = own
    log.wait(max(seconds for seconds, _ in tasks)).complete(info).end_job(number)
    return log.wait(closing_s).end_query(number)


@pytest.fixture
def diagnose(cli):
    def run(log):
        log.save(Path("log"))
        return cli("diagnose --workload log --schedulers fifo --figures none --json").json

    return run


USUAL = [(2, metrics())] * 7


@pytest.mark.parametrize(
    ("tasks", "kind", "evidence", "mended_s"),
    [
        ([*USUAL, (18, metrics(900))], "skew", "reads 900 records against 100", 4),
        ([*USUAL, (18, metrics(deserialising=15))], "deserialising", "15.0 s deserialising", 3),
        ([*USUAL, (18, metrics(garbage=12))], "garbage collection", "12.0 s collecting", 6),
        ([*USUAL, (18, metrics(fetching=16))], "shuffle waits", "16.0 s waiting for shuffle", 2),
        ([*USUAL, (18, metrics(160))], "stragglers", "so skew does not explain it", 2),
        ([(2, {})] * 7 + [(18, {})], "stragglers", "it shows no skew", 2),
        ([(10, metrics(garbage=4))] * 8, "garbage collection", "40% of their time", 6),
        ([(80, metrics())], "partitions", "1 task on 8 task slots", 10),
        ([(10, metrics())] * 8, "faster stage", "8 tasks of 10.0 s", 5),
    ],
)
def test_the_cause_its_figure_and_its_remedy(diagnose, tasks, kind, evidence, mended_s):
    found = diagnose(one_wave(Log(), 0, tasks))
    cause, remedy = found["findings"][0], found["remedies"][0]
    assert (cause["kind"], remedy["kind"]) == (kind, kind)
    assert evidence in cause["evidence"]
    assert remedy["mean_jct_s"] == pytest.approx(mended_s)
    assert sum(each["seconds"] for each in found["findings"]) == pytest.approx(found["mean_jct_s"])


def test_waves_of_nearly_empty_tasks_are_no_reason_for_more_executors(diagnose):
    found = diagnose(one_wave(Log(), 0, [(0.01, metrics(2))] * 200))
    assert found["findings"][0]["cause"] == "too many partitions"


def test_a_spill_is_named_and_promises_no_gain(diagnose):
    found = diagnose(one_wave(Log(), 0, [(10, metrics(spilled=500_000))] * 8))
    assert "spills 4.00 MB for 800 kB" in found["findings"][0]["evidence"]
    assert "spills" not in {remedy["kind"] for remedy in found["remedies"]}


def test_time_after_the_last_task_is_not_planning_and_single_tasks_are_counted(diagnose):
    log = one_wave(Log(), 0, USUAL, closing_s=300)
    for number in (1, 2, 3):
        one_wave(log, number, [(80, metrics())])
    closing, partitions, *_ = diagnose(log)["findings"]
    assert (closing["kind"], closing["seconds"]) == ("closing", 300)
    assert "3 stages, with 39% of the time, have a single task" in partitions["evidence"]


@pytest.mark.parametrize(
    ("name", "kind"), [("etl", "between jobs"), ("Spark shell", "faster stage")]
)
def test_a_pause_is_the_drivers_unless_a_person_types(diagnose, name, kind):
    log = one_wave(one_wave(Log(), 0, USUAL).wait(60), 1, USUAL)
    log.events[2]["App Name"] = name
    assert diagnose(log)["findings"][0]["kind"] == kind


def with_a_lost_executor(reason):
    """Four of eight tasks of 10 s fail after 6 s, and run again on another executor."""
    log, info = Log(), stage(0, 8)
    log.start_job(0, info).submit(info)
    for index in range(4):
        log.task(info, index, 6, "ExecutorLostFailure").wait(-6)
    log.wait(6).remove_executor(1).events[-1]["Removed Reason"] = reason
    log.executor(2, 4).wait(-6)
    for index in range(4, 8):
        log.task(info, index, 10).wait(-10)
    log.wait(6)
    for index in range(4):
        log.task(info, index, 10).wait(-10).events[-1]["Task Info"]["Attempt"] = 1
    return log.wait(10).complete(info).end_job(0)


def test_a_lost_executor_is_named_and_paid_for_and_its_message_is_not_kept(diagnose, cli):
    found = diagnose(with_a_lost_executor("killed for exceeding memory limits; hunter2"))
    cause = found["findings"][0]
    assert (found["mean_jct_s"], cause["cause"], cause["seconds"]) == (16, "lost executors", 6)
    assert "4 failed tasks" in cause["evidence"]
    assert "lost 1 executor (1 out of memory)" in cause["evidence"]
    assert found["remedies"][0]["mean_jct_s"] == 10
    run = cli("simulate --workload log --scheduler fifo --figures none --json").json
    assert run["busy_core_hours"] == pytest.approx((8 * 10 + 4 * 6) / 3600)
    save(load("log"), "saved.json")
    assert load("saved.json").applications == load("log").applications
    assert "hunter2" not in Path("saved.json").read_text()


def test_an_executor_that_the_driver_gives_back_is_not_lost(tmp_path):
    log = with_a_lost_executor("Executor killed by driver.").save(tmp_path / "log")
    assert load(log).applications[0].lost_executors == ()


def test_executors_that_come_late_are_not_too_few(diagnose):
    log, info = Log(executors=()), stage(0, 8)
    log.start_job(0, info).submit(info).wait(30).executor(0, 8)
    for index in range(8):
        log.task(info, index, 10).wait(-10)
    found = diagnose(log.wait(10).complete(info).end_job(0))
    assert (found["findings"][0]["kind"], found["remedies"][0]["mean_jct_s"]) == ("executors", 10)
