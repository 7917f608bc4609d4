"""`size`, and results by application and group, on logs that can be checked on paper."""

import csv
import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from experiments._config.pools import read_pools
from experiments._sizing.targets import Target
from tests.workloads.spark_logs import Log, stage
from workloads import Constant, InputError, Job, Stage, Workload, save


def log_of(user, queries, tasks, seconds, pause_s, start_s=0):
    """Queries of one stage in turn, on 4 executors of 2 cores."""
    log = Log(f"app-{user}", executors=(2, 2, 2, 2), user=user, start_s=start_s)
    for number in range(queries):
        info = stage(number, tasks)
        log.start_query(number).start_job(number, info, query=number).submit(info)
        for wave in range(0, tasks, 8):
            for index in range(wave, min(wave + 8, tasks)):
                log.task(info, index, seconds).wait(-seconds)
            log.wait(seconds)
        log.complete(info).end_job(number).end_query(number).wait(pause_s)
    return log.save(Path("logs", user))


@pytest.fixture(autouse=True)
def logs(cli):
    log_of("etl", queries=2, tasks=24, seconds=10, pause_s=20)  # JCTs of 30 s, and 80 s in all
    log_of("ana", queries=3, tasks=4, seconds=5, pause_s=10)


def size(cli, flags, *targets):
    return cli(f"size --figures none {flags}", *(f"--target={target}" for target in targets))


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.mark.parametrize(
    ("target", "executors", "wall_s"),
    [
        ("p95 under 60 s", 2, 140),
        ("max JCT below 59s", 3, 100),
        ("mean <= 0.2min", 12, 40),
        ("wall under 125%", 3, 100),
    ],
)
def test_the_cheapest_fixed_cluster(cli, target, executors, wall_s):
    answer = size(cli, "--workload logs/etl --fixed --price 3600 --json", target).json
    advice = answer["advice"]
    assert (advice["minimum"], advice["maximum"]) == (None, executors)
    assert advice["cost"] == pytest.approx(2 * executors * wall_s)
    assert answer["present"]["cost"] == pytest.approx(8 * 80)
    assert answer["spark_settings"]["spark.executor.instances"] == str(executors)
    assert answer["spark_settings"]["spark.executor.cores"] == "2"
    assert answer["validation"]["median_error"] < 0.03


def test_an_autoscaler_wins_over_long_pauses_and_its_config_repeats_the_result(cli):
    log_of("rare", queries=3, tasks=8, seconds=100, pause_s=3600)
    flags = "--workload logs/rare --start-up 5 --idle-timeout 10 --out sized --json"
    answer = size(cli, flags, "max under 120s").json
    advice = answer["advice"]
    assert (advice["minimum"], advice["maximum"]) == (0, 4)
    assert advice["provisioned_core_hours"] < 0.05 * answer["fixed"]["provisioned_core_hours"]
    assert "spark.dynamicAllocation.maxExecutors" in Path("sized/size-spark.conf").read_text()
    again = cli("compare --config sized/config.toml --figures none --json").json
    (row,) = again["schedulers"].values()
    assert advice["start_up_core_hours"] == pytest.approx(12 * 2 * 5 / 3600)  # 4 executors, thrice
    held = advice["provisioned_core_hours"] - advice["start_up_core_hours"]
    assert row["provisioned_core_hours"] == pytest.approx(held)


@pytest.mark.parametrize(
    ("flags", "billing", "slot_s"),
    [
        ("", "separate", 8 * (80 + 35 + 10)),
        ("--start-up 7", "separate", 8 * (80 + 35 + 10 + 3 * 7)),
        ("--executors 4", "separate", 4 * (140 + 35 + 20)),
        ("--executors 16 --pool-by user", "shared", 16 * (60 + 10)),
        ("--executors 16 --standing", "standing", 16 * (86400 + 10)),
    ],
)
def test_the_time_between_applications_is_billed_only_on_a_standing_cluster(
    cli, flags, billing, slot_s
):
    log_of("late", queries=1, tasks=8, seconds=10, pause_s=0, start_s=86400)
    answer = size(cli, f"--workload logs --fixed --price 3600 --json {flags}", "max under 1h").json
    assert (answer["billing"], answer["present"]["cost"]) == (billing, pytest.approx(slot_s))


def test_no_size_is_advised_that_a_barrier_stage_does_not_fit(cli):
    barrier = Job("barrier", [Stage(4, Constant(10), gang=4)])
    save(Workload([barrier], executors=6), Path("barrier.json"))
    answer = size(cli, "--workload barrier.json --json", "max under 1h").json
    assert (answer["advice"]["maximum"], answer["autoscaled"]) == (4, None)
    refusal = size(cli, "--workload barrier.json --max-executors 3", "max under 1h")
    assert (refusal.status, "needs 4 task slots" in refusal.err) == (2, True)


def test_what_the_target_does_not_cover_is_shown_and_named_if_it_gets_worse(cli):
    outcome = size(cli, "--workload logs --fixed --out sized", "p50 under 15s")
    assert "max JCT from 30.0 s to 2 min" in " ".join(outcome.out.split())
    assert float(rows_of("sized/size.csv")[0]["max JCT (s)"]) == 120


