"""The search for scenarios in which a scheduler loses."""

from pathlib import Path

from experiments._config.files import mix_of, read_config
from experiments._config.random_scenarios import for_testing, for_training

LINE = "challenge --scheduler fifo --against fair --scenarios 8 --keep 2 --workers 1 --out found"


def test_its_findings_repeat_in_compare_and_can_be_trained_on(cli):
    figures = cli(f"{LINE} --json").json
    worst = figures["worst"][0]
    assert worst["ratio"] > 1.3 > figures["against"]["fair"]["geometric_mean_ratio"] / 2
    rows = cli("compare --config found/case-1.toml --workers 1 --out run --json").json["schedulers"]
    assert rows["fifo"]["mean_jct_s"] > 1.15 * rows["fair"]["mean_jct_s"]
    assert [each.seed for each in mix_of(read_config("found/mix.toml"))] == [
        each["settings"]["seed"] for each in figures["worst"]
    ]
    assert "already holds a run" in cli(LINE).err
    again = cli(f"{LINE} --keep 0 --overwrite")
    assert "Over 8 random scenarios" in again.out
    assert [path.name for path in Path("found").glob("[!.]*")] == ["challenge.json"]


def test_tests_share_no_generated_jobs_with_training():
    def workloads(tables):
        return {(t["workload"]["source"], t["workload"]["seed"]) for t in tables}

    assert not workloads(for_training(0, 60)) & workloads(for_testing(0, k) for k in range(60))


def test_it_needs_a_rival(cli):
    assert "other than fair" in cli("challenge --scheduler fair --against fair").err
