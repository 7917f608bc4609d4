import json
from pathlib import Path

import pytest

from agents import make_scheduler
from sched_sim import Scenario
from workloads import InputError, load
from workloads.edit.threads import for_threads, in_dbt_order

# Each node's parents, and its seconds if it ran.
PROJECT = {
    "model.p.a": (["source.p.raw"], 5),
    "model.p.b": ([], 1),
    "model.p.inlined": (["model.p.a"], None),
    "model.p.c": (["model.p.inlined"], 1),
    "model.p.d": (["model.p.c", "model.p.b"], 1),
    "test.p.of_a": (["model.p.a"], 2),
    "test.p.of_both": (["model.p.a", "model.p.b"], 3),
}


@pytest.fixture
def target(tmp_path):
    def write(project=PROJECT, statuses=None, **args):
        nodes = {
            node: {"depends_on": {"nodes": parents}, "tags": [node.rpartition(".")[2]]}
            | {"config": {"materialized": "ephemeral" if "inlined" in node else "table"}}
            for node, (parents, _) in project.items()
        }
        results = [
            {
                "unique_id": node,
                "status": (statuses or {}).get(node, "success"),
                "execution_time": seconds,
                "thread_id": "main" if "operation" in node else f"Thread-{number % 2} (worker)",
            }
            for number, (node, (_, seconds)) in enumerate(project.items())
            if seconds is not None
        ]
        metadata = {"dbt_schema_version": "https://schemas.getdbt.com/dbt/", "project_name": "p"}
        folder = tmp_path / "target"
        folder.mkdir(exist_ok=True)
        (folder / "manifest.json").write_text(json.dumps({"metadata": metadata, "nodes": nodes}))
        run = {"metadata": metadata, "results": results, "args": {"which": "build"} | args}
        (folder / "run_results.json").write_text(json.dumps(run))
        return folder

    return write


def names(job):
    return [stage.name.rpartition(".")[2] for stage in job.stages]


def edges(workload):
    (job,) = workload.jobs
    own = names(job)
    return {f"{own[p]}>{own[at]}" for at, stage in enumerate(job.stages) for p in stage.parents}


PLAIN = {"a>c", "c>d", "b>d", "a>of_a", "a>of_both", "b>of_both"}


def test_only_under_build_do_models_wait_for_the_tests_of_their_ancestors(target):
    assert edges(load(target(which="run"))) == PLAIN
    assert edges(load(target())) == PLAIN | {"of_a>c", "of_both>d"}


def test_the_folder_its_project_and_its_files_are_one_source(target):
    folder = target()
    workload = load(folder)
    assert (workload.format, workload.executors, workload.warnings) == ("dbt", 2, ())
    assert (workload.jobs[0].name, workload.jobs[0].work_s) == ("p build", 13)
    assert load(folder.parent) == load(folder / "run_results.json") == workload
    assert load(target(threads=8)).executors == 8


def test_a_unit_test_starts_in_the_place_of_its_model(target):
    project = {"model.p.b": ([], 1), "model.p.a": ([], 1), "unit_test.p.a.u": (["model.p.a"], 1)}
    assert names(load(target(project, threads=1)).jobs[0]) == ["u", "a", "b"]


def test_unit_tests_come_before_their_model_and_hooks_around_all(target):
    project = {
        "operation.p.on-run-start": ([], 1),
        "model.p.a": ([], 1),
        "model.p.z": ([], 1),
        "unit_test.p.u": (["model.p.a"], 1),
        "unit_test.p.v": (["model.p.a"], 1),
        "operation.p.on-run-end": ([], 1),
    }
    assert edges(load(target(project))) == {
        *("on-run-start>u", "u>v", "v>a", "a>on-run-end"),
        *("on-run-start>z", "z>on-run-end"),
    }


def test_nodes_start_as_they_became_ready_and_ties_go_by_depth_and_id(target):
    project = {
        "model.p.b": ([], 1),
        "model.p.a": ([], 9),
        "model.p.c": (["model.p.b"], 1),
        "model.p.z": (["model.p.a"], 1),
        "model.p.deep": (["model.p.c"], 1),
    }
    (job,) = load(target(project, threads=1)).jobs
    assert names(job) == ["a", "b", "z", "c", "deep"]
    assert names(in_dbt_order(job, 2)) == ["a", "b", "c", "deep", "z"]


def test_failed_and_skipped_nodes_are_reported(target):
    workload = load(target(statuses={"model.p.c": "error", "model.p.d": "skipped"}))
    assert "d" not in names(workload.jobs[0])
    assert [text[:15] for text in workload.warnings] == ["1 node failed, ", "this is no whol"]


@pytest.mark.parametrize(("which", "named"), [("generate", "docs generate"), ("compile",) * 2])
def test_results_of_commands_that_build_nothing_are_refused(target, which, named):
    with pytest.raises(InputError, match=f"from `dbt {named}`, which builds no models"):
        load(target(which=which))


def test_files_that_are_missing_or_do_not_match_are_named(target):
    folder = target()
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"model.p.d"', '"model.p.e"'))
    with pytest.raises(InputError, match=r"lacks 'model\.p\.d' of run_results"):
        load(folder)
    (folder / "run_results.json").unlink()
    with pytest.raises(InputError, match=r"has no run_results\.json"):
        load(folder)


def edited(source, folder, old="", new=""):
    for file in source.iterdir():
        Path(folder, file.name).write_text(file.read_text().replace(old, new))
    return folder


@pytest.mark.parametrize(("threads", "wall_s"), [(1, 500), (2, 500), (3, 290), (8, 140), (15, 110)])
def test_batches_share_the_threads_that_their_model_leaves(samples, threads, wall_s):
    workload = for_threads(load(samples / "dbt-batches"), threads)
    assert Scenario(workload).run(make_scheduler("fifo")).jct_s.tolist() == [wall_s]
    assert workload.jobs[0].work_s == 500


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"concurrent_batches": true', '"concurrent_batches": false'),
        ('"project_name"', '"adapter_type": "redshift", "project_name"'),
    ],
)
def test_batches_that_must_run_in_turn_are_one_stage(samples, tmp_path, old, new):
    (job,) = load(edited(samples / "dbt-batches", tmp_path, old, new)).jobs
    assert (len(job.stages), job.work_s) == (3, 140)


def test_times_of_dbt_2_count_only_if_no_node_waited_for_a_connection(samples, tmp_path):
    with pytest.raises(InputError, match=r"wait for a connection.*--threads 8"):
        load(samples / "dbt-2")
    assert load(edited(samples / "dbt-2", tmp_path, '"which"', '"threads": 8, "which"')).jobs


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"statuses": {"model.p.d": "skipped"}}, "skipped 1 of its 6"),
        ({"invocation_command": "dbt retry"}, "is a retry"),
        ({"project": PROJECT | {"model.p.e": ([], None)}}, "lacks 1 of 5 models"),
        ({"project": PROJECT | {"model.p.e": ([], None)}, "select": ["+d"]}, None),
        ({"empty": True}, "--empty"),
    ],
)
def test_a_partial_run_is_marked(target, changes, cause):
    found = load(target(**changes)).jobs[0].attributes.get("dbt_partial")
    assert cause in found if cause else found is None
