import json

import pytest

from tests.workloads.airflow_answers import Answers, nightly
from workloads import InputError, RecordedLimit, load, save

both_versions = pytest.mark.parametrize("version", [2, 3])


def stages_of(job):
    return {stage.name: stage for stage in job.stages}


def parents_of(job):
    return {s.name: {job.stages[parent].name for parent in s.parents} for s in job.stages}


def with_steady_runs(answers):
    """Most tasks are queued a second after they could be."""
    answers.dag("steady", {"a": "b", "b": ""})
    for at in range(10_000, 11_000, 100):
        answers.run("steady", str(at), at)
        answers.task("a", at + 1, at + 10)
        answers.task("b", at + 11, at + 20)
    return answers


@both_versions
def test_a_run_is_a_job_under_its_pool_and_its_dags_limits(tmp_path, version):
    workload = load(nightly(2, version=version).save(tmp_path))
    assert [(job.name, job.arrival_s) for job in workload.jobs] == [
        ("etl/night-0", 0),
        ("etl/night-1", 1000),
    ]
    job = workload.jobs[1]
    assert (job.work_s, job.attributes["recorded_jct_s"]) == (190, 140)
    assert parents_of(job)["end"] == {"a", "b"}
    long = stages_of(job)["long"]
    assert (long.delay_s, long.priority, long.earlier_runs_s) == (0, 1, (100,))
    assert long.holds == {"pool:db": 1, "max_active_tasks:etl": 1}
    assert workload.limits == (
        RecordedLimit(job.limit, 16),
        RecordedLimit("max_active_tasks:etl", 16, per_job=version == 3),
        RecordedLimit("pool:db", 2),
    )
    assert (workload.executors, workload.warnings) == (32, ())


@both_versions
def test_time_without_a_slot_is_a_delay_and_not_work(tmp_path, version):
    answers = with_steady_runs(Answers(version))
    answers.dag("d", {"flaky": "", "deferred": "", "late": ""})
    answers.run("d", "r", 0)
    answers.task("flaky", 1, 11, state="failed")
    answers.task("flaky", 311, 331, try_number=2)
    answers.task("deferred", 600, 602, start=2)
    answers.task("late", 51, 56, start=54)
    workload = load(answers.save(tmp_path))
    found = {s.name: (s.delay_s, s.work_s) for s in workload.jobs[0].stages}
    assert found == {"flaky": (299, 30), "deferred": (599, 2), "late": (50, 5)}
    assert workload.reaction_s == 1


def test_edges_pass_through_a_skipped_branch_and_an_empty_task_holds_nothing(tmp_path):
    answers = Answers()
    answers.dag("d", {"branch": "no", "no": "join", "join": "last", "last": ""})
    answers.run("d", "r", 0)
    answers.task("branch", 0, 5)
    answers.task("no", None, 5, start=5, state="skipped")
    answers.task("join", None, 5, start=5)
    answers.task("last", 5, 8)
    (job,) = load(answers.save(tmp_path)).jobs
    assert parents_of(job) == {"branch": set(), "join": {"branch"}, "last": {"join"}}
    assert (stages_of(job)["join"].holds, job.work_s) == ({}, 8)


def test_a_mapped_task_is_a_stage_whose_instances_go_by_index(tmp_path):
    answers = Answers(db=2)
    answers.dag("d", {"each": ""})
    answers.run("d", "r", 0)
    for index, queued, end in ((2, 7, 8), (0, 0, 4), (1, 4, 7)):
        answers.task("each", queued, end, 0, map_index=index, pool="db", pool_slots=2)
    ((stage,),) = (job.stages for job in load(answers.save(tmp_path)).jobs)
    assert (stage.duration.seconds, stage.holds["pool:db"], stage.delay_s) == ((4, 3, 1), 2, 0)


@pytest.mark.parametrize(("rule", "warnings"), [("one_success", 0), ("all_success", 1)])
def test_an_edge_that_was_not_waited_for_is_dropped(tmp_path, rule, warnings):
    answers = Answers()
    answers.dag("d", {"quick": "next", "slow": "next", "next": ""}, rules={"next": rule})
    answers.run("d", "r", 0)
    for name, queued, end in (("quick", 0, 5), ("slow", 0, 50), ("next", 5, 9)):
        answers.task(name, queued, end)
    workload = load(answers.save(tmp_path))
    assert (parents_of(workload.jobs[0])["next"], len(workload.warnings)) == ({"quick"}, warnings)


@both_versions
@pytest.mark.parametrize(("most", "arrival_s"), [(1, 10), (2, 500)])
def test_only_a_wait_for_max_active_runs_is_part_of_a_run(tmp_path, version, most, arrival_s):
    answers = Answers(version)
    answers.dag("d", {"a": ""}, max_active_runs=most)
    for name, created, start in (("first", 0, 0), ("second", 10, 500)):
        answers.run("d", name, created, start)
        answers.task("a", start, start + 500)
    assert load(answers.save(tmp_path)).jobs[1].arrival_s == arrival_s


