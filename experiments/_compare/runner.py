"""Carrying out a comparison's runs, here or in worker processes."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from math import inf
from time import process_time

import numpy as np

from agents.policies import PolicyScheduler
from agents.workers.pool import WorkerChoice, Workers
from experiments._compare.metrics import Metric, values_of
from experiments._compare.outcome import Run, can_chart, kept_of, load_compiled_code
from experiments._systems.apart import is_apart
from sched_sim import Result, Scenario, Scheduler
from sched_sim.runs import packed
from workloads import InputError
from workloads.io.errors import located

Task = tuple[str, Sequence[int]]  # a scheduler and a sequence, or several that go in lockstep

_TRIAL_S, _WORTH_WORKERS_S = 0.5, 6.0
_IN_LOCKSTEP = 32


class Runner:
    """Each run gets a new copy of its scheduler, so that no run depends on those before it.

    The first sequence keeps its task log, or else those in `periods` do, for those times.
    """

    def __init__(
        self,
        scenarios: Mapping[str, Scenario],
        schedulers: Mapping[str, Scheduler],
        numbers: Sequence[int],
        metrics: Mapping[str, Metric | None],
        periods: Mapping[int, Sequence[tuple[float, float]]] | None = None,
    ) -> None:
        for name, scheduler in schedulers.items():
            _check_copies(name, scheduler)
        self.schedulers = schedulers
        self._scenarios, self._numbers, self._metrics = scenarios, numbers, metrics
        self._periods = periods or {numbers[0]: [(0, inf)]}
        self._loaded: set[str] = set()

    def run(self, task: Task) -> list[Run]:
        name, numbers = task
        scenario = self._scenarios[name]
        wants_log = not self._periods.keys().isdisjoint(numbers) or any(self._metrics.values())
        task_log = wants_log and can_chart(scenario, numbers[0])
        with located(f"{name}, sequence {', '.join(map(str, numbers))}"):
            if name not in self._loaded:
                load_compiled_code(deepcopy(self.schedulers[name]))
                packed(scenario.workload)
                self._loaded.add(name)
            scheduler = deepcopy(self.schedulers[name])
            started = process_time()
            if len(numbers) > 1 and isinstance(scheduler, PolicyScheduler):
                results = scheduler.run_all(scenario, numbers, task_log)
            else:
                results = [scenario.run(scheduler, numbers[0], task_log=task_log)]
            cpu_s, runs = (process_time() - started) / len(numbers), []
            for number, result in zip(numbers, results, strict=True):
                values = values_of(self._metrics, result)
                kept = _with_log_of(result, self._periods.get(number))
                runs.append(kept_of(kept, scenario, number, cpu_s, values))
            return runs

    def run_all(self, workers: WorkerChoice) -> Iterator[tuple[str, int, Run]]:
        for (name, numbers), runs in self._run_tasks(self._tasks(), workers):
            yield from ((name, *pair) for pair in zip(numbers, runs, strict=True))

    def _goes_in_lockstep(self, name: str) -> bool:
        scheduler = self.schedulers[name]
        likes_it = isinstance(scheduler, PolicyScheduler) and scheduler.likes_lockstep
        return likes_it and not is_apart(self._scenarios[name])

    def _tasks(self) -> list[Task]:
        widths = {
            name: _IN_LOCKSTEP if self._goes_in_lockstep(name) else 1 for name in self.schedulers
        }
        return [
            (name, self._numbers[first : first + width])
            for first in range(len(self._numbers))
            for name, width in widths.items()
            if first % width == 0
        ]

    def _run_tasks(
        self, tasks: Sequence[Task], workers: WorkerChoice
    ) -> Iterator[tuple[Task, list[Run]]]:
        """Workers take seconds to start, so unless they are asked for, short work stays here."""
        done, spent_s = 0, 0.0
        while workers is None and done < len(tasks):
            if spent_s > _TRIAL_S and spent_s / done * (len(tasks) - done) > _WORTH_WORKERS_S:
                break
            output = self.run(tasks[done])
            spent_s += sum(run.cpu_s for run in output)
            yield tasks[done], output
            done += 1
        rest = tasks[done:]
        with Workers(self, workers if len(rest) > 1 else 1) as pool:
            for index, output in pool.as_completed(Runner.run, rest):
                yield rest[index], output


def _with_log_of(result: Result, periods: Sequence[tuple[float, float]] | None) -> Result:
    if not periods or result.task_log is None or result.transfers is None:
        return replace(result, task_log=None)

    def during(log: np.ndarray) -> np.ndarray:
        overlaps = [(log["end_s"] >= start) & (log["start_s"] <= end) for start, end in periods]
        return np.asarray(log[np.any(overlaps, axis=0)])

    return replace(result, task_log=during(result.task_log), transfers=during(result.transfers))


def _check_copies(name: str, scheduler: Scheduler) -> None:
    try:
        deepcopy(scheduler)
    except (TypeError, RuntimeError) as error:
        raise InputError(
            f"{name}: cannot be copied for each run ({error}); create such members in `reset`"
        ) from None
