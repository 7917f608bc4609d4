"""`validate` on logs that can be checked on paper, and on real ones."""

import csv
import json
from dataclasses import astuple
from pathlib import Path

import pytest

from agents import FittedParameters
from experiments._text import as_text
from experiments._validation.replay import validate
from experiments._validation.results import JobCheck, summarise
from experiments._validation.text import validation_blocks
from tests.workloads.spark_logs import Log, stage, typical_log
from workloads import InputWarning, load
from workloads.edit.driver_time import DriverTime

FIRST_QUERY_S = DriverTime().first_query_start_s


@pytest.fixture
def check(tmp_path):
    return lambda log: validate(load(log.save(tmp_path / "log")))


def queries(*planning_s, **options):
    """Queries of one task of 10 s, with a pause of 1 s after each."""
    log = Log(**options)
    for number, seconds in enumerate(planning_s):
        log.query(number, seconds, 10).wait(1)
    return log


@pytest.mark.parametrize("own_s", [2, 50])
def test_a_prediction_knows_the_other_jobs_driver_time_and_not_its_own(check, own_s):
    jobs = check(queries(9, 2, 2, own_s, 2, 2)).jobs
    assert astuple(jobs[3])[1:4] == pytest.approx((10 + own_s, 10 + 2, 10 + own_s))
    assert jobs[0].predicted_s == pytest.approx(10 + FIRST_QUERY_S)


def test_a_first_query_is_predicted_from_those_of_other_applications(tmp_path):
    for name, planning_s in {"a": 4, "b": 4, "c": 30}.items():
        queries(planning_s, app=name).save(tmp_path / name)
    assert [job.predicted_s for job in validate(load(tmp_path)).jobs] == pytest.approx([14] * 3)


def test_totals_follow_the_executors_as_they_come_and_go(check):
    log = Log(executors=(8, 8), settings={"spark.task.cpus": "2"}).query(0, 2, 10)
    (application,) = check(log.remove_executor(1).wait(3).query(1, 5, 10)).applications
    hours = (12 * 16 + 18 * 8) / 3600, 20 * 2 / 3600
    assert astuple(application.recorded) == pytest.approx((30, *hours))
    assert astuple(application.replayed) == pytest.approx((30, *hours))
    wall_s = FIRST_QUERY_S + 10 + 3 + DriverTime().query_start_s + 10
    held = (12 * 16 + (wall_s - 12) * 8) / 3600
    assert astuple(application.predicted) == pytest.approx((wall_s, held, hours[1]))
    assert application.autoscaled is None


def test_slots_that_spark_did_not_use_show_as_an_error(check):
    # Tasks of 1, 2 and 3 s ran one after the other, beside idle slots.
    (job,) = check(Log().job(0, stage(0, 3))).jobs
    assert (job.recorded_s, job.replayed_s, job.cause) == (6, 3, "use of slots")


def test_a_job_waits_for_the_first_executor_and_the_autoscaler_starts_with_a_whole_one(check):
    info = stage(0)
    log = Log(executors=(), settings={"spark.dynamicAllocation.enabled": "true"})
    log.start_job(0, info).submit(info).wait(8).executor(0, 3).launch(info).task(info, 0, 2)
    (application,) = check(log.complete(info).end_job(0)).applications
    assert astuple(application.replayed) == pytest.approx((10, 6 / 3600, 2 / 3600))
    assert astuple(application.autoscaled) == pytest.approx((2, 6 / 3600, 2 / 3600))


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        (JobCheck("", 10, 9.5, 10, lost_s=5), None),
        (JobCheck("", 10, 5, 10, lost_s=1), "time before stages"),
        (JobCheck("", 10, 15, 10, lost_s=9), "time before stages"),
        (JobCheck("", 10, 5, 10, lost_s=4), "failed attempts"),
        (JobCheck("", 10, 5, 10, locality_wait_s=4), "locality wait"),
        (JobCheck("", 10, 5, 10, lost_s=3, closing_s=4), "time after the last task"),
    ],
)
def test_a_miss_names_its_cause(job, cause):
    assert job.cause == cause


