import math
import pickle
import re
from dataclasses import replace

import networkx as nx
import pytest

from workloads import (
    Constant,
    InputError,
    Job,
    Profile,
    RecordedNetwork,
    Stage,
    Workload,
    from_networkx,
    with_slowdown,
)
from workloads.edit.driver_time import DriverTime

FULL = Stage(
    4, Profile([2], [[1]], [[1]], [[1]]), (1, 0), "fit", 1, 0.5, delay_s=0.25, gang=2,
    runs_on="gpu", earlier_runs_s=[1, 2], input_bytes=[5, 0], seconds_by_class={"gpu": 0.5},
)  # fmt: skip
JOB = Job("job", [Stage(1, Constant(1), earlier_runs_s=()), Stage(1, Constant(2)), FULL])


def test_a_stage_is_hashable_and_picklable():
    assert len({FULL, pickle.loads(pickle.dumps(FULL)), replace(FULL)}) == 1
    assert replace(FULL, seconds_by_class={"gpu": 1}) != FULL


def test_the_round_trip_through_networkx_keeps_every_field():
    assert from_networkx(JOB.to_networkx()) == JOB


def test_edits_keep_the_fields_that_they_do_not_change():
    edited = with_slowdown(Workload([DriverTime().apply(JOB)]), 0.5).with_random_memory()
    stage = edited.jobs[0].stages[2]
    assert replace(stage, duration=FULL.duration, memory=0.5, delay_s=0.25) == FULL


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gang": 3}, "4 tasks cannot start in gangs of 3"),
        ({"gang": 0}, "gangs of 0"),
        ({"earlier_runs_s": [math.nan]}, "an earlier run's task time must be"),
        ({"input_bytes": [1]}, "1 sizes for 2 parents"),
        ({"input_bytes": [1, -2]}, "0 bytes or more, not -2"),
        ({"seconds_by_class": {"a": -1}}, "a duration on an executor class must be"),
    ],
)
def test_bad_fields_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        replace(FULL, **change)


def test_a_negative_size_in_networkx_names_its_edge():
    graph = nx.DiGraph([("a", "b", {"bytes": -1})])
    nx.set_node_attributes(graph, 1, "duration")
    with pytest.raises(InputError, match="the edge from 'a' to 'b': a size must be"):
        from_networkx(graph)


def test_a_link_serves_both_directions():
    network = RecordedNetwork({"a": 1, "b": 2}, {("b", "a"): 5})
    assert [network.bandwidth(*pair) for pair in ("ab", "ba", "aa")] == [5, 5, math.inf]


@pytest.mark.parametrize(
    ("speeds", "links", "message"),
    [
        ({"a": 1, "b": 0}, {("a", "b"): 1}, "machine 'b': the speed must be above 0"),
        ({"a": 1, "b": 1}, {}, "no link between 'a' and 'b'"),
        ({"a": 1, "b": 1}, {("a", "b"): 0}, "from 'a' to 'b': the bandwidth must be above 0"),
        ({"a": 1, "b": 1}, {("a", "b"): 1, ("b", "a"): 1}, "stated in both directions"),
        ({"a": 1}, {("a", "c"): 1}, "unknown machine 'c'"),
    ],
)
def test_bad_networks_are_refused(speeds, links, message):
    with pytest.raises(InputError, match=re.escape(message)):
        RecordedNetwork(speeds, links)
