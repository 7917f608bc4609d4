"""From `sched-sim record` on a real, local Spark to a simulation."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from agents import make_scheduler
from experiments._recording import spark, tpch
from experiments._recording.folder import logs_at, read_logs
from experiments._recording.queries import Database, Query, Statement
from sched_sim import Scenario, validate
from workloads import InputError, Workload, load

pytestmark = pytest.mark.spark

COMMAND = [sys.executable, "-c", "from experiments._cli import main; main()"]
SHUFFLE = "SELECT id % 7, count(*) FROM range(0, 1000, 1, 5) GROUP BY 1"
MAGIC = {"lz4": b"LZ4Block", "snappy": b"\x82SNAPPY", "lzf": b"ZV", "zstd": b"\x28\xb5\x2f\xfd"}


def sched_sim(line, folder):
    return subprocess.run([*COMMAND, *line.split()], cwd=folder, capture_output=True, text=True)


def query(sql):
    return Query("query", Statement(sql, "query.sql, line 1"), Database())


def application(folder, settings=None):
    settings = spark.spark_settings("local", 2, settings or {})
    return spark.application(settings, folder / "logs", folder / "output.txt")


def test_built_in_queries_go_from_record_to_a_simulation(tmp_path):
    line = "record tpch --scales 0.02 --queries 3,6 --warm-ups 0 --out run --json"
    recorded = sched_sim(line, tmp_path)
    assert recorded.returncode == 0, recorded.stderr
    workload = load(tmp_path / "run/workload.json")
    join, scan = workload.jobs
    assert (join.name, scan.name) == ("q03-sf0.02", "q06-sf0.02")
    assert [(stage.tasks, stage.parents) for stage in scan.stages] == [(2, ()), (1, (0,))]
    assert all(stage.duration.levels == (1, 2) for stage in scan.stages)
    assert join.edges >= len(join.stages) - 1 >= 3
    assert str(tmp_path) not in (tmp_path / "run/workload.json").read_text()

    (log,) = read_logs(logs_at(tmp_path / "run", 2))
    alone = Scenario(Workload([scan], executors=2)).run(make_scheduler("spark-fifo"))
    assert alone.mean_jct_s == pytest.approx(log.jobs[-1].attributes["recorded_jct_s"], rel=0.3)
    validate(Scenario(workload).run(make_scheduler("fair"), task_log=True))

    again = sched_sim(line, tmp_path)
    assert json.loads(again.stdout) == json.loads(recorded.stdout)
    assert "Runs to measure" in recorded.stderr
    assert "Runs to measure" not in again.stderr


def test_a_killed_recording_leaves_an_unfinished_log_and_resumes(tmp_path):
    (tmp_path / "first.sql").write_text(SHUFFLE)
    # It sleeps as long as its table says, so the same query can be endless and then quick.
    (tmp_path / "second.sql").write_text("SELECT reflect('java.lang.Thread', 'sleep', ms) FROM t")
    (tmp_path / "setup.sql").write_text(
        "CREATE TEMP VIEW t (ms BIGINT) USING csv OPTIONS (path 't')"
    )
    (tmp_path / "t").write_text("600000")
    line = "record first.sql second.sql --setup setup.sql --levels 2 --warm-ups 0 --out run"
    line += " --conf spark.eventLog.compress=false"
    logs = logs_at(tmp_path / "run", 2)
    with subprocess.Popen([*COMMAND, *line.split()], cwd=tmp_path, process_group=0) as process:
        try:
            while not any(log.skipped.get("unfinished") for log in read_logs(logs) if done(log)):
                assert process.poll() is None
                time.sleep(0.3)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    assert list(logs.rglob("*.inprogress"))

    (tmp_path / "t").write_text("1")
    resumed = sched_sim(line, tmp_path)
    assert "Runs to measure: 1 of 2" in resumed.stderr
    jobs = load(tmp_path / "run/workload.json").jobs
    assert [(job.name, job.tasks) for job in jobs] == [("first", 6), ("second", 1)]


def done(log):
    return any(str(job.attributes["query"]).startswith("first") for job in log.jobs)


@pytest.mark.parametrize("codec", MAGIC)
def test_logs_that_spark_compressed_are_read_finished_or_not(tmp_path, codec):
    settings = {
        "spark.eventLog.compress": "true",
        "spark.eventLog.compression.codec": codec,
        "spark.eventLog.rolling.enabled": "false",
    }
    with application(tmp_path, settings) as app:
        for number in range(4):
            app.run(query(SHUFFLE), f"run {number}")
        (running,) = (tmp_path / "logs").glob("*.inprogress")
        (tmp_path / "copy").write_bytes(running.read_bytes())
    (finished,) = (tmp_path / "logs").glob(f"*.{codec}")
    assert finished.read_bytes().startswith(MAGIC[codec])
    whole, unfinished = load(finished), load(tmp_path / "copy")
    assert (whole.executors, whole.warnings) == (2, ())
    assert [[stage.tasks for stage in job.stages] for job in whole.jobs] == [[5, 1]] * 4
    assert [job.stages for job in unfinished.jobs[:2]] == [job.stages for job in whole.jobs[:2]]
    validate(Scenario(whole).run(make_scheduler("spark-fifo"), task_log=True))


def test_spark_accepts_all_built_in_queries_and_explains_bad_ones(tmp_path):
    tpch.write_tables(0.001, tmp_path)
    with application(tmp_path) as app:
        for built_in in tpch.tpch_queries([0.001], tpch.NUMBERS, tmp_path):
            assert app.prepare(built_in).columns
        with pytest.raises(InputError, match=r"(?s)query.sql, line 1.*`absent` cannot be found"):
            app.prepare(query("SELECT * FROM absent"))
        with pytest.raises(InputError, match="PARSE_SYNTAX_ERROR"):
            app.prepare(query("DROP TABLE IF EXISTS absent"))
        with pytest.raises(InputError, match=r"(?s)query.sql, line 1.*DIVIDE_BY_ZERO"):
            app.run(query("SELECT 1 / id FROM range(2)"), "fails")
