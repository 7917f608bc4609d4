from statistics import fmean

import numpy as np
import pytest

from workloads import Job, Recorded, Stage
from workloads.profiles import MOST_SAMPLES, profiled_job


def stage(*seconds, parents=(), delay_s=0.0):
    return Stage(len(seconds), Recorded(seconds), parents, "at /home/ada/etl.py", delay_s=delay_s)


def run(*stages):
    return Job("sql-7", stages, 12.0, {"user": "ada"})


def test_the_first_task_of_each_slot_makes_the_first_wave():
    job, partial = profiled_job("q", {2: [run(stage(9, 8, 2, 3))], 1: [run(stage(7, 1, 1, 4))]})
    profile = job.stages[0].duration
    assert (profile.levels, partial) == ((1, 2), 0)
    assert profile.fresh == profile.first == ((7,), (8, 9))
    assert profile.rest == ((1, 1, 4), (2, 3))


def test_a_stage_of_one_wave_uses_it_for_the_rest_too():
    job, _ = profiled_job("q", {2: [run(stage(5, 6))]})
    assert job.stages[0].duration.rest == ((5, 6),)


def test_stages_are_matched_although_spark_numbered_them_differently():
    first = run(stage(10, 10), stage(1, 1), stage(3, parents=(0, 1)))
    second = run(stage(2, 2), stage(12, 12), stage(4, parents=(0, 1)))
    job, partial = profiled_job("q", {2: [first], 1: [second]})
    assert [s.duration.rest for s in job.stages] == [
        ((12,), (10, 10)),
        ((2,), (1, 1)),
        ((4,), (3,)),
    ]
    assert (job.stages[2].parents, partial) == ((0, 1), 0)


def test_the_usual_plan_wins_and_stages_without_a_level_are_counted():
    usual, odd = run(stage(1, 1), stage(2, 2, 2, parents=(0,))), run(stage(1, 1), stage(9))
    job, partial = profiled_job("q", {2: [odd, usual, usual], 1: [odd]})
    assert [(s.tasks, s.duration.levels) for s in job.stages] == [(2, (1, 2)), (3, (2,))]
    assert partial == 1


def test_driver_time_is_the_median_at_the_highest_level():
    runs = [run(stage(1, delay_s=delay_s)) for delay_s in (0.1, 5, 0.2)]
    job, _ = profiled_job("q", {4: runs, 1: [run(stage(1, delay_s=9))]})
    assert job.stages[0].delay_s == 0.2


def test_the_fastest_and_slowest_of_three_or_more_runs_are_dropped():
    runs = [run(stage(seconds)) for seconds in (50, 3, 1, 2)]
    job, _ = profiled_job("q", {2: runs, 1: runs[:2]})
    assert job.stages[0].duration.rest == ((3, 50), (2, 3))


def test_long_lists_are_thinned_and_keep_their_mean():
    seconds = np.random.default_rng(0).lognormal(0, 1.5, 1001).tolist()
    job, _ = profiled_job("q", {1: [run(stage(*seconds))]})
    (rest,) = job.stages[0].duration.rest
    assert len(rest) == MOST_SAMPLES
    assert fmean(rest) == pytest.approx(fmean(seconds[1:]), abs=1e-4)


def test_no_text_of_the_runs_is_kept():
    job, _ = profiled_job("q", {1: [run(stage(1))]})
    assert (job.name, job.attributes, job.arrival_s, job.stages[0].name) == ("q", {}, None, "")
