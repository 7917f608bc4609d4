"""Filters, pool assignments and overlays, and the chains of jobs that they must keep."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents import make_scheduler
from experiments import load_scenario
from experiments._config.settings import WorkloadSettings
from experiments._config.shaping import shaped
from sched_sim import Cluster, Scenario
from workloads import Constant, InputError, InputWarning, Job, Stage, Workload

NOON = 1_740_830_400  # 2025-03-01T12:00Z


def job(name, arrival_s, seconds, after=(), gap_s=0, **attributes):
    attributes |= {"recorded_at_s": NOON + arrival_s}
    return Job(name, [Stage(1, Constant(seconds))], arrival_s, attributes, after, gap_s)


ETL = {"application": "app-1", "application_name": "nightly", "user": "etl"}
ANA = {"application": "app-2", "application_name": "notebook", "user": "Ana"}
LOGS = Workload(
    [
        job("load", 0, 10, **ETL),
        job("show tables", 12, 0.5, ["load"], 2, recorded_jct_s=3, **ETL),
        job("merge", 20, 10, ["show tables"], 5, **ETL),
        job("top [10]", 7200, 4, **ANA),
        job("trend", 7210, 4, ["top [10]"], 6, pool="adhoc", **ANA),
    ],
    skipped={"failed": 1},
)


def shape(**given):
    return shaped(LOGS, WorkloadSettings(**given))


def arrivals(workload):
    result = Scenario(workload, cluster=Cluster(executors=9)).run(make_scheduler("fifo"))
    return dict(zip((job.name for job in result.jobs), result.arrival_s.tolist(), strict=True))


@pytest.mark.parametrize(
    ("given", "kept", "left_out"),
    [
        ({"only": "user=ana"}, ["top [10]", "trend"], {"not selected": 3}),
        ({"only": "[10]"}, ["top [10]"], {"not selected": 4}),
        ({"only": ["load", "trend"]}, ["load", "trend"], {"not selected": 3}),
        ({"only": ["name=t*", "pool=default"]}, ["top [10]"], {"not selected": 4}),
        ({"exclude": "application=night*"}, ["top [10]", "trend"], {"excluded": 3}),
        ({"until": 20}, ["load", "show tables"], {"after the window": 3}),
        ({"since": "2h"}, ["top [10]", "trend"], {"before the window": 3}),
        ({"since": "2025-03-01T14:00:05"}, ["trend"], {"before the window": 4}),
        ({"since": "2025-03-01 15:00:05+01:00"}, ["trend"], {"before the window": 4}),
        (
            {"min_work_s": 5, "exclude": "trend"},
            ["load", "merge"],
            {"excluded": 1, "with under 5 s of work": 2},
        ),
    ],
)
def test_filters_count_what_they_leave_out(given, kept, left_out):
    workload = shape(**given)
    assert [job.name for job in workload.jobs] == kept
    assert workload.skipped == {"failed": 1, **left_out}


def test_a_dropped_jobs_recorded_time_becomes_part_of_the_gap():
    merge = shape(min_work_s=1).jobs[1]
    assert (merge.after, merge.gap_s) == (("load",), 2 + 3 + 5)
    slower = replace(LOGS, jobs=[job("load", 0, 100), merge])
    assert arrivals(slower)["merge"] == 110


@settings(max_examples=40)
@given(st.data())
def test_the_jobs_that_are_kept_arrive_as_before(data):
    jobs = []
    for number in range(8):
        names = [earlier.name for earlier in jobs]
        after = data.draw(st.lists(st.sampled_from(names), max_size=3)) if names else []
        arrival_s, seconds, gap_s = (data.draw(st.integers(1, 9)) for _ in range(3))
        jobs.append(job(f"j{number}", arrival_s * bool(number), seconds, after, gap_s))
    dropped = data.draw(st.sets(st.sampled_from([job.name for job in jobs[1:]])))
    whole = Workload(jobs)
    expected = {name: at_s for name, at_s in arrivals(whole).items() if name not in dropped}
    assert arrivals(shaped(whole, WorkloadSettings(exclude=sorted(dropped)))) == expected


def test_applications_move_as_a_whole():
    assert arrivals(shape(overlay=True)).items() >= {"top [10]": 0, "trend": 10}.items()
    later = arrivals(shape(start="1min:trend"))
    assert (later["load"], later["top [10]"], later["trend"]) == (0, 60, 70)
    swapped = arrivals(shape(overlay=True, start="30:user=etl"))
    assert (swapped["top [10]"], swapped["load"]) == (0, 30)


def test_the_first_rule_that_matches_gives_the_pool():
    def pools(**given):
        return [job.attributes.get("pool") for job in shape(**given).jobs]

    rules = ["small:show", "night:user=etl"]
    assert pools(assign=rules) == ["night", "small", "night", None, "adhoc"]
    assert pools(assign=rules[:1], pool_by="user") == ["etl", "small", "etl", "Ana", "Ana"]


@pytest.mark.parametrize("seed", range(4))
def test_both_halves_of_a_split_keep_their_times(seed):
    for half in LOGS.split(0.4, seed):
        names = {job.name for job in half.jobs}
        assert all(names.issuperset(job.after) for job in half.jobs)
        assert arrivals(half) == arrivals(shape(only=[f"name={name}" for name in names]))


def test_a_training_source_gets_the_general_rules(cli):
    settings = {"source": "jobs.csv", "training_source": "jobs.csv", "min_work_s": 3}
    scenario = load_scenario(settings={f"workload.{key}": v for key, v in settings.items()})
    assert [job.name for job in scenario.training_workload.jobs] == ["long"]


def test_schedulers_that_ignore_pools_are_named(cli):
    line = "compare --workload jobs.csv --assign etl:long --figures none"
    assert "have no effect" not in cli(line).err
    assert "have no effect on fifo, tuned:" in cli(f"{line} --schedulers fair,fifo,tuned").err


def test_a_selector_that_matches_nothing_says_what_there_is():
    with pytest.warns(InputWarning, match="no job has 'user=elt'.*did you mean 'etl'"):
        assert len(shape(exclude="user=elt").jobs) == 5
    with pytest.raises(InputError, match=r"no job that can be simulated.*5 with under 99 s"):
        shape(min_work_s=99)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--only usr=ana", "--only: workload: only: unknown field 'usr'; did you mean 'user'"),
        ("--exclude user=", "has no pattern"),
        ("--assign user=etl", "POOL:FIELD=PATTERN"),
        ("--start soon:user=etl", "'soon' is no duration"),
        ("--start 5:user=etl", "no job has 'user=etl'"),
        ("--since 01/02/2024", "neither a duration"),
        ("--until 2024-02-01", "jobs.csv records no dates"),
        ("--pool-by user", "no job of jobs.csv names its user"),
        ("--pool etl:wieght=2", "did you mean 'weight'"),
        ("--pool weight=2", "NAME:KEY=VALUE"),
        ("--pools nowhere.xml", "nowhere.xml: No such file"),
        ("--autoscale many", "MIN:MAX"),
        ("--start-up 30", "add --autoscale"),
        ("--by team", "unknown field 'team'"),
    ],
)
def test_bad_flags_are_explained(cli, flags, message):
    status, _, err = cli(f"compare --workload jobs.csv {flags}")
    assert status == 2
    assert message in err
