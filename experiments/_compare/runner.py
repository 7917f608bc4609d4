"""Carrying out a comparison's runs, here or in worker processes."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy

from agents._internal import WorkerChoice, Workers
from experiments._compare.outcome import Run, can_chart, load_compiled_code, measure
from sched_sim import Scenario, Scheduler
from workloads import InputError
from workloads._internal import located

Task = tuple[str, int]  # a scheduler and a sequence

_TRIAL_S, _WORTH_WORKERS_S = 0.5, 6.0


class Runner:
    """Each run gets a new copy of its scheduler, so that no run depends on those before it."""

    def __init__(
        self, scenarios: Mapping[str, Scenario], schedulers: Mapping[str, Scheduler], charted: int
    ) -> None:
        for name, scheduler in schedulers.items():
            _check_copies(name, scheduler)
        self.schedulers = schedulers
        self._scenarios = scenarios
        self._charted = charted
        self._loaded: set[str] = set()

    def run(self, task: Task) -> Run:
        name, number = task
        scenario = self._scenarios[name]
        task_log = number == self._charted and can_chart(scenario, number)
        with located(f"{name}, sequence {number}"):
            if name not in self._loaded:
                load_compiled_code(deepcopy(self.schedulers[name]))
                self._loaded.add(name)
            return measure(scenario, deepcopy(self.schedulers[name]), number, task_log=task_log)[0]

    def run_all(self, tasks: Sequence[Task], workers: WorkerChoice) -> Iterator[tuple[Task, Run]]:
        """Workers take seconds to start, so unless they are asked for, short work stays here."""
        done, spent_s = 0, 0.0
        while workers is None and done < len(tasks):
            if spent_s > _TRIAL_S and spent_s / done * (len(tasks) - done) > _WORTH_WORKERS_S:
                break
            output = self.run(tasks[done])
            spent_s += output.cpu_s
            yield tasks[done], output
            done += 1
        rest = tasks[done:]
        with Workers(self, workers if len(rest) > 1 else 1) as pool:
            for index, output in pool.as_completed(Runner.run, rest):
                yield rest[index], output


def _check_copies(name: str, scheduler: object) -> None:
    if not isinstance(scheduler, Scheduler):
        raise InputError(f"{name}: must be a Scheduler object, not {scheduler!r}")
    try:
        deepcopy(scheduler)
    except (TypeError, RuntimeError) as error:
        raise InputError(
            f"{name}: cannot be copied for each run ({error}); create such members in `reset`"
        ) from None
