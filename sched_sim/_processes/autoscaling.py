"""The SimPy process that grows and shrinks the cluster as Spark's dynamic allocation does."""

from collections import defaultdict, deque
from math import ceil

import numpy as np

from sched_sim._cluster.cluster import Autoscaler
from sched_sim._core.engine import Engine, Steps
from sched_sim._core.event_queue.alarms import next_alarm_time
from sched_sim._core.jobs.backlog import Backlog, measure_backlog
from sched_sim._core.jobs.packed import MICROSECONDS
from sched_sim._core.state import NEVER, NONE, Status
from sched_sim._processes.executors import Executors
from sched_sim.jit.tables import array_of


class Autoscaling:
    """A machine is `step` slots that come and go together. Times are microseconds."""

    def __init__(self, engine: Engine, executors: Executors, settings: Autoscaler) -> None:
        self._engine, self._executors = engine, executors
        self._step = settings.step
        self._fewest, self._most = settings.minimum // self._step, settings.maximum // self._step
        self._start_up = round(settings.start_up_s * MICROSECONDS)
        self._idle_timeout = round(settings.idle_timeout_s * MICROSECONDS)
        self._period = round(settings.backlog_timeout_s * MICROSECONDS)
        sustained_s = settings.sustained_backlog_timeout_s or settings.backlog_timeout_s
        self._between_requests = round(sustained_s * MICROSECONDS)
        self._ratio = settings.allocation_ratio
        self._shuffles = _Shuffles(engine, settings) if settings.shuffle_tracking else None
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
                yield from self._until_the_next_check(now, due)
            elif due == NEVER:
                yield engine.next_arrival()
            else:
                yield engine.next_arrival() | engine.sleep_until(due)

    def _until_the_next_check(self, now: int, due: int) -> Steps:
        """The need is checked once a period, but not while nothing can have changed."""
        engine, state, period = self._engine, self._engine.state, self._period
        calm_until = min(due, next_alarm_time(state))
        checks = 1
        has_just_changed = state.meta.now == now  # then a decision may yet start a task
        if not has_just_changed and calm_until > now + 2 * period:
            changes = [engine.next_arrival(), self._executors.outage]
            if calm_until < NEVER:
                last_calm_check = now + (calm_until - now - 1) // period * period
                changes.append(engine.sleep_until(last_calm_check))
            yield engine.env.any_of(changes)
            checks = max(ceil((engine.now() - now) / period), 1)
        yield engine.sleep_until(min(due, now + checks * period))

    def _request(self, now: int) -> int:
        """Ask for more machines or cancel requests, and return how many the tasks could use."""
        state, backlog = self._engine.state, Backlog()
        self._engine.kernel(measure_backlog)(state, backlog)
        tasks = backlog.tasks + state.meta.in_motion
        slots = max(tasks * self._ratio, backlog.widest_gang)
        needed = min(max(ceil(slots / self._step), self._fewest), self._most)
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
            self._next_request = now + self._between_requests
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
        if self._shuffles:
            expiries = np.maximum(expiries, self._shuffles.kept_until(self._machines, last_used))
        first = np.argsort(expiries, kind="stable")[:spare]
        leaving = first[expiries[first] <= now]
        if len(leaving):
            numbers = self._machines[leaving].ravel().tolist()
            self._executors.remove(numbers)
            if self._shuffles:
                self._shuffles.forget(numbers)
            self._machines = np.delete(self._machines, leaving, axis=0)
        return int(expiries[first[len(leaving)]]) if len(leaving) < spare else NEVER


class _Shuffles:
    """Which slots hold shuffle data, as the task log shows: those that ran a stage with children.

    Spark also drops such data when the driver's garbage collector finds it, which is not modelled.
    """

    def __init__(self, engine: Engine, settings: Autoscaler) -> None:
        self._state, self._rows_read = engine.state, 0
        timeout_s = settings.shuffle_timeout_s
        self._timeout = None if timeout_s is None else round(timeout_s * MICROSECONDS)
        self._holders: set[int] = set()
        self._holders_by_job: dict[int, set[int]] = defaultdict(set)  # while the job runs

    def kept_until(self, machines: np.ndarray, last_used: np.ndarray) -> np.ndarray:
        self._read_the_log()
        in_use = set[int]().union(*self._holders_by_job.values())
        is_in_use = np.isin(machines, list(in_use)).any(axis=1)
        has_data = np.isin(machines, list(self._holders)).any(axis=1)
        timed_out = NEVER if self._timeout is None else last_used + self._timeout
        return np.where(is_in_use, NEVER, np.where(has_data, timed_out, 0))

    def forget(self, slots: list[int]) -> None:
        self._holders.difference_update(slots)

    def _read_the_log(self) -> None:
        state, outcomes = self._state, array_of(self._state.outcomes)
        tasks = array_of(state.log)[self._rows_read : state.meta.log_size]
        self._rows_read = state.meta.log_size
        first_stages = array_of(state.job_specs)["first_stage"][outcomes["spec"][tasks["job"]]]
        writes = array_of(state.stage_specs)["children"][first_stages + tasks["stage"]] > 0
        for job, slot in set(tasks[writes][["job", "executor"]].tolist()):
            self._holders.add(slot)
            self._holders_by_job[job].add(slot)
        for job in [job for job in self._holders_by_job if outcomes["end"][job] != NONE]:
            del self._holders_by_job[job]
