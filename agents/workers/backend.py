"""What a backend offers: workers, each of which is a `Host` in another process."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from types import MappingProxyType
from typing import Any, ClassVar, Self

from agents.workers.host import Host, step
from workloads import InputError

ONE_THREAD = MappingProxyType(
    dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
)


class WorkerError(RuntimeError):
    """A worker died, or could not start."""


class Remote(ABC):
    """One worker, as the process that gives it work sees it."""

    started: Future[Any]  # what to wait for while it is not ready
    setup: object = None  # the steps that gave it the object that it holds

    def is_ready(self) -> bool:
        """False while it waits for a machine."""
        return True

    @abstractmethod
    def submit(self, steps: Sequence[bytes]) -> Future[bytes]:
        """Ask for `Host.serve`. The future fails only if the worker dies."""

    @abstractmethod
    def stop(self) -> None: ...


class Backend(ABC):
    """Starts workers, and keeps them for the next piece of work until it is closed."""

    is_local: ClassVar[bool]  # then this process can work too, and workers see its files
    death: ClassVar[str]  # what to tell the user when a worker dies

    def __init__(self, count: int | None) -> None:
        if count is not None and count < 1:
            raise InputError(f"workers must be at least 1, not {count}")
        self.remotes: list[Remote] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self.remotes:
            self.remotes.pop().stop()

    def grow_to(self, count: int) -> None:
        while len(self.remotes) < count:
            self.remotes.append(self.start())

    def drop(self, remote: Remote) -> None:
        if remote in self.remotes:
            self.remotes.remove(remote)
            remote.stop()

    def warm_up(self, count: int, module: str) -> None:
        """Have workers import what they will need, while this process does the same."""
        self.grow_to(count)
        for remote in self.remotes[:count]:
            remote.submit([step(Host.load, module)])

    @property
    @abstractmethod
    def count(self) -> int:
        """The most workers to use."""

    @abstractmethod
    def start(self) -> Remote: ...


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
    """Set variables within the block, for the processes that a library starts there."""
    before = {key: os.environ[key] for key in values if key in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for key in values:
            os.environ.pop(key, None)
        os.environ.update(before)
