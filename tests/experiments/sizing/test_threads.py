"""`size` and `compare` on a dbt run."""

import json
import re
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def target(cli):
    """40 models of 1 s that feed one of 2 s, run on 4 threads."""
    parents = {f"model.p.m{number}": [] for number in range(40)}
    parents["model.p.last"] = list(parents)
    nodes = {node: {"depends_on": {"nodes": own}} for node, own in parents.items()}
    results = [
        {"unique_id": node, "status": "success", "execution_time": 2 if own else 1}
        for node, own in parents.items()
    ]
    Path("target").mkdir()
    Path("target/manifest.json").write_text(json.dumps({"nodes": nodes}))
    run = {"results": results, "elapsed_time": 13, "args": {"which": "run", "threads": 4}}
    Path("target/run_results.json").write_text(json.dumps(run))
    return "--workload target --figures none"


@pytest.mark.parametrize(("limit", "threads"), [("7s", 8), ("4s", 20), ("100%", 4), ("2s", None)])
def test_the_fewest_threads(cli, target, limit, threads):
    answer = cli(f"size {target} --json --target", f"wall under {limit}").json
    assert (answer["advice"] or {}).get("maximum") == threads
    assert (answer["scheduler"], answer["present"]["values_s"]) == ("fifo", [12])


def test_the_answer_is_in_dbts_terms(cli, target):
    outcome = cli(f"size {target} --out answer --target", "wall under 7s")
    assert "`--threads 8`" in outcome.out
    assert "reported 13.0 s for this run, and its replay takes 12.0 s" in outcome.out
    assert "the advice misses the target, and 10 threads meet it" in " ".join(outcome.out.split())
    assert not re.search("(?i)spark|executor|slot|core", outcome.out + outcome.err)
    files = {path.name for path in Path("answer").glob("[!.]*")}
    assert files == {"size.json", "size.csv", "config.toml"}


def test_compare_holds_schedulers_against_dbts_order(cli, target):
    results = cli(f"compare {target} --schedulers fair,fifo --workers 1 --json").json
    assert results["baseline"] == "fifo"


def test_batches_that_overlap_only_on_many_threads_are_tried_on_them(cli):
    batches = Path(__file__).parents[2] / "workloads/samples/dbt-batches"
    found = cli(f"size --workload {batches} --target wall<115s --figures none --json").json
    assert found["advice"]["maximum"] == 15


def test_a_run_of_part_of_the_project_gets_no_advice(cli):
    target = Path(
        shutil.copytree(Path(__file__).parents[2] / "workloads/samples/dbt-batches", "dbt")
    )
    results = json.loads((target / "run_results.json").read_text())
    results["args"]["which"] = "retry"
    (target / "run_results.json").write_text(json.dumps(results))
    outcome = cli("size --workload dbt --target wall<1h")
    assert (outcome.status, "no advice from this run" in outcome.err) == (2, True)


@pytest.fixture
def nights(target):
    """The same run on three nights, at 1, 1 and 2 times its length, and a retry."""
    for name, factor, which in [
        ("mon", 1, "run"),
        ("tue", 1, "run"),
        ("wed", 2, "run"),
        ("thu", 1, "retry"),
    ]:
        file = Path(shutil.copytree("target", f"nights/{name}/target"), "run_results.json")
        run = json.loads(file.read_text())
        run["args"]["which"] = which
        for result in run["results"]:
            result["execution_time"] *= factor
        file.write_text(json.dumps(run))
    return "--workload nights --figures none"


def test_several_runs_say_how_often_a_target_is_met(cli, nights):
    answer = cli(f"size {nights} --json --target wall<14s").json
    assert (answer["advice"]["maximum"], answer["runs"], answer["present"]["runs_met"]) == (8, 3, 2)
    outcome = cli(f"size {nights} --target median<14s")
    assert "With 4, 2 of 3 runs are in time" in " ".join(outcome.out.split())
    assert "thu: left out, since it is a retry" in outcome.err


def test_a_diagnosis_of_several_runs_has_only_dbts_remedies(cli, nights):
    found = cli(f"diagnose {nights} --json").json
    assert [job["jct_s"] for job in found["jobs"]] == [12, 12, 24]
    assert {remedy["kind"] for remedy in found["remedies"]} == {"slots", "faster stage"}
    assert found["remedies"][0]["remedy"] == "8 threads in place of 4"


def test_a_better_order_is_not_advised_since_dbt_cannot_run_it(cli, target):
    file = Path("target/run_results.json")
    run = json.loads(file.read_text())
    run["results"][9]["execution_time"] = 12  # m9, which dbt starts last
    file.write_text(json.dumps(run))
    said = " ".join(cli(f"compare {target} --schedulers fifo,sjf-cp --workers 1").out.split())
    assert "dbt cannot run it" in said
