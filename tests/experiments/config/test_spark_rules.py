"""A Spark log is replayed under Spark's rules, and compared with its own scheduler."""

from pathlib import Path

import pytest

from experiments import load_scenario
from tests.workloads.spark_logs import Log, stage


@pytest.fixture(autouse=True)
def log(cli):
    """On 2 slots, a job of 8 tasks of 10 s, and after 1 s one of a task of 1 s, which waits."""
    log, long, short = Log(executors=(2,)), stage(0, 8), stage(1, 1)
    log.start_job(0, long).submit(long).wait(1).start_job(1, short).submit(short).wait(-1)
    for index in range(0, 8, 2):
        log.task(long, index, 10).wait(-10).task(long, index + 1, 10)
    log.complete(long).end_job(0).task(short, 0, 1).complete(short).end_job(1).save(Path("log"))


def test_only_a_log_gets_sparks_rules_and_a_flag_overrides_them():
    def reclaims(source, **more):
        return load_scenario(None, {"workload.source": source, **more}).cluster.reclaim

    assert reclaims("log")
    assert not reclaims("log", **{"cluster.reclaim": False})
    assert not reclaims("jobs.csv")


def test_the_baseline_is_the_logs_own_scheduler_and_settings_are_listed(cli):
    results = cli("compare --workload log --figures none --json --out run").json
    means = {name: row["mean_jct_s"] for name, row in results["schedulers"].items()}
    assert results["baseline"] == results["own_scheduler"] == "fifo"
    assert list(results["spark_settings"]) == ["fair-mode", "pool-per-query"]
    assert (means["fifo"], means["fair-mode"], means["pool-per-query"]) == (40, 25.5, 25.5)
    assert results["alone_mean_jct_s"] == 20.5
    text = cli("compare --workload log --figures none --schedulers fair,fair-mode").out
    assert "own scheduler is fifo. A gain counts only against that." in text
    assert "fair-mode needs only spark.scheduler.mode=FAIR" in text


def test_an_autoscaler_takes_what_is_not_given_from_the_log():
    given = {"enabled": "true", "initialExecutors": "3", "executorAllocationRatio": "0.5"}
    given |= {"shuffleTracking.enabled": "true", "shuffleTracking.timeout": "2min"}
    log = Log(executors=(2, 2), settings={f"spark.dynamicAllocation.{k}": given[k] for k in given})
    info = stage(0)
    log.start_job(0, info).submit(info).task(info, 0, 1).complete(info).end_job(0).save(Path("own"))
    settings = {"workload.source": "own", "cluster.autoscaler.maximum": 20}
    cluster = load_scenario(None, settings).cluster
    scaler = cluster.autoscaler
    assert (cluster.executors, scaler.step, scaler.allocation_ratio) == (6, 2, 0.5)
    assert (scaler.shuffle_tracking, scaler.shuffle_timeout_s) == (True, 120)


@pytest.mark.parametrize(
    "command", ["compare --schedulers fifo", "simulate --scheduler fifo", "size --target max<99s"]
)
def test_every_result_says_what_schedulers_knew(cli, command):
    for flags, estimates, said in (
        ("--workload log", "history", "from earlier runs"),
        ("--workload log --hindsight", "hindsight", "with hindsight"),
    ):
        outcome = cli(f"{command} {flags} --figures none --json")
        assert outcome.json["estimates"] == estimates
        assert said in outcome.err
    assert cli(f"{command} --workload jobs.csv --figures none --json").json["estimates"] == "stated"
