"""Real files against counts that were made without these readers."""

import csv
import json
from collections import defaultdict

import pytest

from workloads import InputError, load


@pytest.fixture
def files(shared):
    traces = shared / "data/traces"
    facts = json.loads((traces / "facts.json").read_text())["files"]

    def of(kind):
        found = [(traces / name, fact) for name, fact in facts.items() if name.startswith(kind)]
        assert found
        return found

    return of


def test_alibaba_samples(files):
    for path, facts in files("alibaba"):
        if facts.get("not_v2018"):
            with pytest.raises(InputError, match="2017 trace"):
                load(path)
            continue
        workload = load(path)
        summary = workload.summary()
        assert [summary[key] for key in ("jobs", "stages", "tasks", "edges")] == [
            facts[f"usable_{key}"] for key in ("jobs", "tasks", "instances", "edges")
        ]
        assert workload.skipped == facts["rejected_jobs"]
        rows = defaultdict(list)
        for row in csv.reader(path.read_text().splitlines()):
            rows[row[2]].append(row)
        for job in workload.jobs:
            span_s = max(float(row[6]) for row in rows[job.name]) - job.arrival_s
            ends = [float(row[6]) for row in rows[job.name]]
            if all(
                ends[p] <= end for s, end in zip(job.stages, ends, strict=True) for p in s.parents
            ):
                assert job.critical_path_s <= span_s
        own_s = sum(stage.duration.nominal_s for job in workload.jobs for stage in job.stages)
        assert 0 < own_s <= facts["usable_task_seconds"]  # which counts whole spans


@pytest.mark.parametrize("format", ["wfformat", "dax", "dot"])
def test_workflow_samples(files, format):
    for path, facts in files(format):
        workload = load(path)
        summary = workload.summary()
        assert (summary["format"], summary["jobs"]) == (format, 1)
        assert (summary["tasks"], summary["edges"]) == (facts["tasks"], facts["edges"])
        assert summary["critical_path_s"] == pytest.approx(facts["critical_path_seconds"], abs=1e-6)
        zeros = [
            facts[key]
            for key in ("tasks_without_runtime", "zero_runtime_tasks", "negative_runtime_tasks")
        ]
        assert sum(not stage.work_s for stage in workload.jobs[0].stages) == sum(zeros)
        if negative := facts["negative_runtime_tasks"]:
            assert f"set {negative} negative runtimes to 0" in workload.warnings
            assert summary["work_s"] > facts["total_runtime_seconds"]
        else:
            assert summary["work_s"] == pytest.approx(facts["total_runtime_seconds"], abs=1e-6)
