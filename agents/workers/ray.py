"""Workers as Ray actors. Ray is an extra, so it is imported late."""

import hashlib
import os
import signal
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agents.workers.backend import ONE_THREAD, Backend, Link, WorkerError
from agents.workers.host import Host
from agents.workers.pool import available_cores
from agents.workers.ray_start import connect, require_ray
from agents.workers.sent_code import OWN_PACKAGES
from workloads import InputError
from workloads.io.errors import counted, warn_about

_START_TIMEOUT_S = 120


class Ray(Backend):
    """Workers on Ray, to pass as `workers` to `train`, `tune` or `compare`.

    `address` is HOST:PORT or "auto". Without one, a connection that `ray.init` has made is used,
    or else Ray is started on 127.0.0.1. `count` defaults to the cluster's free CPUs. Use it in a
    `with` block, whose end stops the workers and whatever was started for them.
    """

    is_local = False

    def __init__(self, address: str | None = None, count: int | None = None) -> None:
        super().__init__(count)
        require_ray()
        self._address, self._wanted = address, count
        self._count: int | None = None
        self._has_connected = False

    @property
    def count(self) -> int:
        """The number of workers. Asking for it connects."""
        if self._count is None:
            self._count = self._connect()
        return self._count

    def close(self) -> None:
        super().close()
        if self._has_connected:
            import ray

            ray.shutdown()
        self._count, self._has_connected = None, False

    def _connect(self) -> int:
        import ray

        if not ray.is_initialized():
            handler = signal.getsignal(signal.SIGTERM)
            connect(self._address, self._wanted or available_cores())
            self._has_connected = True
            if handler is not None and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, handler)  # Ray has put in its own
        elif self._address:
            raise InputError("this process is connected to Ray already; leave out the address")
        cpus = int(ray.cluster_resources().get("CPU", 0))
        if not cpus:
            raise InputError("the Ray cluster has no CPUs")
        if self._wanted and self._wanted > cpus:
            warn_about("workers", [f"the Ray cluster has only {counted(cpus, 'CPU')}"])
        return min(self._wanted or int(ray.available_resources().get("CPU", 0)) or cpus, cpus)

    def start(self, replacing: bool) -> Link:
        import ray

        # A successor claims no CPU, so that the run goes on even if a whole node was lost.
        actor = ray.remote(_RemoteHost).options(
            num_cpus=0 if replacing else 1,
            scheduling_strategy="SPREAD",
            runtime_env={"env_vars": dict(ONE_THREAD)},
        )
        return _Actor(actor.remote())

    def first_ready(self, links: Sequence["_Actor"]) -> Link:
        import ray

        for link in links:
            link.check_start()
        (ready,), _ = ray.wait([link.reply for link in links])
        return next(link for link in links if link.reply == ready)


class _RemoteHost(Host):
    def code(self) -> str:
        os.dup2(2, 1)  # Ray passes both on, and standard output is for the driver's results
        return _own_code()


class _Actor:
    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self._code = self.reply = handle.code.remote()

    def send(self, message: bytes) -> None:
        self.reply = self._handle.handle.remote(message)

    def check_start(self) -> None:
        import ray

        if self._code is None:
            return
        if not ray.wait([self._code], timeout=_START_TIMEOUT_S)[0]:
            raise InputError(f"no CPU of the Ray cluster came free in {_START_TIMEOUT_S} s")
        code, self._code = self._code, None
        try:
            is_same = ray.get(code) == _own_code()
        except ray.exceptions.RayError as error:
            if "ModuleNotFoundError" not in str(error):
                return  # a death, which `receive` reports
            is_same = False
        if not is_same:
            raise InputError("every Ray node needs this same version of dag-sched-sim installed")

    def receive(self) -> bytes:
        import ray

        self.check_start()
        try:
            return bytes(ray.get(self.reply))
        except ray.exceptions.RayError as error:
            raise WorkerError(f"a Ray worker died ({type(error).__name__})") from None

    def stop(self) -> None:
        import ray

        ray.kill(self._handle)


def _own_code() -> str:
    """Other code on another node would give other results, without any sign."""
    folders = (Path(__file__).parents[2] / package for package in OWN_PACKAGES)
    sources = sorted(path.read_bytes() for folder in folders for path in folder.rglob("*.py"))
    return hashlib.sha256(b"\0".join(sources)).hexdigest()
