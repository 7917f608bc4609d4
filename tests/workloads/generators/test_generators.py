from statistics import fmean

import pytest

from workloads import GENERATED, InputError, generate, load


@pytest.mark.parametrize(
    ("name", "totals", "work_s"),
    [
        ("synthetic", (150, 1584, 103471, 1488), 96122.0163),
        ("workflows", (120, 8217, 8217, 13875), 129752.716),
        ("batch-trace", (200, 1002, 27906, 861), 309767.36),
    ],
)
def test_built_in_workloads_stay_those_that_the_policies_were_trained_on(name, totals, work_s):
    summary = load(name).summary()
    assert tuple(summary[key] for key in ("jobs", "stages", "tasks", "edges")) == totals
    assert summary["work_s"] == pytest.approx(work_s)


@pytest.mark.parametrize("name", GENERATED)
def test_a_seed_repeats_and_another_differs(name):
    assert generate(name, 5, seed=1) == generate(name, 5, seed=1) != generate(name, 5, seed=2)


@pytest.mark.parametrize(
    ("name", "fewest", "most"),
    [
        ("synthetic", 2, 20),
        ("workflows", 20, 150),
        ("batch-trace", 1, 60),
        ("task-graphs", 30, 60),
        ("small-graphs", 10, 30),
    ],
)
def test_job_sizes_are_as_documented(name, fewest, most):
    assert all(fewest <= len(job.stages) <= most for job in generate(name, 100, seed=3).jobs)


def test_queries_warm_up_and_slow_down_with_parallelism():
    for job in generate("synthetic", 10).jobs:
        for profile in (stage.duration for stage in job.stages):
            assert fmean(profile.fresh[0]) > fmean(profile.first[0]) > profile.nominal_s
            assert fmean(profile.rest[-1]) > profile.nominal_s


@pytest.mark.parametrize("seed", range(3))
def test_task_graphs_have_their_machines_and_their_transfer_ratios(seed):
    workload = generate("task-graphs", 21, seed)
    speeds, bandwidths = workload.network.speeds.values(), workload.network.bandwidths.values()
    assert 3 <= len(speeds) == workload.executors <= 6
    assert all(0.5 <= rate <= 2 for rate in (*speeds, *bandwidths))
    for job in workload.jobs:
        task_s = fmean(stage.work_s / speed for stage in job.stages for speed in speeds)
        sizes = [size for stage in job.stages for size in stage.input_bytes]
        transfer_s = fmean(size / bandwidth for size in sizes for bandwidth in bandwidths)
        assert len(sizes) == job.edges >= len(job.stages) // 2
        assert 0.3 <= job.attributes["transfer_ratio"] <= 3
        assert transfer_s / task_s == pytest.approx(job.attributes["transfer_ratio"], rel=1e-3)


def test_a_misspelt_name_gets_a_suggestion():
    for make in (load, generate):
        with pytest.raises(InputError, match="did you mean 'synthetic'"):
            make("sinthetic")


def test_a_small_graph_may_have_no_edges():
    jobs = (job for seed in range(400) for job in generate("small-graphs", 2, seed).jobs)
    assert any(not any(stage.parents for stage in job.stages) for job in jobs)
