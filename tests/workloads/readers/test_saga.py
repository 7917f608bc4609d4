import json
import math
import re

import pytest

from workloads import Constant, Job, RecordedNetwork, Stage, load


@pytest.fixture
def text(samples):
    return (samples / "problem.json").read_text()


def test_the_graph_and_its_machines(samples):
    workload = load(samples / "problem.json")
    stages = [
        Stage(1, Constant(6), (1, 2), "oven", input_bytes=(4, 0.5)),
        Stage(1, Constant(2), (), "mix"),
        Stage(1, Constant(3), (), "heat"),
    ]
    assert (workload.jobs, workload.warnings) == ((Job("bake", stages),), ())
    assert (workload.format, workload.executors, workload.move_delay_s) == ("saga", 3, 0)
    links = {("slow", "fast"): 8, ("far", "slow"): 0.25, ("fast", "far"): math.inf}
    assert workload.network == RecordedNetwork({"slow": 1, "fast": 2, "far": 1.5}, links)


def test_costs_in_flop_keep_their_times(text, written):
    workload = load(written(re.sub(r'("name": "\w+", "\w+": [0-9.]+)', r"\1e12", text)))
    assert workload.jobs[0].stages[0].work_s / workload.network.speeds["far"] == 4


def test_tasks_too_short_for_the_clock_are_refused(text, refusal):
    assert "under 50 microseconds" in refusal(re.sub(r'("cost": [0-9.]+)', r"\1e-6", text))


def test_a_folder_keeps_its_machines_only_if_all_files_agree(text, written, tmp_path):
    written(text, "a/graph.json")
    written(text.replace("bake", "roast"), "b/graph.json")
    assert load(tmp_path).network == load(tmp_path / "a/graph.json").network
    written(text.replace("0.25", "0.5"), "c/graph.json")
    assert load(tmp_path).network is None
    assert "different machines" in load(tmp_path).warnings[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"far", "target": "slow"', '"far", "target": "far"', "no link between 'slow' and 'far'"),
        ("0.25", "0", "network: the link from 'far' to 'slow': the bandwidth must be above 0"),
        ('"slow", "speed": 8.0', '"slow", "speed": 9', "edges[2]: the link between 'fast' and"),
        ('"size": 4.0', '"size": -4', "dependencies[0]: the edge from 'mix' to 'oven': a size"),
        ('"heat", "target": "oven"', '"oven", "target": "mix"', "cycle: oven -> mix -> oven"),
        ('"source": "mix"', '"source": "mixx"', "dependencies[0]: unknown parent 'mixx'"),
        ('"cost": 2.0', '"cost": -2', "tasks[1]: task 'mix': a duration must be from 0"),
        ('"far", "speed": 1.5', '"fast", "speed": 1.5', "nodes[2]: machine 'fast' is stated twice"),
    ],
)
def test_bad_problems_are_refused_with_the_place(text, refusal, old, new, message):
    assert message in refusal(text.replace(old, new))


@pytest.mark.parametrize("sort_keys", [False, True])
def test_a_task_graph_on_its_own(text, written, sort_keys):
    graph = json.dumps(json.loads(text)["task_graph"], sort_keys=sort_keys)
    assert load(written(graph)).jobs[0].stages == load(written(text)).jobs[0].stages


def test_a_slow_link_of_a_machine_to_itself_is_refused(text, refusal):
    problem = json.loads(text)
    problem["network"]["edges"].append({"source": "far", "target": "far", "speed": 2})
    assert "the link of 'far' to itself" in refusal(json.dumps(problem))
