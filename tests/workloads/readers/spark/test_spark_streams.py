"""Streaming batches keep to their trigger on a cluster of another size."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from agents import make_scheduler
from sched_sim import Cluster, Scenario
from tests.workloads.spark_logs import EPOCH_MS, Log, stage
from workloads import Recorded
from workloads._readers.spark import read_spark

PROGRESS = "org.apache.spark.sql.streaming.StreamingQueryListener$QueryProgressEvent"


def stream(batches, lead_s=0.0, reports=True, properties=None):
    """Each batch is its start and the time of its two tasks."""
    log = Log(executors=(2,))
    for number, (start_s, seconds) in enumerate(batches):
        log.now = start_ms = EPOCH_MS + round(1000 * start_s)
        marks = {"sql.streaming.queryId": "s", "streaming.sql.batchId": str(number)}
        marks = properties(number) if properties else marks
        log.wait(lead_s).together(number, stage(number, 2), seconds, properties=marks)
        time = datetime.fromtimestamp(start_ms / 1000, UTC).isoformat()
        spent = {"triggerExecution": log.now - start_ms}
        if reports:
            progress = {"id": "s", "batchId": number, "timestamp": time, "durationMs": spent}
            log.add(PROGRESS, {"progress": progress})
    return log


@pytest.fixture
def arrivals(tmp_path):
    def replay(log, slots, factor=1):
        workload = read_spark(log.save(tmp_path / "log"))
        jobs = [
            replace(job, stages=[scaled(each, factor) for each in job.stages])
            for job in workload.jobs
        ]
        scenario = Scenario(replace(workload, jobs=jobs), cluster=Cluster(executors=slots))
        return pytest.approx(scenario.run(make_scheduler("fifo")).arrival_s.tolist(), abs=0.01)

    return replay


def scaled(stage, factor):
    return replace(stage, duration=Recorded([factor * s for s in stage.duration.seconds]))


@pytest.mark.parametrize("reports", [True, False])
def test_a_slower_batch_that_fits_its_interval_delays_no_other(arrivals, reports):
    log = stream([(0, 3), (10.002, 3), (20.001, 3), (30.004, 3)], 0.2, reports)
    assert arrivals(log, 1) == [0, 10, 20, 30]


def test_after_an_overrun_one_batch_starts_at_once_and_the_next_on_a_tick(arrivals):
    log = stream([(0, 1), (10, 1), (20, 1), (30, 9), (40, 1), (50, 1), (60, 1)])
    assert arrivals(log, 1, factor=1.25) == [0, 10, 20, 30, 52.5, 60, 70]


def test_a_batch_that_was_late_is_on_time_on_a_faster_cluster(arrivals):
    log = stream([(3, 1), (10, 1), (20, 14), (34.5, 1), (40, 1), (70, 1)], 0.5)
    assert arrivals(log, 2) == [0, 7, 17, 31.5, 37, 67]
    assert arrivals(log, 2, factor=0.5) == [0, 7, 17, 27, 37, 67]


def test_without_a_trigger_a_batch_waits_for_its_data_or_for_the_one_before(arrivals):
    log = stream([(0, 1), (1, 1), (7.3, 1), (8.3, 1), (31.9, 1)])
    assert arrivals(log, 2) == [0, 1, 7.3, 8.3, 31.9]
    assert arrivals(log, 1) == [0, 2, 7.3, 9.3, 31.9]


def test_the_older_api_skips_no_tick(arrivals):
    def ticks(number):
        return {"spark.streaming.internal.batchTime": str(EPOCH_MS + 10_000 * number)}

    log = stream([(0, 9), (10, 1), (20, 1), (30, 1)], reports=False, properties=ticks)
    assert arrivals(log, 1, factor=1.25) == [0, 22.5, 25, 30]