def test_the_script_passes_every_setting_and_the_users_arguments_to_spark(cli):
    flags = "--workload logs --pool-by user --json"
    answer = cli(f"size --figures none {flags}", "--target=max<1min", "--out=it's here").json
    assert answer["spark_settings"]["spark.cores.max"] == str(2 * answer["advice"]["maximum"])
    assert any("setLocalProperty('spark.scheduler.pool'" in note for note in answer["notes"])
    Path("spark-submit").write_text('#!/bin/sh\nprintf "%s\\n" "$@"')
    Path("spark-submit").chmod(0o755)
    command = ["/bin/sh", "it's here/size-submit.sh", "my job.py"]
    *flags, job = subprocess.check_output(command, env={"PATH": "."}, text=True).splitlines()
    assert dict(flag.split("=", 1) for flag in flags[1::2]) == answer["spark_settings"]
    assert job == "my job.py"


def test_a_target_out_of_reach_gets_no_advice(cli):
    outcome = size(cli, "--workload logs/etl --out sized", "p95 under 9s")
    assert (outcome.status, "No cluster of up to" in outcome.out) == (0, True)
    assert json.loads(Path("sized/size.json").read_text())["advice"] is None
    assert not Path("sized/size-spark.conf").exists()


def test_a_saved_answer_is_redrawn_and_not_overwritten_unasked(cli):
    flags = "--workload logs --pool-by user --pool ana:weight=3,mode=fair --out sized"
    assert size(cli, flags, "max under 40s for user=ana", "wall under 5min").status == 0
    pools = {pool.name: (pool.weight, pool.mode) for pool in read_pools("sized/size-pools.xml")}
    assert pools["ana"] == (3, "fair")
    assert cli("plot sized").status == 0
    assert Path("sized/size.png").exists()
    for line in ("size --target=max<9s --workload logs", "validate logs", "compare"):
        assert "already holds a run" in cli(f"{line} --out sized").err
    assert size(cli, "--workload logs --out sized --overwrite", "max under 1s").status == 0
    assert {path.name for path in Path("sized").glob("[!.]*")} == {"size.json", "size.csv"}


def test_equal_shares_need_a_fair_default_pool_in_spark(cli):
    answer = size(cli, "--workload logs --scheduler fair --out sizé% --json", "max under 1h").json
    pools = Path("sizé%/size-pools.xml").resolve()
    assert answer["spark_settings"]["spark.scheduler.allocation.file"] == f"file://{pools}"
    assert [(pool.name, pool.mode) for pool in read_pools(pools)] == [("default", "fair")]


def test_an_application_that_is_left_out_takes_its_executors_along(cli):
    def slots(flags):
        answer = size(
            cli, f"--workload logs --standing --fixed --json {flags}", "max under 1h"
        ).json
        return answer["present"]["maximum"] * answer["slots_per_executor"]

    assert (slots(""), slots("--only user=ana")) == (16, 8)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("fast", "write it as"),
        ("p95 under soon", "no duration"),
        ("p95 under 0s", "above 0"),
        ("meen under 5s", "did you mean 'mean'"),
        ("wall wait under 5s", "a wait goes with"),
        ("p95 under 5s for usr=ana", "did you mean 'user'"),
    ],
)
def test_a_bad_target_is_explained(text, cause):
    with pytest.raises(InputError, match=cause):
        Target.parse(text)


def test_results_by_application_user_and_job(cli):
    flags = "--workload logs --start 1000:user=ana --executors 4 --price 2 --by user --out run"
    row = cli(f"simulate --scheduler fifo --figures none --json {flags}").json
    assert row["application_wall_s"] == {"app-etl": 140, "app-ana": 35}
    assert row["cost"] == pytest.approx(2 * 4 * 1035 / 3600)
    assert row["by"]["user"]["etl"]["mean_jct_s"] == 60
    assert row["by"]["user"]["ana"]["busy_core_hours"] == pytest.approx(60 / 3600)
    walls = {r["application"]: r["recorded_wall_s"] for r in rows_of("run/applications.csv")}
    assert walls == {"app-etl": "80.0", "app-ana": "35.0"}
    keys = ("arrival_s", "wait_s", "jct_s", "core_seconds")
    jobs = [[float(r[k]) for k in keys] for r in rows_of("run/per-job.csv") if r["user"] == "etl"]
    assert jobs == [[0, 0, 60, 240], [80, 0, 60, 240]]


def test_a_pool_protects_the_analysts_from_the_nightly_job(cli):
    flags = (
        "--workload logs --start 1:user=ana --assign nightly:user=etl --pool default:min_share=4"
    )
    rows = cli(f"compare {flags} --executors 8 --figures none --json").json["schedulers"]
    worst = {name: row["by"]["pool"]["default"]["max_jct_s"] for name, row in rows.items()}
    assert worst == {"spark-fifo": 34, "spark-fair": 14}


def test_every_command_of_the_guide_runs(cli):
    Path("logs").rename("spark-events")
    lines = (Path(__file__).parents[3] / "docs/what-if.md").read_text("utf-8").splitlines()
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("sched-sim ")]
    assert len(commands) == 6
    for command in commands:
        outcome = cli("", *command, *["--figures=none"] * (command[0] in ("compare", "simulate")))
        assert outcome.status == 0, outcome.err
        assert command[0] != "size" or re.search("Cheapest with|So keep", outcome.out)


def test_advice_that_saves_nothing_says_so(cli):
    said = " ".join(size(cli, "--workload logs/etl --fixed --out s", "wall under 101%").out.split())
    assert "spark.executor" not in said
    assert not list(Path("s").glob("size-*"))
    assert "So keep the present size." in said
