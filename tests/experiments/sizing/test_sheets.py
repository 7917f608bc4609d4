"""Advice on a sheet, in its words."""

import re
from pathlib import Path

import pytest

SHEET = Path(__file__).parents[2] / "workloads/samples/as-typed.csv"


def said(outcome):
    assert outcome.status == 0, outcome.err
    return " ".join(outcome.out.split())


def test_the_fewest_workers_that_meet_every_deadline(cli):
    answer = cli(f"size --workload {SHEET} --target deadline --out s --json").json
    assert (answer["advice"]["maximum"], answer["present"]) == (2, None)
    assert not list(Path("s").glob("size-*"))
    text = said(cli(f"size --workload {SHEET} --target wall<4h --figures none"))
    assert "3 h 55 min" in text
    assert not re.search("(?i)spark|executor|present|p95", text)


@pytest.mark.parametrize(("workers", "rate"), [(1, 1), (2, 0)])
def test_a_late_stage_makes_its_job_late(cli, workers, rate):
    line = f"compare --workload {SHEET} --executors {workers} --schedulers fair --figures none"
    assert cli(line, "--json").json["schedulers"]["fair"]["deadline_miss_rate"] == rate


def test_advice_that_misses_a_deadline_says_so(cli):
    Path("due.csv").write_text(
        "job,stage,parents,duration,deadline\nnightly,a,,2h,3h\nnightly,b,,2h,"
    )
    text = said(cli("size --workload due.csv --target wall<5h --figures none"))
    assert "5 h: 1. But that misses the deadline of nightly by 1 h. 2 would meet it too." in text


def test_a_deadline_out_of_reach_names_its_chain(cli):
    Path("early.csv").write_text(SHEET.read_text().replace("05:00", "04:00"))
    text = said(cli("size --workload early.csv --target deadline --figures none"))
    assert "Extract payments (1 h 50 min) -> Match payments (35 min) -> Finance mart" in text
    assert "misses the deadline of Finance mart by 5 min" in text


def test_a_deadline_stays_by_the_clock_for_a_job_that_waits(cli):
    rows = "x,a,,4h,23:00,,\ny,a,,2h,,04:30,x\n"
    Path("w.csv").write_text(f"job,stage,parents,duration,start,deadline,after\n{rows}")
    run = cli("simulate --workload w.csv --scheduler fifo --figures none --json").json
    assert run["mean_tardiness_s"] == 1800


@pytest.mark.parametrize(
    ("target", "cause"), [("deadline", "states none"), ("wall<90%", "--executors")]
)
def test_a_target_needs_what_it_refers_to(cli, target, cause):
    outcome = cli(f"size --workload jobs.csv --target {target}")
    assert (outcome.status, cause in outcome.err) == (2, True)


def test_a_diagnosis_names_no_scheduler_and_no_driver(cli):
    text = said(cli(f"diagnose --workload {SHEET} --executors 1 --figures none"))
    assert "The main cause is too few workers" in text
    assert "This misses the deadline of" in text
    assert not re.search("(?i)spark|executor|driver|scheduler|tuned", text)
