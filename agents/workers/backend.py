"""Where workers run: what a backend offers, and the one that uses this machine's processes."""

import os
import signal
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker as standard_tracker
from multiprocessing.connection import Connection, wait
from types import MappingProxyType
from typing import Any, ClassVar, Protocol, Self

import loky
from loky.backend import resource_tracker

from agents.workers.host import Host, message
from workloads import InputError

ONE_THREAD = MappingProxyType(
    dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
)


class WorkerError(RuntimeError):
    """A worker died, or could not start."""


class Link(Protocol):
    """The way to one `Host`. Its death shows only in `receive`, as a WorkerError."""

    def send(self, message: bytes) -> None: ...
    def receive(self) -> bytes: ...
    def stop(self) -> None: ...


class Backend(ABC):
    """Starts workers, and keeps idle ones for the next piece of work until it is closed."""

    is_local: ClassVar[bool]  # then this process can work too, and workers see its files

    def __init__(self, count: int | None) -> None:
        if count is not None and count < 1:
            raise InputError(f"workers must be at least 1, not {count}")
        self._idle: list[Link] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().stop()

    def take(self) -> Link:
        return self._idle.pop(0) if self._idle else self.start(replacing=False)

    def give_back(self, link: Link) -> None:
        self._idle.append(link)

    def warm_up(self, count: int, module: str) -> None:
        """Have workers import what they will need, while this process does the same."""
        while len(self._idle) < count:
            self._idle.append(self.start(replacing=False))
        for link in self._idle[:count]:
            link.send(message(Host.load, module))

    @property
    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def start(self, replacing: bool) -> Link: ...

    @abstractmethod
    def first_ready(self, links: Sequence[Any]) -> Link:
        """Wait for a link that has answered or died."""


class Processes(Backend):
    is_local = True

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._count = count

    @property
    def count(self) -> int:
        return self._count

    def start(self, replacing: bool) -> Link:
        return _Process()

    def first_ready(self, links: Sequence["_Process"]) -> Link:
        ready = wait([link.connection for link in links])
        return next(link for link in links if link.connection in ready)


class _Process:
    def __init__(self) -> None:
        # Unlike multiprocessing's, loky's processes do not run the user's script again.
        context = loky.backend.get_context("loky")
        self.connection, theirs = context.Pipe()
        self._process = context.Process(
            target=_serve, args=(theirs, os.getpid()), daemon=True, env=dict(ONE_THREAD)
        )
        with _children_deaf_to_ctrl_c():
            self._process.start()
        theirs.close()

    def send(self, message: bytes) -> None:
        with suppress(ConnectionError):
            self.connection.send_bytes(message)

    def receive(self) -> bytes:
        try:
            return bytes(self.connection.recv_bytes())
        except (EOFError, OSError):
            raise WorkerError("a worker process died, perhaps for lack of memory") from None

    def stop(self) -> None:
        if self._process.is_alive():  # SIGTERM could be caught by a user's code
            os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._process.join()
        self.connection.close()


@contextmanager
def _children_deaf_to_ctrl_c() -> Iterator[None]:
    """A child inherits the blocked signal, so it prints no traceback even while it starts."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    for tracker in (resource_tracker, standard_tracker):  # whose start would unblock it
        tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(connection: Connection, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    os.dup2(2, 1)  # standard output is for the parent's results
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    host = Host()
    with suppress(EOFError, OSError):
        while True:
            if reply := host.handle(connection.recv_bytes()):
                connection.send_bytes(reply)


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, and their task may be a long one."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
