"""The SimPy process that grows and shrinks the cluster as Spark's dynamic allocation does."""

from collections import deque

import numpy as np

from sched_sim._cluster.cluster import Autoscaler
from sched_sim._core.engine import Engine, Steps
from sched_sim._core.jobs.backlog import Backlog, measure_backlog
from sched_sim._core.packed import MICROSECONDS
from sched_sim._core.state import NEVER, Status
from sched_sim._jit.tables import array_of
from sched_sim._processes.executors import Executors


class Autoscaling:
    """A machine is `step` slots that come and go together. Times are microseconds."""

    def __init__(self, engine: Engine, executors: Executors, settings: Autoscaler) -> None:
        self._engine, self._executors = engine, executors
        self._step = settings.step
        self._fewest, self._most = settings.minimum // self._step, settings.maximum // self._step
        self._start_up = round(settings.start_up_s * MICROSECONDS)
        self._idle_timeout = round(settings.idle_timeout_s * MICROSECONDS)
        self._period = round(settings.backlog_timeout_s * MICROSECONDS)
        self._machines = np.arange(self._executors.size(0)).reshape(-1, self._step)
        self._deliveries: deque[int] = deque()  # when each requested machine will be there
        self._next_request = NEVER
        self._request_size = 1

    def run(self) -> Steps:
        engine = self._engine
        while True:
            now = engine.now()
            needed = self._request(now)
            self._deliver(now)
            next_expiry = self._release(now, needed)
            due = min(self._next_request, next_expiry, next(iter(self._deliveries), NEVER))
            if engine.state.meta.active_jobs:
                yield engine.sleep_until(min(due, now + self._period))
            elif due == NEVER:
                yield engine.next_arrival()
            else:
                yield engine.next_arrival() | engine.sleep_until(due)

    def _request(self, now: int) -> int:
        """Ask for more machines or cancel requests, and return how many the tasks could use."""
        state, backlog = self._engine.state, Backlog()
        self._engine.kernel(measure_backlog)(state, backlog)
        tasks = backlog.tasks + state.meta.in_motion
        needed = min(max(-(-tasks // self._step), self._fewest), self._most)
        missing = needed - len(self._machines) - len(self._deliveries)
        for _ in range(min(-missing, len(self._deliveries))):
            self._deliveries.pop()
        if missing <= 0:
            self._next_request, self._request_size = NEVER, 1
            return needed
        if self._next_request == NEVER:
            self._next_request = min(backlog.since, now) + self._period
        if now >= self._next_request:
            self._deliveries += [now + self._start_up] * min(self._request_size, missing)
            self._request_size = 2 * self._request_size if missing > self._request_size else 1
            self._next_request = now + self._period
        return needed

    def _deliver(self, now: int) -> None:
        count = 0
        while self._deliveries and self._deliveries[0] <= now:
            self._deliveries.popleft()
            count += 1
        if count:
            slots = np.reshape(self._executors.add(0, count * self._step), (count, self._step))
            self._machines = np.concatenate([self._machines, slots])

    def _release(self, now: int, needed: int) -> int:
        """Release the machines that have been idle for too long, and return the next such time."""
        spare = len(self._machines) - needed
        if spare <= 0:
            return NEVER
        slots = array_of(self._engine.state.executors)
        is_idle = (slots["status"][self._machines] <= Status.IDLE).all(axis=1)
        last_used = slots["used_until"][self._machines].max(axis=1)
        expiries = np.where(is_idle, last_used + self._idle_timeout, NEVER)
        first = np.argsort(expiries, kind="stable")[:spare]
        leaving = first[expiries[first] <= now]
        if len(leaving):
            self._executors.remove(self._machines[leaving].ravel().tolist())
            self._machines = np.delete(self._machines, leaving, axis=0)
        return int(expiries[first[len(leaving)]]) if len(leaving) < spare else NEVER
