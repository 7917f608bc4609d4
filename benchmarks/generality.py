"""How the general policy fares on each stream of its mix, against `tuned` fitted to that case.

    python benchmarks/generality.py DECIMA_FOLDER [--generations N] [--cases 3,17]

The sequences, and the jobs of the built-in workloads, are other ones than in training.
With --generations 0 nothing is fitted, and the last column repeats the one before.
"""

import argparse
from pathlib import Path

import numpy as np

from agents import make_scheduler, tune
from experiments._config.files import Override, mix_of, read_config
from experiments._config.scenarios import ScenarioBuilder
from sched_sim import Scenario, Scheduler


def mean_jct_s(scenario: Scenario, scheduler: Scheduler, sequences: int) -> float:
    return float(np.mean([scenario.run(scheduler, k).mean_jct_s for k in range(sequences)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("decima")
    parser.add_argument("--generations", type=int, default=100)
    parser.add_argument("--sequences", type=int, default=5)
    parser.add_argument("--cases", type=lambda text: [int(case) for case in text.split(",")])
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    unseen = {("workload", "source"): options.decima, ("workload", "seed"): 0, ("seed",): 1000}
    config = read_config("general", [Override(key, value, "") for key, value in unseen.items()])
    builder = ScenarioBuilder()
    print("case workload    executors  load  learned over:  fair  tuned  fitted")
    for case, settings in enumerate(mix_of(config)):
        cluster, load = settings.cluster, settings.arrivals.load
        if load is None or cluster.reclaim or cluster.classes:
            continue
        if options.cases and case not in options.cases:
            continue
        scenario = builder.build(settings)
        schedulers = [make_scheduler(name) for name in ("learned", "fair", "tuned")]
        if options.generations:
            fit = tune(
                scenario, generations=options.generations, minutes=1e6, workers=options.workers
            )
            schedulers.append(make_scheduler("tuned", parameters=fit.parameters))
        learned, *rivals = (mean_jct_s(scenario, each, options.sequences) for each in schedulers)
        ratios = " ".join(f"{learned / rival:6.3f}" for rival in (*rivals[:2], rivals[-1]))
        name = Path(scenario.workload.name).name
        print(f"{case:4} {name:11} {cluster.executors:9} {load:5} {ratios:>35}", flush=True)


if __name__ == "__main__":
    main()
