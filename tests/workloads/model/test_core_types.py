import math
import pickle
from dataclasses import FrozenInstanceError, replace
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workloads import (
    Constant,
    Exponential,
    Fixed,
    InputError,
    Job,
    LogNormal,
    Poisson,
    Profile,
    Recorded,
    Replay,
    Stage,
    Workload,
    batch,
    from_networkx,
)

ONE = Constant(1)


def pool(*works):
    return Workload([Job(f"j{n}", [Stage(1, Constant(work))]) for n, work in enumerate(works)])


@given(
    st.integers(1, 7).flatmap(
        lambda n: st.lists(st.sets(st.integers(0, n - 1), max_size=2), min_size=n, max_size=n)
    )
)
def test_a_job_agrees_with_networkx_on_cycles_order_and_critical_path(parents):
    graph = nx.DiGraph([(parent, child) for child, own in enumerate(parents) for parent in own])
    stages = [Stage(2, Constant(n + 1), own) for n, own in enumerate(parents)]
    if not nx.is_directed_acyclic_graph(graph):
        with pytest.raises(InputError, match="cycle: ") as error:
            Job("j", stages)
        cycle = [int(label) for label in str(error.value).split("cycle: ")[1].split(" -> ")]
        assert cycle[0] == cycle[-1]
        assert all(graph.has_edge(*edge) for edge in pairwise(cycle))
        return
    job = Job("j", stages)
    assert all(
        job.topological_order.index(a) < job.topological_order.index(b) for a, b in graph.edges
    )
    graph.add_edges_from(("start", n) for n in range(len(stages)))
    nx.set_edge_attributes(graph, {edge: edge[1] + 1 for edge in graph.edges}, "weight")
    assert job.critical_path_s == nx.dag_longest_path_length(graph)


def test_a_cycle_beside_a_long_chain_is_found():
    chain = [Stage(1, ONE, (n + 1,)) for n in range(20_000)] + [Stage(1, ONE)]
    with pytest.raises(InputError, match="loop -> loop"):
        Job("j", [*chain, Stage(1, ONE, (len(chain),), "loop")])


@given(
    st.floats(),
    st.sampled_from(
        [
            Constant,
            Exponential,
            lambda s: LogNormal(s, 1),
            lambda s: Recorded([s, s]),
            lambda s: Profile([5], [[1]], [[1]], [[s]]),
        ]
    ),
)
def test_a_duration_is_accepted_only_in_range(seconds, model):
    if 0 <= seconds <= 1e9:
        assert model(seconds).nominal_s == seconds
    else:
        with pytest.raises(InputError, match="must be from 0"):
            model(seconds)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Stage(0, ONE), "1 to 10,000,000 tasks"),
        (lambda: Stage(1.5, ONE), "not 1.5"),
        (lambda: Stage(1, 5), "such as Constant"),
        (lambda: Stage(3, Recorded([1, 2])), "2 durations for 3 tasks"),
        (lambda: Stage(1, ONE, memory=math.nan), "memory nan"),
        (lambda: Recorded([1, math.nan, 2]), "nan"),
        (lambda: Profile([5, 5], [[1]] * 2, [[1]] * 2, [[1]] * 2), "rising"),
        (lambda: Job("j", []), "needs 1 to"),
        (lambda: Job("j", [Stage(1, ONE, (-1,))]), "unknown parent -1"),
        (lambda: Job("j", [Stage(1, ONE), Stage(1, ONE, (0, 0))]), "repeated parent 0"),
        (lambda: Job("j", [Stage(1, ONE)], -1), "must arrive"),
        (lambda: Job("j", [Stage(1, ONE)], attributes={"weight": 0}), "weight"),
        (lambda: Workload(pool(1).jobs * 2), "2 jobs are called 'j0'"),
        (lambda: replace(pool(1), executors=0), "at least 1 executor"),
        (lambda: Poisson(5), "either"),
        (lambda: Poisson(5, load=math.nan), "load"),
        (lambda: Poisson(0, load=1), "jobs must be"),
        (lambda: Fixed({0: ((0, "j7"),)}).sequence(pool(1), 0), "unknown job 'j7'"),
        (lambda: Fixed({0: ((0, "j0"),)}).sequence(pool(1), 1), "no sequence 1"),
    ],
)
def test_bad_values_are_refused_with_their_cause(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_a_stage_is_an_immutable_value():
    stage = Stage(2, ONE, [0], "a", 1, 0.5)
    assert pickle.loads(pickle.dumps(stage)) == replace(stage) == Stage(2, ONE, (0,), "a", 1, 0.5)
    with pytest.raises(FrozenInstanceError):
        stage.tasks = 3


def test_a_split_deals_every_job_once_and_repeats():
    workload = pool(*range(10))
    train, test = workload.split(0.3, seed=1)
    assert len(test.jobs) == 3
    assert sorted(train.jobs + test.jobs, key=lambda job: job.name) == list(workload.jobs)
    assert workload.split(0.3, seed=1) == (train, test) != workload.split(0.3, seed=2)


def test_poisson_arrivals_offer_the_load_asked_for():
    sequence = Poisson(20_000, load=0.8).draw(pool(10, 30), 5, np.random.default_rng(0))
    work = sum(sequence.job(number).work_s for number in range(len(sequence)))
    assert work / sequence.arrivals_s[-1] / 5 == pytest.approx(0.8, rel=0.03)
    assert not batch(5).draw(pool(1), 5, np.random.default_rng(0)).arrivals_s.any()


def test_a_replay_starts_at_the_first_arrival():
    jobs = [replace(job, arrival_s=at) for job, at in zip(pool(1, 1).jobs, (130, 100), strict=True)]
    assert Replay().sequence(Workload(jobs)).arrivals_s.tolist() == [30, 0]


def test_a_networkx_graph_becomes_a_job_and_back():
    graph = nx.DiGraph([("a", "b")], name="etl")
    graph.nodes["a"].update(duration=np.float32(2), tasks=np.int64(3), memory=0.5)
    graph.nodes["b"].update(duration=Recorded([1, 2]))
    job = from_networkx(graph)
    assert job == Job(
        "etl", [Stage(3, Constant(2), (), "a", 0, 0.5), Stage(2, Recorded([1, 2]), (0,), "b")]
    )
    assert from_networkx(job.to_networkx()) == job


@pytest.mark.parametrize(
    ("kind", "attributes", "cause"),
    [
        (nx.Graph, {"duration": 1}, "undirected"),
        (nx.DiGraph, {}, "node 'a': has no 'duration'"),
        (nx.DiGraph, {"duration": "1"}, "duration must be a number"),
        (nx.DiGraph, {"duration": 1, "tasks": 1.5}, "tasks, not 1.5"),
    ],
)
def test_a_bad_networkx_graph_is_refused(kind, attributes, cause):
    graph = kind()
    graph.add_node("a", **attributes)
    with pytest.raises(InputError, match=cause):
        from_networkx(graph)
