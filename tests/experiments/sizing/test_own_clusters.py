"""On a folder of logs, the commands agree with each other and with each log alone."""

from pathlib import Path

import pytest

from tests.workloads.spark_logs import Log, stage

YEAR_S = 365 * 86400


def record(name, executors, tasks, seconds, **options):
    log, info, slots = Log(name, executors, **options), stage(0, tasks), sum(executors)
    log.start_job(0, info).submit(info)
    for index in range(tasks):
        log.task(info, index, seconds).wait(0 if (index + 1) % slots == 0 else -seconds)
    log.wait(seconds if tasks % slots else 0).complete(info).end_job(0).save(Path("logs", name))


@pytest.fixture(autouse=True)
def logs(cli):
    settings = {"spark.scheduler.mode": "FAIR", "spark.executor.memory": "16g"}
    record("small", (2, 2), tasks=16, seconds=10)  # 40 s
    record("large", (8,) * 4, tasks=8, seconds=100, start_s=YEAR_S, settings=settings)


def run(cli, line, *more):
    return cli(f"{line} --figures none --json", *more).json


def test_each_has_its_own_slots_and_pays_for_its_own_time(cli):
    walls_s, hours = {"small": 40, "large": 100}, pytest.approx((4 * 40 + 32 * 100) / 3600)
    compared = run(cli, "compare --workload logs --schedulers as-logged,fair")
    assert compared["lower_bound_mean_jct_s"] <= 70
    for row in compared["schedulers"].values():
        assert (row["application_wall_s"], row["provisioned_core_hours"]) == (walls_s, hours)
    found = run(cli, "diagnose --workload logs --schedulers fair-mode")
    assert {each["id"]: each["wall_s"] for each in found["applications"]} == walls_s
    sized = run(cli, "size --workload logs --fixed --target wall<1h")
    assert found["provisioned_core_hours"] == sized["present"]["provisioned_core_hours"] == hours
    assert run(cli, "simulate --workload logs --scheduler fifo --validate")["makespan_s"] == 100


def test_one_application_is_diagnosed_on_its_own_slots_unless_they_are_shared(cli):
    line = "diagnose --workload logs --job application=small --schedulers fifo"
    found = run(cli, line)
    assert (found["mean_jct_s"], found["findings"][0]["kind"]) == (40, "slots")
    assert run(cli, line, "--shared")["mean_jct_s"] == 10


def test_a_share_bounds_every_application(cli):
    answer = run(cli, "size --workload logs --fixed --executor-cores 2 --target wall<120% --out s")
    assert answer["advice"]["maximum"] == 4
    for name, own in answer["applications"].items():
        alone = run(
            cli, f"size --workload logs/{name} --fixed --executor-cores 2 --target wall<120%"
        )
        assert own["advice"] == alone["advice"]
        assert own["spark_settings"].items() <= alone["spark_settings"].items()
    assert [path.name for path in Path("s").glob("size-*-submit.sh")] == ["size-large-submit.sh"]


def test_the_short_application_is_not_sacrificed_to_the_long_one(cli):
    record("large", (2, 2), tasks=1, seconds=1000)
    answer = run(cli, "size --workload logs --fixed --target wall<120%")
    assert [trial["meets"] for trial in answer["trials"][:2]] == [False, True]


def test_smaller_executors_keep_the_memory_per_core(cli):
    line = "size --workload logs/large --fixed --target wall<120%"
    assert "spark.executor.memory" not in run(cli, line)["spark_settings"]
    assert (
        run(cli, line, "--executor-cores=2")["spark_settings"]["spark.executor.memory"] == "4096m"
    )
