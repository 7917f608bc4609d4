"""The SimPy processes that break executors and repair them."""

from collections import Counter

import numpy as np

from sched_sim._cluster.cluster import Failures
from sched_sim._cluster.feasibility import MOST_LIFETIMES_PER_TASK
from sched_sim._core.engine import Engine, Steps
from sched_sim._core.jobs.packed import MICROSECONDS
from sched_sim._core.rows import ExecutorRow
from sched_sim._core.state import NEVER, NONE, Status
from sched_sim._processes.executors import Executors
from sched_sim.jit.tables import array_of
from workloads import InputError
from workloads.io.errors import counted

_MOST_LOSSES = 100  # of one very long task
_MOST_WITHOUT_PROGRESS = 10_000  # failures


class RandomFailures:
    """Failures strike executor numbers whatever they are doing, so all schedulers fare alike."""

    def __init__(self, engine: Engine, executors: Executors, settings: Failures) -> None:
        self._env, self._state, self._executors = engine.env, engine.state, executors
        self._lifetime_s, self._repair_s = settings.mean_time_to_failure_s, settings.mean_repair_s
        self._losses: Counter[tuple[int, int, int]] = Counter()  # by job, stage and task
        self._last_resize_s = max((change.at_s for change in engine.cluster.capacity), default=0)
        self._progress: tuple[float, ...] = ()
        self._since_progress = 0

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
                elif executor.status != Status.OFFLINE:
                    self._refuse_a_standstill(executor)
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

    def _refuse_a_standstill(self, executor: ExecutorRow) -> None:
        """Failures never stop coming, so a run in which no task starts would not end by itself."""
        state, meta = self._state, self._state.meta
        progress = meta.arrived_jobs, meta.ended_stages, meta.ended_time, meta.lost_tasks
        is_waiting_for_a_time = (
            meta.pending_delays or meta.wake_at != NEVER or self._env.now < self._last_resize_s
        )
        if progress != self._progress or is_waiting_for_a_time or not meta.active_jobs:
            self._progress, self._since_progress = progress, 0
        self._since_progress += 1
        if self._since_progress < _MOST_WITHOUT_PROGRESS:
            return
        self._since_progress = 0
        if (array_of(state.executors)["status"] == Status.BUSY).any():
            return
        cause = "the scheduler waits for something that does not come"
        if meta.gathering != NONE or executor.status != Status.IDLE:
            stage = state.stages[executor.stage if meta.gathering == NONE else meta.gathering]
            cause = (
                f"job {state.jobs[stage.job].number}, stage {stage.position} needs "
                f"{counted(stage.gang, 'task slot')} at once, which it hardly ever has if each "
                f"fails every {self._lifetime_s:g} s and takes {self._repair_s:g} s to repair"
            )
        raise InputError(f"no task has started in {_MOST_WITHOUT_PROGRESS:,} failures: {cause}")