@both_versions
def test_the_parallelism_is_the_peak_if_tasks_waited_at_it(tmp_path, version):
    answers = Answers(version)
    answers.dag("d", {f"t{n}": "" for n in range(9)})
    answers.run("d", "r", 0)
    for n in range(9):
        answers.task(f"t{n}", n // 3 * 20, n // 3 * 20 + 20, scheduled=0)
    workload = load(answers.save(tmp_path))
    assert (workload.executors, {s.delay_s for s in workload.jobs[0].stages}) == (3, {0})


def test_runs_that_cannot_be_replayed_are_counted_by_reason(tmp_path):
    answers = nightly(2)
    answers.run("etl", "running", 5000, state="running")
    answers.task("a", 5000, None, state="running")
    answers.run("etl", "cleared", 9000)
    answers.task("a", 6000, 6040)
    answers.run("etl", "old", 7000)
    answers.task("gone", 7000, 7040)
    workload = load(answers.save(tmp_path))
    assert workload.skipped == {
        "that have not ended": 1,
        "that were cleared and run again": 1,
        "from before their DAG changed shape": 1,
    }
    assert "DAG 'etl' has changed shape: it no longer has the task 'gone'" in workload.warnings[0]


@pytest.mark.parametrize(
    ("slots", "capacity", "warning"),
    [(1, 1, "is 1 today, but the runs held up to 2"), (0, 2, "is 0 today"), (None, 2, "is not")],
)
def test_a_pool_that_has_changed_is_named(tmp_path, slots, capacity, warning):
    answers = nightly(1)
    answers.pools = {"other": 1} if slots is None else {"db": slots}
    workload = load(answers.save(tmp_path))
    assert workload.limits[-1] == RecordedLimit("pool:db", capacity)
    assert f"pool:db {warning}" in workload.warnings[0]


def test_pages_in_any_files_give_the_same_workload(tmp_path):
    whole = load(nightly().save(tmp_path / "whole"))
    for number, file in enumerate(sorted(nightly().save(tmp_path / "paged", page=3).iterdir())):
        file.with_name(f"{-number}.txt").write_text(file.read_text(), "utf-16")
        if number % 2:
            file.unlink()
    assert load(tmp_path / "paged").jobs == whole.jobs


def test_runs_and_dags_are_optional(tmp_path):
    whole = load(nightly().save(tmp_path))
    for file in tmp_path.glob("dag*"):
        file.unlink()
    assert (load(tmp_path).jobs, load(tmp_path).limits) == (whole.jobs, whole.limits)


@pytest.mark.parametrize(
    ("lost", "message"),
    [
        ("task_instances-5-3.json", "a page is missing: the answer has 4 task instances in all"),
        ("tasks-*", "DAG 'etl' has no edges: the answer to dags/etl/tasks is missing"),
    ],
)
def test_a_missing_answer_is_named(tmp_path, lost, message):
    next(nightly().save(tmp_path, page=3).glob(lost)).unlink()
    with pytest.raises(InputError, match=message):
        load(tmp_path)


def test_dags_with_the_same_task_ids_are_told_apart_by_their_times_or_files(tmp_path):
    answers = Answers()
    for dag, children in (("up", {"a": "b", "b": ""}), ("down", {"a": "", "b": "a"})):
        answers.dag(dag, children)
        answers.run(dag, "r", 0)
        for task, queued in zip(sorted(children, key=children.get), (5, 0), strict=True):
            answers.task(task, queued, queued + 5)
    down, up = load(answers.save(tmp_path)).jobs
    assert (parents_of(up)["b"], parents_of(down)["a"]) == ({"a"}, {"b"})
    flat = {"tasks": [{"task_id": "a"}, {"task_id": "b"}]}
    (tmp_path / "flat.json").write_text(json.dumps(flat))
    with pytest.raises(InputError, match="both fit the DAG 'up', and differ"):
        load(tmp_path)
    (tmp_path / "flat.json").rename(tmp_path / "up_tasks.json")
    (tmp_path / "tasks-4-0.json").rename(tmp_path / "down_tasks.json")
    assert load(tmp_path).jobs[1].edges == 0


def test_a_damaged_answer_is_located(tmp_path):
    answers = nightly(1)
    answers.instances[2]["end_date"] = "yesterday"
    with pytest.raises(InputError, match=r"json: task_instances\[2\].end_date: invalid"):
        load(answers.save(tmp_path))


def test_no_rendered_field_or_note_is_stored(tmp_path):
    save(workload := load(nightly().save(tmp_path / "answers")), tmp_path / "history.json")
    assert "hunter2" not in (tmp_path / "history.json").read_text()
    assert load(tmp_path / "history.json") == workload
