"""Workers as processes on this machine.

loky starts them, since it does not run the user's script again as multiprocessing does. Its
executors do not fit: they replace a worker whose memory has grown, and with it what it holds.
"""

import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker as standard_tracker
from multiprocessing.connection import Connection

import loky
from loky.backend import resource_tracker

from agents.workers.backend import ONE_THREAD, Backend, Remote, environment
from agents.workers.host import Host


class Processes(Backend):
    is_local = True
    death = "a worker process died, perhaps for lack of memory"

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._count = count

    @property
    def count(self) -> int:
        return self._count

    def start(self) -> Remote:
        return _Process()


class _Process(Remote):
    def __init__(self) -> None:
        context = loky.backend.get_context("loky")
        self._connection, theirs = context.Pipe()
        self._reader = ThreadPoolExecutor(1)
        self._process = context.Process(
            target=_serve, args=(theirs, os.getpid()), daemon=True, env=dict(ONE_THREAD)
        )
        # Otherwise a `random.py` in the working folder would stand in for Python's own.
        with environment({"PYTHONSAFEPATH": "1"}), _children_deaf_to_ctrl_c():
            self._process.start()
        theirs.close()

    def submit(self, steps: Sequence[bytes]) -> Future[bytes]:
        with suppress(ConnectionError):  # the reader finds that it has died
            self._connection.send(steps)
        return self._reader.submit(self._connection.recv_bytes)

    def stop(self) -> None:
        if self._process.is_alive():  # SIGTERM could be caught by a user's code
            os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._process.join()
        self._reader.shutdown(wait=False)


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
            connection.send_bytes(host.serve(connection.recv()))


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, and their task may be a long one."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
