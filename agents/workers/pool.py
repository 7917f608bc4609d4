"""Workers that each hold one object, and run functions on it. They may come and go."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import loky

from agents.workers.backend import Backend, Remote, WorkerError
from agents.workers.host import Host, outputs_in, step
from agents.workers.processes import Processes
from agents.workers.sent_code import users_sources
from workloads import InputError
from workloads.io.errors import warn_about

Held = TypeVar("Held")
Task = TypeVar("Task")
Output = TypeVar("Output")

WorkerChoice = int | Backend | None  # a number of processes, a backend, or all cores

_ATTEMPTS = 3
_START_TIMEOUT_S = 600  # a cluster may first have to rent a machine


def available_cores() -> int:
    return int(loky.cpu_count())


def backend_for(workers: WorkerChoice) -> AbstractContextManager[Backend]:
    """A backend that is handed in stays open for its owner."""
    if isinstance(workers, Backend):
        return nullcontext(workers)
    return Processes(available_cores() if workers is None else workers)


@dataclass
class _Batch:
    """Tasks that go to one worker together."""

    number: int
    run: bytes  # the step that runs them
    remote: Remote | None = None  # that it was last sent to
    follows: "_Batch | None" = None  # whose state it needs
    deaths: int = 0


class Workers(Generic[Held]):
    """Each worker gets its own copy of `held`. A single local one is this process itself."""

    def __init__(self, held: Held, workers: WorkerChoice = None, most: int | None = None) -> None:
        self._held = held
        self._opened = backend_for(workers)
        self._most = most
        self._running: dict[Future[bytes], tuple[Remote, _Batch]] = {}
        self._kept: dict[int, _Batch] = {}  # by number: those that left state in their workers

    def __enter__(self) -> Self:
        self._backend = self._opened.__enter__()
        self.count = min(self._backend.count, self._most or self._backend.count)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_busy()
        self._opened.__exit__(None, None, None)

    def map(self, function: Callable[[Held, Task], Output], tasks: Sequence[Task]) -> list[Output]:
        outputs = dict(self.as_completed(function, tasks))
        return [outputs[index] for index in range(len(tasks))]

    def as_completed(
        self, function: Callable[[Held, Task], Output], tasks: Sequence[Task]
    ) -> Iterator[tuple[int, Output]]:
        """Yield (position of the task, output) as the tasks finish."""
        if self.count == 1 and self._backend.is_local:
            yield from enumerate(function(self._held, task) for task in tasks)
            return
        self._stop_busy()
        waiting = deque(_Batch(k, step(Host.run, function, [task])) for k, task in enumerate(tasks))
        for number, (output,) in self._finish(waiting, min(self.count, len(tasks))):
            yield number, output

    def deal(
        self, function: Callable[[Held, Task], Output], tasks: Sequence[Task], keep: bool = False
    ) -> list[Output]:
        """Like `map`, but each worker gets an equal share at once, and can keep state for it.

        Say `keep` where the tasks set that state. Until the next such call, task `i` goes to the
        worker that had task `i`, or to one that first repeats it. On one machine this process
        takes the first share, which saves the memory of one more.
        """
        self._stop_busy()
        if keep:
            self._kept = {}
        shares = [tasks[first :: self.count] for first in range(min(self.count, len(tasks)))]
        own = shares[:1] if self._backend.is_local else []
        batches = [
            _Batch(number, step(Host.run, function, share), follows=self._kept.get(number))
            for number, share in enumerate(shares[len(own) :], start=len(own))
        ]
        waiting = deque(batches)
        self._backend.grow_to(len(batches))
        self._hand_out(waiting)
        outputs = dict(enumerate([function(self._held, task) for task in share] for share in own))
        outputs.update(self._finish(waiting, len(batches)))
        if keep:
            self._kept = {batch.number: batch for batch in batches}
        return [outputs[index % self.count][index // self.count] for index in range(len(tasks))]

    def _finish(self, waiting: deque[_Batch], workers: int) -> Iterator[tuple[int, list[Any]]]:
        """Yield each batch's number and outputs, with as many of the workers as are there."""
        while waiting or self._running:
            self._backend.grow_to(workers)
            starting = [each.started for each in self._backend.remotes if not each.is_ready()]
            self._hand_out(waiting)
            timeout_s = None if self._running else _START_TIMEOUT_S
            done, _ = wait([*self._running, *starting], timeout_s, FIRST_COMPLETED)
            if not done:
                raise InputError(f"no CPU of the cluster came free in {_START_TIMEOUT_S} s")
            for reply in done & self._running.keys():
                remote, batch = self._running[reply]
                if reply.exception():
                    self._note_death(remote, batch)
                    waiting.appendleft(batch)
                    del self._running[reply]
                else:
                    outputs = outputs_in(reply.result())
                    del self._running[reply]
                    yield batch.number, outputs

    def _hand_out(self, waiting: deque[_Batch]) -> None:
        """Send batches to the workers that have their state, and the others to idle workers."""
        ready = [remote for remote in self._backend.remotes if remote.is_ready()]
        for batch in list(waiting) if self._kept else ():
            if batch.follows and (keeper := batch.follows.remote) and keeper in ready:
                waiting.remove(batch)
                self._send(batch, keeper)
        busy = {remote for remote, _ in self._running.values()}
        for remote in ready:
            if waiting and remote not in busy and len(self._running) < self.count:
                self._send(waiting.popleft(), remote)

    def _send(self, batch: _Batch, remote: Remote) -> None:
        steps = [] if remote.setup is self._setup else [*self._setup]
        if batch.follows and batch.follows.remote is not remote:
            steps.append(batch.follows.run)
            batch.follows.remote = remote
        batch.remote, remote.setup = remote, self._setup
        self._running[remote.submit([*steps, batch.run])] = remote, batch

    @cached_property
    def _setup(self) -> list[bytes]:
        """The steps that give a worker `held`, pickled before this process's work changes it."""
        sources = {} if self._backend.is_local else users_sources()
        return [step(Host.start_over, sources), step(Host.hold, self._held)]

    def _note_death(self, remote: Remote, batch: _Batch) -> None:
        self._backend.drop(remote)
        batch.deaths += 1
        if batch.deaths == _ATTEMPTS:
            raise WorkerError(f"{self._backend.death}; it was tried {_ATTEMPTS} times")
        warn_about("workers", [f"{self._backend.death}; another repeats its work"])

    def _stop_busy(self) -> None:
        """After an error or an interrupt, nobody wants what the workers are still doing."""
        while self._running:
            _, (remote, _) = self._running.popitem()
            self._backend.drop(remote)
