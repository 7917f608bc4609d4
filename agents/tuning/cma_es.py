"""Fitting a scheduler's parameters with CMA-ES."""

import inspect
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import ceil, inf
from numbers import Real
from typing import Any

import numpy as np

from agents._objectives import check_scores, objectives_for
from agents.registry import build, resolve
from agents.tuning.parameters import FittedParameters
from agents.tuning.search import FEWEST_TO_CONFIRM, Trials, is_clearly_better, sized_for
from agents.workers.pool import WorkerChoice, Workers
from sched_sim import Scenario, Scheduler
from sched_sim.objectives import Objective
from sched_sim.runs import as_scenarios
from workloads import InputError

_EFFORT_PER_TRIAL = 800_000  # in tasks
_MOST_SCENARIOS_PER_TRIAL = 20
_VALIDATION_ROUNDS = 8
_FINALISTS = 6


class TuningInterrupt(KeyboardInterrupt):
    """Ctrl-C in mid-search. `fitted` is where the search stood, and was not validated."""

    def __init__(self, fitted: FittedParameters) -> None:
        super().__init__()
        self.fitted = fitted


def _check_ranges(name: str, ranges: Any) -> None:
    if not isinstance(ranges, Mapping):
        raise InputError(f"{name}: `ranges` must be a dict, as in {{'share': (0.0, 1.0)}}")
    for key, bounds in ranges.items():
        match bounds:
            case (Real() as low, Real() as high) if -inf < float(low) < float(high) < inf:
                continue
        raise InputError(f"{name}: the range of {key} must rise, as (0, 1) does, not be {bounds}")


class _Space:
    """Maps the unit cube to a scheduler's declared ranges. Integer bounds give integers."""

    def __init__(self, name: str, fixed: Mapping[str, Any]) -> None:
        self.name, self._kind, implied = resolve(name)
        _check_ranges(name, self._kind.ranges)
        self._ranges = {k: bounds for k, bounds in self._kind.ranges.items() if k not in fixed}
        if not self._ranges:
            raise InputError(f"{name}: declares no `ranges` that are left to fit")
        self._fixed = implied | dict(fixed)

    def start(self) -> np.ndarray:
        """Begin at the scheduler's own values, or else in the middle."""
        signature = inspect.signature(self._kind).parameters
        values = {key: (low + high) / 2 for key, (low, high) in self._ranges.items()}
        defaults = {key: signature[key].default for key in values.keys() & signature.keys()}
        required = {k: values[k] for k, v in defaults.items() if v is inspect.Parameter.empty}
        values |= {key: value for key, value in defaults.items() if isinstance(value, int | float)}
        scheduler = build(self.name, self._kind, required | self._fixed)
        own = getattr(scheduler, "parameters", None)
        values |= {**(own if isinstance(own, Mapping) else {}), **self._fixed}
        unit = [(values[key] - low) / (high - low) for key, (low, high) in self._ranges.items()]
        return np.clip(unit, 0, 1)

    def parameters(self, point: np.ndarray) -> dict[str, Any]:
        values = dict(self._fixed)
        for share, (key, (low, high)) in zip(point.tolist(), self._ranges.items(), strict=True):
            whole = isinstance(low, int) and isinstance(high, int)
            value = low + share * (high - low)
            values[key] = round(value) if whole else float(f"{value:.5g}")
        return values

    def scheduler(self, point: np.ndarray) -> Scheduler:
        return build(self.name, self._kind, self.parameters(point))


