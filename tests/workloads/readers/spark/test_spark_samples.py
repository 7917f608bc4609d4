"""Real logs, against counts that were taken independently of the reader."""

import json
import re
from pathlib import Path

import pytest

from workloads import InputError
from workloads._readers.spark import looks_like_spark, read_spark

# The counts include stages that succeeded within jobs that then failed: stages, tasks, seconds.
IN_FAILED_JOBS = {
    "local-1422981780767": (1, 8, 3.624),
    "tasks_executors_fail_compressed_eventlog.zstd": (1, 12, 0.155),
}
# Four executors of another resource profile run one task on their two cores.
CORES_BEYOND_SLOTS = {"malformed_json_eventlog.zstd": 4}
TASK_CPUS = {"tasks_executors_fail_compressed_eventlog.zstd": 4}
NOT_MODELLED = {
    "app-20161116163331-0000": "excluded",
    "application_1538416563558_0014": "cached data",
    "application_1628109047826_1317105": "speculative",
    "databricks-rollover.zip": "preemption",
    "databricks.json.gz": "preemption",
    "malformed_json_eventlog.zstd": "slots of several sizes",
    "nds_q88_photon_db_13_3.zstd": "preemption",
}
WARNINGS = {
    "databricks-rollover.zip": "databricks_pricing.json: not a Spark event log",
    "malformed_json_eventlog.zstd": "bad lines ignored: 1 (line 4",
    "tasks_executors_fail_compressed_eventlog.zstd": "their start is not in the log: 5",
}


@pytest.fixture(scope="module")
def samples(shared):
    """(name, facts, workload) for each log that ran a job."""
    folder = shared / "data" / "traces"
    files = json.loads((folder / "facts.json").read_text())["files"]
    found = [
        (key.removeprefix("spark/"), facts, read_spark(folder / key))
        for key, facts in files.items()
        if key.startswith("spark/") and facts["jobs_started"]
    ]
    assert found
    return found


def test_every_sample_is_recognised_and_no_other_format_is(shared):
    for folder in filter(Path.is_dir, (shared / "data" / "traces").iterdir()):
        for path in [folder, *folder.iterdir()]:
            assert looks_like_spark(path) == (folder.name == "spark"), path


def test_the_empty_log_is_refused(shared):
    with pytest.raises(InputError, match=r"empty_eventlog: .*ran no jobs"):
        read_spark(shared / "data" / "traces" / "spark" / "empty_eventlog")


def test_every_job_is_kept_or_counted(samples):
    for name, facts, workload in samples:
        left_out = {"failed": facts["jobs_failed"], "unfinished": facts["jobs_unfinished"]}
        assert workload.skipped == {reason: n for reason, n in left_out.items() if n}, name
        queries = facts["sql_executions_with_jobs"] + facts["jobs_without_sql_execution"]
        assert len(workload.jobs) == queries - sum(left_out.values()), name


def test_stages_tasks_and_work(samples):
    for name, facts, workload in samples:
        stages, tasks, seconds = IN_FAILED_JOBS.get(name, (0, 0, 0))
        stages += sum(len(job.stages) for job in workload.jobs)
        tasks += sum(job.tasks for job in workload.jobs)
        seconds += sum(job.work_s for job in workload.jobs)
        assert stages == facts["stages_succeeded"], name
        assert tasks == facts["tasks_in_succeeded_stages"], name
        assert seconds == pytest.approx(facts["task_seconds_in_succeeded_stages"], abs=1e-3), name


def test_every_edge_is_accounted_for(samples):
    for name, facts, workload in samples:
        recorded, recovered, inferred, *_ = map(int, re.findall(r"\d+", workload.notes[0]))
        outside = sum(int(note.split()[-1]) for note in workload.notes if "other jobs" in note)
        assert sum(job.edges for job in workload.jobs) == recorded + recovered + inferred, name
        assert recorded == facts["parent_edges_between_succeeded_stages"], name
        assert recovered + outside == facts["parent_edges_from_skipped_stages"], name


def test_a_query_ends_in_one_stage_and_no_path_outlasts_the_recording(samples):
    for name, _, workload in samples:
        for job in workload.jobs:
            read = {parent for stage in job.stages for parent in stage.parents}
            assert len(read) == len(job.stages) - 1, (name, job.name)
            assert job.critical_path_s <= job.attributes["recorded_jct_s"] + 1e-6, (name, job.name)


def test_the_recorded_cluster(samples):
    for name, facts, workload in samples:
        if (cores := facts["max_concurrent_cores"]) is None:
            assert workload.recorded_cluster is None, name
            assert workload.executors == facts["max_concurrent_tasks"], name
        else:
            slots = cores // TASK_CPUS.get(name, 1) - CORES_BEYOND_SLOTS.get(name, 0)
            assert workload.executors == workload.recorded_cluster.slots == slots, name


def test_only_flawed_samples_warn(samples):
    for name, _, workload in samples:
        expected = [texts[name] for texts in (WARNINGS, NOT_MODELLED) if name in texts]
        for text, warning in zip(expected, workload.warnings, strict=True):
            assert text in warning, name
