"""Workers that each hold one object, and run functions on it. A dead one is replaced."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, Self, TypeVar

import loky

from agents.workers.backend import Backend, Link, Processes, WorkerError
from agents.workers.host import Host, message, outputs_in
from agents.workers.sent_code import users_sources
from workloads.io.errors import warn_about

Held = TypeVar("Held")
Task = TypeVar("Task")
Output = TypeVar("Output")

WorkerChoice = int | Backend | None  # a number of processes, a backend, or all cores

_ATTEMPTS = 3


def available_cores() -> int:
    return int(loky.cpu_count())


@contextmanager
def backend_for(workers: WorkerChoice) -> Iterator[Backend]:
    """A backend that is handed in stays open for its owner."""
    if isinstance(workers, Backend):
        yield workers
    else:
        with Processes(available_cores() if workers is None else workers) as processes:
            yield processes


class Workers(Generic[Held]):
    """Each worker gets its own copy of `held`. A single local one is this process itself."""

    def __init__(self, held: Held, workers: WorkerChoice = None, most: int | None = None) -> None:
        self._held = held
        self._opened = backend_for(workers)
        self._most = most
        self._setup: list[bytes] = []
        self._links: dict[int, Link] = {}  # by rank, as are the next two
        self._kept: dict[int, bytes] = {}
        self._asked: dict[int, bytes] = {}

    def __enter__(self) -> Self:
        self._backend = self._opened.__enter__()
        self.count = min(self._backend.count, self._most or self._backend.count)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_busy()
        while self._links:
            self._backend.give_back(self._links.popitem()[1])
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
        waiting = deque(enumerate(tasks))
        running: dict[int, tuple[int, int]] = {}  # by rank: the task, and its attempt

        def hand_out(rank: int) -> None:
            if waiting:
                index, task = waiting.popleft()
                running[rank] = index, 1
                self._ask(rank, function, [task])

        self._open(range(min(self.count, len(tasks))))
        for rank in range(self.count):
            hand_out(rank)
        while running:
            ranks = {self._links[rank]: rank for rank in running}
            rank = ranks[self._backend.first_ready(list(ranks))]
            index, attempt = running.pop(rank)
            if outputs := self._answer(rank, attempt):
                hand_out(rank)
                yield index, outputs[0]
            else:
                running[rank] = index, attempt + 1

    def deal(
        self, function: Callable[[Held, Task], Output], tasks: Sequence[Task], keep: bool = False
    ) -> list[Output]:
        """Like `map`, but task `i` always goes to worker `i % count`, which can keep state for it.

        Say `keep` where the tasks set that state: a dead worker's successor repeats them first.
        On one machine this process is worker 0, which saves the memory of one more.
        """
        hands = [tasks[rank :: self.count] for rank in range(min(self.count, len(tasks)))]
        others = range(int(self._backend.is_local), len(hands))
        self._open(others)
        if keep:
            self._kept.clear()
        for rank in others:
            self._ask(rank, function, hands[rank])
        outputs = [[function(self._held, task) for task in hand] for hand in hands[: others.start]]
        for rank in others:
            attempts = (self._answer(rank, attempt) for attempt in range(1, _ATTEMPTS + 1))
            outputs.append(next(filter(None, attempts)))
            if keep:
                self._kept[rank] = message(Host.repeat, function, hands[rank])
        return [outputs[index % self.count][index // self.count] for index in range(len(tasks))]

    def _open(self, ranks: range) -> None:
        self._stop_busy()
        new = [rank for rank in ranks if rank not in self._links]
        self._links |= {rank: self._backend.take() for rank in new}  # all start side by side
        if new and not self._setup:  # once, before this process's own work changes `held`
            sources = {} if self._backend.is_local else users_sources()
            self._setup = [message(Host.forget, sources), message(Host.hold, self._held)]
        for rank in new:
            self._set_up(rank)

    def _set_up(self, rank: int) -> None:
        for each in filter(None, [*self._setup, self._kept.get(rank)]):
            self._links[rank].send(each)

    def _ask(
        self, rank: int, function: Callable[[Held, Task], Output], tasks: Sequence[Task]
    ) -> None:
        self._asked[rank] = message(Host.run, function, tasks)
        self._links[rank].send(self._asked[rank])

    def _answer(self, rank: int, attempt: int) -> list[Any] | None:
        """Return the outputs, or None if the worker has died and a new one was asked."""
        try:
            reply = self._links[rank].receive()
        except WorkerError as error:
            if attempt == _ATTEMPTS:
                raise WorkerError(f"{error}; it was tried {_ATTEMPTS} times") from None
            warn_about("workers", [f"{error}; a new one repeats its work"])
            self._links[rank].stop()
            self._links[rank] = self._backend.start(replacing=True)
            self._set_up(rank)
            self._links[rank].send(self._asked[rank])
            return None
        del self._asked[rank]
        return outputs_in(reply)

    def _stop_busy(self) -> None:
        """After a failure, late answers would be mistaken for those of the next tasks."""
        while self._asked:
            self._links.pop(self._asked.popitem()[0]).stop()
