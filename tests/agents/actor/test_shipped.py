"""The shipped policies."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from agents import make_scheduler
from agents.names import SchedulerName
from experiments._config.files import read_config
from sched_sim import Scenario, validate
from workloads import BUILT_IN, Poisson, load

MAKEFILE = Path(__file__).parents[3] / "Makefile"
POLICIES = ["decima", "decima:batch", "learned", "learned:benchmark", "learned:multi-resource"]


@pytest.mark.parametrize("name", POLICIES)
def test_a_shipped_policy_is_small_and_says_how_it_was_made(name):
    folder = SchedulerName.parse(name).policy_folder
    assert sum(path.stat().st_size for path in folder.iterdir()) < 1_000_000
    origin = json.loads((folder / "policy.json").read_text())["origin"]
    config, iterations = re.search(
        r"--config (\S+) .*--iterations (\d+)", origin["command"]
    ).groups()
    assert f"$(call ship,{folder.name},{config},{iterations}" in MAKEFILE.read_text()
    in_tree = read_config(config)
    assert (in_tree.seed, list(in_tree.mix)) == (
        origin["config"]["seed"],
        origin["config"].get("mix", []),
    )
    assert in_tree.training.items() <= origin["recipe"].items()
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