def tune(
    scenarios: Scenario | Sequence[Scenario],
    scheduler: str = "tuned",
    *,
    fixed: Mapping[str, Any] | None = None,
    objective: str | Objective = "jct",
    generations: int = 100,
    minutes: float = 2.5,
    workers: WorkerChoice = None,
    progress: Callable[[float, float], None] | None = None,
) -> FittedParameters:
    """Fit the scheduler's declared ranges on training sequences, all scenarios counting alike.

    The search ends after `generations`, or sooner if `minutes` run out; only the first is
    repeatable. `progress` gets the share that is done and the latest score. The scheduler's own
    values are kept, unless the fit is clearly better on sequences that played no part in it.
    """
    if generations < 1 or not minutes > 0:
        raise InputError("tuning needs at least one generation, and more than 0 minutes")
    started = time.monotonic()
    cases = as_scenarios(scenarios)
    space = _Space(scheduler, fixed or {})
    at_once = min(len(cases), _MOST_SCENARIOS_PER_TRIAL)
    training = [sized_for(case.for_training(), _EFFORT_PER_TRIAL / at_once) for case in cases]
    validation = [sized_for(case.for_validation(), _EFFORT_PER_TRIAL / at_once) for case in cases]
    counts = [count for _, count in training + validation]
    trials = Trials(
        [case for case, _ in training + validation], 2 * objectives_for(objective, cases)
    )
    means = [space.start()]
    dimensions, rng = len(means[0]), np.random.default_rng(cases[0].seed)
    search = _evolution_strategy(means[0], rng)

    def fitted_at(point: np.ndarray, **outcome: float) -> FittedParameters:
        name = objective if isinstance(objective, str) else type(objective).__name__
        origin = {"objective": name, "seed": cases[0].seed, "generations": len(means) - 1}
        parameters = space.parameters(point)
        return FittedParameters(
            scheduler=space.name, parameters=parameters, origin=origin | outcome
        )

    with _keeping_progress(means, fitted_at), Workers(trials, workers) as pool:

        def by_run(points: Sequence[np.ndarray], chosen: list[int], rounds: range) -> list[Any]:
            """Return for each chosen scenario a row per point, with a score per sequence."""
            runs = [
                (case, number)
                for case in chosen
                for number in range(rounds.start * counts[case], rounds.stop * counts[case])
            ]
            tasks = [(space.scheduler(point[:dimensions]), runs) for point in points]
            table = pool.map(Trials.scores, tasks)
            check_scores(table, is_mix=len(cases) > 1)
            return np.split(
                np.array(table), np.cumsum(np.take(counts, chosen))[:-1] * len(rounds), 1
            )

        def scores(points: Sequence[np.ndarray], chosen: list[int], rounds: range) -> np.ndarray:
            """The geometric mean over the chosen scenarios of the mean score, for each point."""
            means = [table.mean(axis=1) for table in by_run(points, chosen, rounds)]
            return np.asarray(np.prod(np.array(means) ** (1 / len(chosen)), axis=0))

        rounds = ceil(min(_VALIDATION_ROUNDS, generations) * at_once / len(cases))
        closing = (
            (_FINALISTS + 2) * rounds * len(cases) / at_once / search.popsize
        )  # in generations
        ends: list[float] = []
        for generation in range(generations):
            points = search.ask()
            # Fresh sequences each time, so that the search cannot fit their luck.
            chosen = rng.choice(len(cases), at_once, replace=False).tolist()
            values = scores(points, chosen, range(generation, generation + 1))
            search.tell(points, values.tolist())
            means.append(np.array(search.result.xfavorite)[:dimensions])
            ends.append(time.monotonic() - started)
            # The first generation also compiles and starts the workers, so it sets no pace.
            pace = (ends[-1] - ends[0]) / max(generation, 1)
            by_time = (ends[-1] + closing * pace) / 60 / minutes
            if progress:
                progress(min(max(by_time, (generation + 1) / generations), 1), np.median(values))
            if by_time >= 1:
                break
        # The mean of the search wanders with the noise, so averages of its path compete too.
        tails = np.unique(np.geomspace(1, max(len(means) // 2, 1), _FINALISTS - 1).astype(int))
        finalists = [means[0], *(np.mean(means[-tail:], axis=0) for tail in tails)]
        held_out = list(range(len(cases), 2 * len(cases)))
        final = scores(finalists, held_out, range(rounds))
        best = int(final.argmin())
        size = max(rounds, ceil(FEWEST_TO_CONFIRM / sum(counts[len(cases) :])))

        def gains_in(batch: int) -> np.ndarray:
            further = range((batch + 1) * size, (batch + 2) * size)
            tables = by_run([means[0], finalists[best]], held_out, further)
            return np.hstack([(t[0] - t[1]) / (np.abs(t).mean() or 1) for t in tables])

        best = best if best and is_clearly_better(gains_in) else 0
    before, after = float(final[0]), float(final[best])
    return fitted_at(finalists[best], validation_score_before=before, validation_score=after)


@contextmanager
def _keeping_progress(
    means: Sequence[np.ndarray], fitted_at: Callable[[np.ndarray], FittedParameters]
) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if len(means) == 1:
            raise
        raise TuningInterrupt(fitted_at(means[-1])) from None


def _evolution_strategy(start: np.ndarray, rng: np.random.Generator) -> Any:
    with warnings.catch_warnings(action="ignore"):  # about optional plotting
        import cma

    options = {
        "bounds": [0, 1],
        "popsize": 8 + 2 * (len(start) // 3),
        "randn": lambda *shape: rng.standard_normal(shape),
        "seed": np.nan,  # leaves numpy's global generator alone
        "verbose": -9,
    }
    padded = start if len(start) > 1 else np.append(start, 0.5)  # CMA-ES needs two dimensions
    return cma.CMAEvolutionStrategy(padded, 0.25 / np.sqrt(len(start)), options)
