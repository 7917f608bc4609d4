"""What message passing adds: `python benchmarks/message_passing.py [ITERATIONS]`.

The same actor, with all its features, is trained with and without it. Each figure is the geometric
mean of its makespans over those of `heft`, on 200 single jobs that it has not seen.
"""

import sys
import tempfile
from dataclasses import replace

import numpy as np

from agents import Recipe, make_scheduler, train
from sched_sim import Cluster, Scenario, Scheduler
from workloads import batch, generate

FAMILIES = {"task-graphs": Cluster(), "workflows": Cluster(executors=8)}


def scenarios(family: str, seeds: range) -> list[Scenario]:
    return [Scenario(generate(family, 28, k), batch(1), FAMILIES[family], k) for k in seeds]


def makespans(tests: list[Scenario], scheduler: Scheduler) -> np.ndarray:
    return np.array([test.run(scheduler, k).makespan_s for test in tests for k in range(10)])


def main(iterations: str = "16") -> None:
    for family in FAMILIES:
        training, tests = scenarios(family, range(8)), scenarios(family, range(100, 120))
        heft = makespans(tests, make_scheduler("heft"))
        for seed in range(3):
            for passing in (True, False):
                recipe = Recipe(
                    message_passing=passing,
                    groups=2,
                    decisions_per_rollout=2000,
                    imitation_share=0.25,
                    minibatches=8,
                    validation_tasks=100_000,
                )
                with tempfile.TemporaryDirectory() as out:
                    mix = [replace(each, seed=each.seed + 1000 * seed) for each in training]
                    train(mix, out, recipe, iterations=int(iterations), workers=1)
                    ratios = makespans(tests, make_scheduler(f"learned:{out}")) / heft
                ratio = np.exp(np.log(ratios).mean())
                print(f"{family}, seed {seed}, message passing {passing}: {ratio:.3f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
