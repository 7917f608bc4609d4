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
    [("synthetic", 2, 20), ("workflows", 20, 150), ("batch-trace", 1, 60)],
)
def test_job_sizes_are_as_documented(name, fewest, most):
    assert all(fewest <= len(job.stages) <= most for job in generate(name, 100, seed=3).jobs)


def test_queries_warm_up_and_slow_down_with_parallelism():
    for job in generate("synthetic", 10).jobs:
        for profile in (stage.duration for stage in job.stages):
            assert fmean(profile.fresh[0]) > fmean(profile.first[0]) > profile.nominal_s
            assert fmean(profile.rest[-1]) > profile.nominal_s


def test_a_misspelt_name_gets_a_suggestion():
    for make in (load, generate):
        with pytest.raises(InputError, match="did you mean 'synthetic'"):
            make("sinthetic")
