import gzip
import json
import math
from dataclasses import replace
from pathlib import Path

import pytest

from workloads import (
    Constant,
    Exponential,
    InputError,
    Job,
    LogNormal,
    Profile,
    Recorded,
    RecordedCluster,
    RecordedNetwork,
    Stage,
    Workload,
    generate,
    load,
    save,
)
from workloads.recorded import DynamicAllocation, RecordedApplication

EVERYTHING = Workload(
    [
        Job(
            'résumé "1"',
            [
                Stage(3, Constant(0.1), (), "read", cpu=0.5, memory=0.25),
                Stage(2, Recorded([1 / 3, 0.0]), (0,), delay_s=0.125),
                Stage(
                    1, Profile([5, 10], [[3.0], [4.0]], [[2.0], [2.5]], [[1.0, 2.0], [2.0]]), (1, 0)
                ),
            ],
            arrival_s=0.0,
            attributes={"weight": 2, "deadline_s": 60.5, "user": "7"},
        ),
        Job(
            "random",
            [Stage(4, Exponential(2.0)), Stage(1, LogNormal(3.0, 0.5))],
            after=['résumé "1"'],
            gap_s=2.5,
        ),
    ],
    name="everything",
    format="spark",
    executors=8,
    move_delay_s=1.5,
    recorded_cluster=RecordedCluster(2, 4, 8),
    skipped={"failed": 1},
    notes=("a note",),
    warnings=("a warning",),
    applications=(
        RecordedApplication(
            "app-1",
            RecordedCluster(2, 4, 8),
            [(0, 4), (7.5, 8)],
            2,
            "fair",
            True,
            DynamicAllocation(1, 5, 30, 2, 4.5),
            12.25,
        ),
        RecordedApplication("app-2"),
    ),
)
VERSION_2 = Workload(
    [
        Job(
            "train",
            [
                Stage(2, Constant(3), name="load", earlier_runs_s=()),
                Stage(1, Constant(1), seconds_by_class={"gpu": 0.25}),
                Stage(4, Constant(5), (1, 0), gang=2, runs_on="gpu", input_bytes=(0, 2.5e9)),
                Stage(1, Recorded([2]), (2,), earlier_runs_s=(1.5, 2.5)),
            ],
        )
    ],
    executors=3,
    network=RecordedNetwork(
        {"gpu": 2, "b": 1, "a": 0.5}, {("gpu", "b"): 1e9, ("a", "b"): math.inf, ("gpu", "a"): 1e8}
    ),
)


def test_numbers_may_be_in_quotes_or_have_a_point(samples, written):
    text = (samples / "version-1.json").read_text("utf-8").replace('"tasks":3', '"tasks":"3"')
    assert load(written(text.replace('"version":1', '"version":1.0'))) == EVERYTHING


def test_a_file_of_version_2_still_opens():
    workload = load(Path(__file__).parents[2] / "stored/version-2/workload.json")
    assert workload == VERSION_2
    assert list(workload.network.speeds) == ["gpu", "b", "a"]


def test_a_file_of_version_1_still_opens(samples):
    assert load(samples / "version-1.json") == EVERYTHING


@pytest.mark.parametrize("name", ["saved.json", "saved.json.gz"])
def test_saving_loses_nothing(tmp_path, name):
    for workload in (EVERYTHING, VERSION_2, generate("synthetic", 3)):
        save(workload, tmp_path / name)
        assert load(tmp_path / name) == workload
    content = (tmp_path / name).read_bytes()
    assert json.loads(gzip.decompress(content) if name.endswith("gz") else content)["version"] == 3


@pytest.mark.parametrize(
    "name", ["jobs.csv", "batch_task.csv", "diamond.dot", "diamond.xml", "diamond.json"]
)
def test_every_format_survives_conversion(samples, tmp_path, name):
    save(load(samples / name), tmp_path / "saved")
    assert load(tmp_path / "saved") == load(samples / name)


def test_what_json_cannot_hold_is_refused_before_writing(tmp_path):
    job = replace(EVERYTHING.jobs[1], attributes={"score": math.nan})
    with pytest.raises(InputError, match="score = nan"):
        save(Workload([job]), tmp_path / "saved.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":1', '"version":4,"new":0', "version 4, and this dag-sched-sim reads up to"),
        ('"tasks":3', '"taks":3', "jobs[0].stages[0]: object contains unknown field `taks`"),
        ('"tasks":3', '"tasks":"x"', "jobs[0].stages[0].tasks: expected `int`, got `str`"),
        ('"tasks":3', '"tasks":3,"tasks":4', "the key 'tasks' twice"),
        ('"seconds":0.1', '"seconds":-1', "stage 0: a duration must be from 0"),
        ('"seconds":0.1', '"seconds":NaN', "line 2, column"),
        ('"parents":[0]', '"parents":[2]', "cycle: 1 -> 2 -> 1"),
        ('"parents":[0]', '"parents":[9]', "unknown parent 9"),
        ('"executors":8', '"executors":0', "at least 1 executor"),
        ('"delay_s":0.125', '"delay_s":-1', "stage 1: a stage's delay must be from 0"),
        ('"gap_s":2.5', '"gap_s":-1', "'random': the gap must be from 0"),
        ("[7.5,8]", "[-7.5,8]", "application 'app-1': the timeline's times must rise"),
        ("[7.5,8]", "[7.5,-8]", "application 'app-1': the timeline's slots"),
        ("[7.5,8]", "[7.5]", "applications[0].timeline[1]"),
        (
            '"maximum":5',
            '"maximum":0',
            "[0].dynamic_allocation: cannot allocate from 1 to 0",
        ),
        ('"slots":8', '"slots":0', "at least 1 executor and 1 slot"),
        ('"a note"', "[" * 2000 + "]" * 2000, "nested too deep"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_is_refused_with_the_place(samples, refusal, old, new, message):
    assert message in refusal((samples / "version-1.json").read_text("utf-8").replace(old, new))
