"""Diagnoses of runs that can be worked out on paper."""

from pathlib import Path

import pytest

from workloads import Constant, Job, Recorded, Stage, Workload, save

CAUSES = ("queueing_s", "driver_s", "transfers_s", "stragglers_s", "work_s")


@pytest.fixture
def diagnose(cli):
    def run(jobs, flags):
        save(Workload(jobs), "w.json")
        return cli(
            f"diagnose --workload w.json --scheduler fifo --schedulers sjf-cp --json {flags}"
        ).json

    return run


def path(job):
    return [(step["stage"], step["seconds"]) for step in job["critical_path"]]


def split(part):
    return {cause.removesuffix("_s"): part[cause] for cause in CAUSES if part[cause]}


def gains(found):
    return {remedy["remedy"]: remedy["mean_jct_s"] for remedy in found["remedies"]}


def test_a_skewed_stage_decides_although_another_is_longer_on_average(diagnose, cli):
    skewed = Stage(10, Recorded([1] * 9 + [591]), name="join")
    stages = [
        skewed,
        Stage(1, Constant(100), name="scan"),
        Stage(1, Constant(5), [0, 1], "write", delay_s=4),
    ]
    found = diagnose([Job("etl", stages)], "--executors 11")
    assert path(found["jobs"][0]) == [("join", 591), ("write", 9)]
    assert split(found) == {"driver": 4, "stragglers": 590, "work": 6}
    assert next(iter(gains(found).items())) == ("join without skew", 109)
    assert (
        "105.0 s at mean task times, 596.0 s at the longest"
        in cli("inspect w.json --figures none").out
    )


def test_waves_of_a_jobs_own_tasks_are_work_and_waiting_for_another_job_is_queueing(diagnose):
    jobs = [Job("wide", [Stage(4, Constant(10))], 0), Job("late", [Stage(1, Constant(2))], 1)]
    found = diagnose(jobs, "--executors 2")
    assert [split(job) for job in found["jobs"]] == [{"work": 20}, {"queueing": 19, "work": 2}]
    alone = diagnose(jobs, "--executors 2 --job late")
    assert (alone["mean_jct_s"], alone["others_mean_jct_s"]) == (21, 20)
    assert gains(alone)["4 executors in place of 2"] == 11


def test_the_parent_whose_data_comes_last_decides(diagnose):
    early, late = Stage(1, Constant(1), name="early"), Stage(1, Constant(3), name="late")
    join = Stage(1, Constant(1), [0, 1], "join", input_bytes=[10, 0], runs_on="b")
    classes = "--set cluster.classes=[{count=1,name='a'},{count=1,name='b'}]"
    found = diagnose([Job("flow", [early, late, join])], f"{classes} --bandwidth 1")
    assert path(found["jobs"][0]) == [("early", 1), ("join", 11)]
    assert split(found) == {"transfers": 10, "work": 2}
    assert gains(found)["twice the bandwidth"] == 7


def test_an_application_follows_its_chain_of_jobs(diagnose):
    def job(name, seconds, **more):
        return Job(name, [Stage(1, Constant(seconds))], 0, {"application": "app"}, **more)

    found = diagnose([job("a", 5), job("side", 2), job("b", 7, after=["a", "side"], gap_s=3)], "")
    (application,) = found["applications"]
    assert (application["wall_s"], application["between_jobs_s"]) == (15, 3)
    assert split(application) == {"work": 12}


@pytest.mark.parametrize(
    "scenario",
    [
        "--workload synthetic --jobs 8 --set cluster.stragglers={chance=0.1,factor=4}",
        "--workload task-graphs --jobs 3 --set cluster.network.fetch=true",
        "--workload task-graphs --jobs 3",
        "--workload batch-trace --jobs 8 --autoscale 0:20",
    ],
)
def test_causes_and_stages_add_up_to_the_simulated_times(cli, scenario):
    found = cli(f"diagnose {scenario} --schedulers fifo --json").json
    run = cli(f"simulate {scenario} --scheduler fair --figures none --json").json
    assert sum(split(found).values()) == pytest.approx(run["mean_jct_s"])
    for job in found["jobs"]:
        assert sum(seconds for _, seconds in path(job)) == pytest.approx(job["jct_s"])
        for step in job["critical_path"]:
            assert sum(split(step).values()) == pytest.approx(step["seconds"], abs=1e-5)


def test_the_report_is_saved_and_redrawn_and_an_unknown_job_is_refused(cli):
    line = "diagnose --workload jobs.csv --executors 2 --scheduler fifo --schedulers fair"
    said = " ".join(cli(line, "--out=d").out.split())
    assert "to try first is 4 workers in place of 2, which gives 3.50 s" in said
    assert "map of long twice as fast 3.00 s" in said
    first = Path("d/report.html").read_bytes()
    Path("d/report.html").unlink()
    assert cli("plot d").status == 0
    assert Path("d/report.html").read_bytes() == first
    assert "did you mean 'long'" in cli(line, "--job=name=lng").err
