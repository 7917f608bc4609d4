"""Decisions per CPU second of training, with a user's features or network.

python benchmarks/own_actors.py decima-tpch
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from agents import Recipe, train
from experiments import load_scenario

EXAMPLES = Path(__file__).parents[1] / "examples"
ACTORS = {
    "built in": ({}, 6),
    "with one own feature": ({"features": f"{EXAMPLES}/own_actor.py:Slack"}, 6),
    "two GATConv layers": (
        {"network": f"{EXAMPLES}/gat_actor.py:GatActor", "preset": "own-network", "groups": 1},
        2,
    ),
}

if __name__ == "__main__":
    scenario = load_scenario("stream200", {"workload.source": sys.argv[1]})
    for name, (settings, iterations) in ACTORS.items():
        recipe = Recipe(**settings, imitation_share=1 / iterations, validation_tasks=1)
        with TemporaryDirectory() as folder:
            log = train(scenario, folder, recipe, iterations=iterations, workers=1).log[1:]
        decisions, playing_s, learning_s = (
            sum(row[key] for row in log) for key in ("decisions", "rollout_cpu_s", "learning_cpu_s")
        )
        rates = decisions / playing_s, decisions / (playing_s + learning_s)
        print(f"{name}: {rates[0]:,.0f} in rollouts, {rates[1]:,.0f} with learning", flush=True)
