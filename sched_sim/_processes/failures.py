"""The SimPy processes that break executors and repair them."""

from collections import Counter

import numpy as np

from sched_sim._cluster.cluster import Failures
from sched_sim._cluster.feasibility import MOST_LIFETIMES_PER_TASK
from sched_sim._core.engine import Engine, Steps
from sched_sim._core.jobs.packed import MICROSECONDS
from sched_sim._core.rows import ExecutorRow
from sched_sim._core.state import Status
from sched_sim._processes.executors import Executors
from sched_sim.jit.tables import array_of
from workloads import InputError

_MOST_LOSSES, _MOST_BREAK_UPS = 100, 10_000  # of one very long task, and of one gang


class RandomFailures:
    """Failures strike executor numbers whatever they are doing, so all schedulers fare alike."""

    def __init__(self, engine: Engine, executors: Executors, settings: Failures) -> None:
        self._env, self._state, self._executors = engine.env, engine.state, executors
        self._lifetime_s, self._repair_s = settings.mean_time_to_failure_s, settings.mean_repair_s
        self._losses: Counter[tuple[int, int, int]] = Counter()  # by job, stage and task
        self._break_ups: Counter[tuple[int, int, int]] = Counter()  # by job, stage and progress

    def run(self, rng: np.random.Generator) -> Steps:
        """Strike the first executors, and as the cluster grows, blocks that double their number."""
        numbers, draws = range(len(self._executors.kinds)), rng
        while True:
            self._env.process(self._strike(numbers, draws))
            while len(self._executors.kinds) <= numbers.stop:
                yield self._executors.growth
            numbers, draws = range(numbers.stop, 2 * numbers.stop), rng.spawn(1)[0]

    def _strike(self, numbers: range, rng: np.random.Generator) -> Steps:
        """The draws run from time 0, so they do not depend on when the cluster grew."""
        env, executors, at_s = self._env, self._executors, 0.0
        while True:
            at_s += rng.exponential(self._lifetime_s / len(numbers))
            number = numbers[rng.integers(len(numbers))]
            repair_s = rng.exponential(self._repair_s)
            if at_s < env.now:
                continue
            yield env.timeout(at_s - env.now)
            if number < len(executors.kinds) and number not in executors.broken:
                executor = self._state.executors[number]
                if executor.status == Status.BUSY:
                    self._refuse_endless_retries(executor)
                elif executor.status in (Status.MOVING, Status.WAITING):
                    self._refuse_endless_gathering(executor)
                executors.fail(number)
                env.process(self._repair_after(number, repair_s))

    def _repair_after(self, number: int, seconds: float) -> Steps:
        yield self._env.timeout(seconds)
        self._executors.repair(number)

    def _refuse_endless_retries(self, executor: ExecutorRow) -> None:
        """A task keeps its draw when it runs again, so a very long one would never get through."""
        seconds = (executor.due - executor.since) / MICROSECONDS
        if seconds <= MOST_LIFETIMES_PER_TASK * self._lifetime_s:
            return
        job, stage = self._state.jobs[executor.job].number, self._state.stages[executor.stage]
        task = job, stage.position, executor.task
        self._losses[task] += 1
        if self._losses[task] == _MOST_LOSSES:
            raise InputError(
                f"job {job}, stage {stage.position}: a task of {seconds:g} s was lost "
                f"{_MOST_LOSSES} times, and would hardly ever finish on executors "
                f"that fail every {self._lifetime_s:g} s"
            )

    def _refuse_endless_gathering(self, executor: ExecutorRow) -> None:
        """While no task runs, only failures keep a gang from starting."""
        job, stage = self._state.jobs[executor.job].number, self._state.stages[executor.stage]
        if stage.gang == 1 or (array_of(self._state.executors)["status"] == Status.BUSY).any():
            return
        gang = job, stage.position, stage.ended
        self._break_ups[gang] += 1
        if self._break_ups[gang] == _MOST_BREAK_UPS:
            raise InputError(
                f"job {job}, stage {stage.position}: it needs {stage.gang} task slots at once, and "
                f"{_MOST_BREAK_UPS:,} failures have struck while it gathered them. So many hardly "
                f"ever work together if each fails every {self._lifetime_s:g} s and takes "
                f"{self._repair_s:g} s to repair"
            )
