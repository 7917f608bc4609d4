"""The shipped policies."""

import json
import subprocess
import sys

import numpy as np
import pytest

from agents import make_scheduler
from agents.names import SchedulerName
from sched_sim import Scenario, validate
from workloads import BUILT_IN, Poisson, load

POLICIES = ["decima", "decima:batch", "learned", "learned:benchmark", "learned:multi-resource"]


@pytest.mark.parametrize("name", POLICIES)
def test_a_shipped_policy_is_small_and_says_how_it_was_made(name):
    folder = SchedulerName.parse(name).policy_folder
    assert sum(path.stat().st_size for path in folder.iterdir()) < 1_000_000
    origin = json.loads((folder / "policy.json").read_text())["origin"]
    assert origin["command"].startswith("sched-sim train")
    assert f"--seed {origin['config']['seed']}" in origin["command"]
    assert origin["recipe"]["preset"] == ("paper" if name.startswith("decima") else "default")
    scenario = Scenario(load("synthetic"), Poisson(15, load=0.4))
    validate(scenario.run(make_scheduler(name), task_log=True))


# The jobs of `random` hardly meet here: `fair` is within 2% of their ideal times.
@pytest.mark.parametrize("workload", sorted({*BUILT_IN} - {"random"}))
def test_the_general_policy_beats_fair(workload):
    """This also notices a change to the features that the stored weights do not know of."""
    scenario = Scenario(load(workload), Poisson(100, load=0.55), seed=3)
    fair, learned = (
        np.mean([scenario.run(make_scheduler(name), k).mean_jct_s for k in range(3)])
        for name in ("fair", "learned")
    )
    assert learned < 0.95 * fair


def test_running_a_policy_imports_no_torch():
    code = """if True:
        import sys, agents, sched_sim, workloads
        scenario = sched_sim.Scenario(workloads.load("synthetic"), workloads.batch(3))
        scenario.run(agents.make_scheduler("learned"))
        sys.exit("torch" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
