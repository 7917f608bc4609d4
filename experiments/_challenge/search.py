"""Drawing scenarios, making the worst worse, and checking those on fresh sequences."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from agents.workers.pool import WorkerChoice, Workers
from experiments._config.files import Document
from experiments._config.random_scenarios import for_testing
from experiments._config.scenarios import ScenarioBuilder
from experiments._config.settings import ScenarioSettings
from sched_sim import Scheduler, SchedulerError
from workloads import InputError

_JOBS_PER_CASE, _MOST_SEQUENCES = 80, 12
_GENERATIONS = 4
_CHECKING_ROUNDS = 4


class Case(NamedTuple):
    """By scheduler, the challenged one first. A rival that does not apply is missing."""

    settings: Document
    mean_jct_s: dict[str, float]
    p99_jct_s: dict[str, float]

    @property
    def winner(self) -> str:
        return min(list(self.mean_jct_s)[1:], key=self.mean_jct_s.__getitem__)

    @property
    def ratio(self) -> float:
        """The challenged scheduler's mean JCT over the best rival's."""
        return next(iter(self.mean_jct_s.values())) / self.mean_jct_s[self.winner]


class Challenge(NamedTuple):
    drawn: list[Case]
    worst: list[Case]


@dataclass
class _CaseRunner:
    schedulers: Mapping[str, Scheduler]
    only_with_network: Sequence[str]
    builder: ScenarioBuilder = field(default_factory=ScenarioBuilder)

    def run(self, task: tuple[Document, range]) -> Case | None:
        """Return None if the settings contradict each other, as changed ones may."""
        settings, rounds = task
        is_varied = settings["workload"]["source"] in ("random", "task-graphs")
        builder = ScenarioBuilder() if is_varied else self.builder  # which keeps what it reads
        count = min(-(-_JOBS_PER_CASE // settings["arrivals"]["jobs"]), _MOST_SEQUENCES)
        numbers, means, tails = range(rounds.start * count, rounds.stop * count), {}, {}
        try:
            with warnings.catch_warnings(action="ignore"):
                scenario = builder.build(ScenarioSettings(**settings))
            for name, scheduler in self.schedulers.items():
                if scenario.cluster.network or name not in self.only_with_network:
                    jct_s = np.concatenate([scenario.run(scheduler, k).jct_s for k in numbers])
                    means[name], tails[name] = float(jct_s.mean()), float(np.percentile(jct_s, 99))
        except SchedulerError as error:
            raise SchedulerError(f"{error}, in the scenario {settings}") from None
        except InputError:
            return None
        return Case(settings, means, tails)


def challenge(
    schedulers: Mapping[str, Scheduler],
    *,
    only_with_network: Sequence[str],
    scenarios: int,
    keep: int,
    seed: int,
    workers: WorkerChoice,
    progress: Callable[[float], None],
) -> Challenge:
    """The first scheduler is the challenged one. The search takes half as many cases again."""
    rng = np.random.default_rng(seed)
    offspring = max(scenarios // (2 * _GENERATIONS), 1) if keep else 0
    done, total = 0, scenarios + _GENERATIONS * offspring + 2 * keep
    with Workers(_CaseRunner(schedulers, only_with_network), workers) as pool:

        def run_all(tables: Sequence[Document], rounds: range = range(1)) -> list[Case]:
            nonlocal done
            cases = {}
            for index, case in pool.as_completed(_CaseRunner.run, [(t, rounds) for t in tables]):
                cases[index], done = case, done + 1
                progress(done / total)
            return [case for _, case in sorted(cases.items()) if case]

        drawn = run_all([for_testing(seed, number) for number in range(scenarios)])
        worst = _worst(drawn, 2 * keep)
        for generation in range(_GENERATIONS if worst else 0):
            numbers = range(
                scenarios + generation * offspring, scenarios + (generation + 1) * offspring
            )
            parents = (worst[rng.integers(len(worst))].settings for _ in numbers)
            donors = (for_testing(seed, number) for number in numbers)
            changed = [_crossed(*pair, rng) for pair in zip(parents, donors, strict=True)]
            worst = _worst(worst + run_all(changed), 2 * keep)
        # Whatever was picked for being worst was also unlucky, so it runs again.
        checked = run_all([case.settings for case in worst], range(1, 1 + _CHECKING_ROUNDS))
    return Challenge(drawn, _worst(checked, keep))


def _worst(cases: Sequence[Case], count: int) -> list[Case]:
    """One of each lineage, whose members share their seed, so that the findings differ."""
    by_seed = {case.settings["seed"]: case for case in sorted(cases, key=lambda b: b.ratio)}
    return sorted(by_seed.values(), key=lambda case: -case.ratio)[:count]


def _crossed(settings: Document, donor: Document, rng: np.random.Generator) -> Document:
    """Take the arrivals or one setting of the cluster from another scenario, or drop one."""
    crossed, cluster = deepcopy(settings), settings["cluster"]
    key = rng.choice(sorted({"arrivals", *cluster, *donor["cluster"]}))
    if key == "arrivals":
        crossed["arrivals"] = donor["arrivals"]
    elif key == "move_delay_s":  # the donor's suits its own tasks
        crossed["cluster"][key] = float(f"{cluster.get(key, 0) * rng.lognormal(0, 1):.3g}")
    elif key in donor["cluster"] and key != "failures":
        crossed["cluster"][str(key)] = donor["cluster"][key]
    else:
        crossed["cluster"].pop(key, None)
    return crossed
