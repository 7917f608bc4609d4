"""What message passing adds: `python benchmarks/message_passing.py [FAMILY ...]`.

The same actor, with all its features, is trained with and without it. Each figure is the geometric
mean of its makespans over those of `heft`, on 200 single jobs that it has not seen.
"""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from agents import Recipe, make_scheduler, train
from sched_sim import Cluster, ExecutorClass, Scenario, Scheduler
from workloads import Constant, Job, Stage, Workload, batch, generate

ITERATIONS = 40
ONE_LARGE = Cluster(classes=[ExecutorClass(count=4, memory=0.5), ExecutorClass(count=1, memory=1)])


def pipelines(rng: np.random.Generator) -> list[Stage]:
    """Chains of two short steps and a long one, which in every third needs the large executor."""
    stages: list[Stage] = []
    for chain in range(rng.integers(9, 19)):
        first, second, last = rng.uniform(0.5, 1.5, 3) * (10, 10, 30)
        stages.append(Stage(1, Constant(first)))
        stages.append(Stage(1, Constant(second), (len(stages) - 1,)))
        stages.append(Stage(1, Constant(last), (len(stages) - 1,), memory=float(chain % 3 == 0)))
    return stages


def joins(rng: np.random.Generator) -> list[Stage]:
    """Groups of scans, each with a join that needs the large executor."""
    stages: list[Stage] = []
    for _ in range(rng.integers(4, 9)):
        scans = tuple(range(len(stages), len(stages) + rng.integers(2, 9)))
        stages += [Stage(1, Constant(rng.uniform(5, 15))) for _ in scans]
        stages.append(Stage(1, Constant(rng.uniform(10, 15)), scans, memory=1.0))
    return stages


def drawn(shape: Callable[[np.random.Generator], list[Stage]], seed: int) -> Workload:
    rng = np.random.default_rng(seed)
    return Workload([Job(f"job-{number}", shape(rng)) for number in range(28)])


FAMILIES: dict[str, tuple[Callable[[int], Workload], Cluster]] = {
    "pipelines": (lambda seed: drawn(pipelines, seed), ONE_LARGE),
    "joins": (lambda seed: drawn(joins, seed), ONE_LARGE),
    "task-graphs": (lambda seed: generate("task-graphs", 28, seed), Cluster()),
    "workflows": (lambda seed: generate("workflows", 28, seed), Cluster(executors=8)),
}


def scenarios(family: str, seeds: range) -> list[Scenario]:
    workload, cluster = FAMILIES[family]
    return [Scenario(workload(seed), batch(1), cluster, seed) for seed in seeds]


def makespans(tests: list[Scenario], scheduler: Scheduler) -> np.ndarray:
    return np.array([test.run(scheduler, k).makespan_s for test in tests for k in range(10)])


def main(families: list[str]) -> None:
    for family in families or FAMILIES:
        training, tests = scenarios(family, range(8)), scenarios(family, range(100, 120))
        heft = makespans(tests, make_scheduler("heft"))
        for seed in range(3):
            for passing in (True, False):
                recipe = Recipe(
                    imitate=True,
                    message_passing=passing,
                    groups=2,
                    rollouts=4,
                    decisions_per_rollout=600,
                    critic_horizon=None,
                    entropy_start=0.005,
                    learning_rate=0.015,
                    validation_tasks=100_000,
                )
                with tempfile.TemporaryDirectory() as out:
                    mix = [replace(each, seed=each.seed + 1000 * seed) for each in training]
                    train(mix, out, recipe, iterations=ITERATIONS, workers=1)
                    ratios = makespans(tests, make_scheduler(f"learned:{out}")) / heft
                ratio = np.exp(np.log(ratios).mean())
                print(f"{family}, seed {seed}, message passing {passing}: {ratio:.3f}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