def test_the_command_prints_saves_and_plots(cli):
    log = Log().start_query(0, "=$x^$ \x1b[31m").wait(30).job(0, stage(0), query=0).end_query(0)
    log.save(Path("log"))
    outcome = cli("validate log --out checked")
    assert outcome.status == 0
    assert "time before stages" in outcome.out
    assert "\x1b" not in outcome.out
    document = json.loads(Path("checked/validation.json").read_text())
    assert document["applications"] == cli("validate log --json").json["applications"]
    assert document["median_error"] == pytest.approx(1 - (1 + FIRST_QUERY_S) / 31)
    (row,) = csv.DictReader(Path("checked/validation.csv").read_text().splitlines())
    assert (float(row["recorded_s"]), float(row["replayed_s"])) == (31, 31)
    assert Path("checked/validation.png").read_bytes().startswith(b"\x89PNG")


def test_a_converted_folder_gives_the_same_validation(cli):
    typical_log(app="a").save(Path("logs/a"))
    queries(1, 2, 3, app="b", start_s=50).save(Path("logs/b"))
    assert cli("convert logs saved.json").status == 0
    converted, read = (
        cli(f"validate {s} --json --figures none").json for s in ("saved.json", "logs")
    )
    assert converted | {"command": "", "folder": ""} == read | {"command": "", "folder": ""}
    assert "core-hours" in cli("validate logs --figures none").out


def test_a_workload_without_recorded_times_is_refused(cli):
    outcome = cli("validate jobs.csv")
    assert (outcome.status, Path("runs").exists()) == (2, False)
    assert "jobs.csv: has no recorded completion times" in outcome.err


def test_public_logs_are_predicted_but_for_the_documented_outliers(shared):
    logs = sorted((shared / "data/traces/spark").iterdir())
    checks = {
        path.name: application
        for path in logs
        if path.name != "empty_eventlog"
        for application in validate(load(path)).applications
        if application.records_executors
    }
    summaries = {name: summarise([application]) for name, application in checks.items()}
    overall = summarise(list(checks.values()))
    assert overall["median_error"] < 0.03
    assert overall["replayed_core_hours_error"] < 0.01
    manual = (Path(__file__).parents[3] / "docs/validation.md").read_text()
    outliers = manual.partition("### Outliers")[2]
    for name, summary in summaries.items():
        if summary["median_error"] > 0.1 or summary["replayed_core_hours_error"] > 0.05:
            assert name in outliers


def deployed_log(scheduler):
    """A small job has overtaken a large one on the only slot."""
    large, small = stage(0, 3), stage(1)
    log = Log(executors=(1,)).add("schedsim.Status", {"scheduler": scheduler})
    log.start_job(0, large).submit(large).wait(1).start_job(1, small).submit(small).wait(-1)
    log.task(large, 0, 10).task(small, 0, 1).complete(small).end_job(1)
    return log.task(large, 1, 10).task(large, 2, 10).complete(large).end_job(0)


def test_a_log_of_the_plugin_is_replayed_with_its_scheduler_and_without(check):
    validation = check(deployed_log("least-work"))
    gain = validation.applications[0].gain
    assert (gain.recorded.mean_s, gain.promised.mean_s, gain.without.mean_s) == (20.5, 20.5, 30)
    assert "The plug-in changed the mean JCT by -32%. The simulator expects -32%." in " ".join(
        as_text(validation_blocks(validation)).split()
    )


def test_code_that_a_log_names_is_not_run(check, tmp_path):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    FittedParameters(scheduler=f"{tmp_path}/mine.py:Mine", parameters={}).save(tmp_path / "fit")
    for name in (f"{tmp_path}/mine.py:Mine", f"tuned:{tmp_path}/fit"):
        with pytest.warns(InputWarning, match="never run; least-work is replayed in its place"):
            check(deployed_log(name))
    assert not (tmp_path / "ran").exists()


def test_the_default_pool_of_fair_mode_shares_its_slots(check):
    large, small = stage(0, 6), stage(1, 2)
    log = Log(executors=(2,), settings={"spark.scheduler.mode": "FAIR"})
    log.together(0, large, 10).wait(-9).together(1, small, 2)
    assert check(log).jobs[1].replayed_s == 13


def test_a_barrier_stage_can_run_after_its_executors_have_left(check):
    barrier = {**stage(0, 8), "RDD Info": [{"RDD ID": 0, "Barrier": True}]}
    log = Log().together(0, barrier, 5).remove_executor(1).wait(1).job(1, stage(1))
    assert [job.replayed_s for job in check(log).jobs] == [5, 1]
