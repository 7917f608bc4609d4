"""Files of every format, our own and public ones, from reading to a checked schedule."""

import json
from pathlib import Path

import pytest

from agents import make_scheduler
from sched_sim import Cluster, Scenario, validate
from tests.workloads.spark_logs import Log, stage
from workloads import InputError, load, save

SCHEDULERS = ["fair", "learned"]
WORKFLOW_FORMATS = ["wfformat", "dax", "dot"]
FORMATS = ["spark", "alibaba", *WORKFLOW_FORMATS]
REFUSED = {"spark/empty_eventlog": "no jobs", "alibaba/not_v2018_batch_task_2017.csv": "2017"}
OWN = {
    "alibaba": "batch_task.csv",
    "wfformat": "diamond.json",
    "dax": "diamond.xml",
    "dot": "diamond.dot",
}


def own_samples(folder):
    log, first, second = Log(), stage(0, 2), stage(1, 1, parents=[0])
    log.start_job(0, first, second)
    for info in (first, second):
        log.submit(info)
        for index in range(info["Number of Tasks"]):
            log.task(info, index, 2)
        log.complete(info)
    paths = {key: Path(__file__).parents[2] / "workloads/samples" / OWN[key] for key in OWN}
    log.end_job(0).save(paths.setdefault("spark", folder / "log"))
    return {format: [load(path)] for format, path in paths.items()}


@pytest.fixture(scope="module", params=["own", "public"])
def samples(request, tmp_path_factory):
    if request.param == "own":
        return own_samples(tmp_path_factory.mktemp("samples"))
    traces = request.getfixturevalue("shared") / "data/traces"
    names = json.loads((traces / "facts.json").read_text())["files"].keys() - REFUSED.keys()
    by_format = {}
    for name in sorted(names):
        by_format.setdefault(name.partition("/")[0], []).append(load(traces / name))
    assert sorted(by_format) == sorted(FORMATS)
    return by_format


@pytest.mark.parametrize(("name", "cause"), REFUSED.items())
def test_files_without_dags_are_refused_with_the_cause(shared, name, cause):
    path = shared / "data/traces" / name
    with pytest.raises(InputError) as error:
        load(path)
    assert cause in str(error.value).removeprefix(str(path))


@pytest.mark.parametrize("scheduler", SCHEDULERS)
@pytest.mark.parametrize("format", FORMATS)
def test_every_sample_runs_with_a_valid_schedule(samples, format, scheduler):
    for workload in samples[format]:
        result = Scenario(workload).run(make_scheduler(scheduler), task_log=True)
        validate(result)
        assert result.tasks == workload.summary()["tasks"], workload.name


@pytest.mark.parametrize("format", WORKFLOW_FORMATS)
def test_with_unlimited_executors_a_workflow_takes_its_critical_path(samples, format):
    for workload in samples[format]:
        (job,) = workload.jobs
        cluster = Cluster(executors=job.tasks, move_delay_s=0)
        result = Scenario(workload, cluster=cluster).run(make_scheduler("fair"))
        # The clock rounds each duration to the microsecond.
        assert result.makespan_s == pytest.approx(job.critical_path_s, abs=1e-5), workload.name


@pytest.mark.parametrize("format", FORMATS)
def test_a_converted_sample_gives_the_same_results(samples, tmp_path, format):
    for workload in samples[format]:
        save(workload, tmp_path / "converted.json")
        converted = load(tmp_path / "converted.json")
        assert converted == workload
        before, after = (Scenario(w).run(make_scheduler("fair")) for w in (workload, converted))
        assert before.end_s.tolist() == after.end_s.tolist(), workload.name
