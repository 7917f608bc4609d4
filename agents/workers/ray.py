"""Workers as Ray actors. Ray is an extra, so it is imported late."""

import hashlib
import os
import signal
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from agents.workers.backend import ONE_THREAD, Backend, Remote
from agents.workers.host import Host
from agents.workers.pool import available_cores
from agents.workers.ray_start import connect, require_ray
from agents.workers.sent_code import OWN_FOLDER, OWN_PACKAGES
from workloads import InputError


class Ray(Backend):
    """Workers on Ray, to pass as `workers` to `train`, `tune` or `compare`.

    `address` is HOST:PORT or "auto" on a node of the cluster, and ray://HOST:PORT elsewhere.
    Without one, a connection that `ray.init` has made is used, or else Ray is started on
    127.0.0.1. `count` defaults to the cluster's free CPUs. Ask for more, and workers are used as
    an autoscaler adds nodes. Use it in a `with` block, whose end stops all that it started.
    """

    is_local = False
    death = "a Ray worker died"

    def __init__(self, address: str | None = None, count: int | None = None) -> None:
        super().__init__(count)
        require_ray()
        self._address, self._wanted = address, count
        self._count: int | None = None
        self._has_connected = False

    @property
    def count(self) -> int:
        """The number of workers to ask for. Reading it connects."""
        import ray

        if self._count is None:
            self._connect()
            free, all_cpus = ray.available_resources(), ray.cluster_resources()
            self._count = self._wanted or int(free.get("CPU") or all_cpus.get("CPU", 0)) or 1
        return self._count

    def close(self) -> None:
        super().close()
        if self._has_connected:
            import ray

            ray.shutdown()
        self._count, self._has_connected = None, False

    def start(self) -> Remote:
        return _Actor()

    def _connect(self) -> None:
        import ray

        if not ray.is_initialized():
            handler = signal.getsignal(signal.SIGTERM)
            connect(self._address, self._wanted or available_cores())
            self._has_connected = True
            if handler is not None and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, handler)  # Ray has put in its own
        elif self._address:
            raise InputError("this process is connected to Ray already; leave out the address")


class _RayHost(Host):
    def begin(self, working_folder: Path) -> str:
        os.dup2(2, 1)  # Ray passes both on, and standard output is for the driver's results
        with suppress(OSError):  # another machine need not have it
            os.chdir(working_folder)
        return _own_code()


class _Actor(Remote):
    def __init__(self) -> None:
        import ray

        options = {"scheduling_strategy": "SPREAD", "runtime_env": {"env_vars": dict(ONE_THREAD)}}
        self._handle = ray.remote(_RayHost).options(num_cpus=1, **options).remote()
        self.started = self._handle.begin.remote(Path.cwd()).future()
        self._is_checked = False

    def is_ready(self) -> bool:
        if self.started.done() and not self._is_checked:
            if error := self.started.exception():
                differs = "ModuleNotFoundError" in str(error)  # or it died, as its work will show
            else:
                differs = self.started.result() != _own_code()
            if differs:
                raise InputError("every Ray node needs this same version of dag-sched-sim")
            self._is_checked = True
        return self._is_checked

    def submit(self, steps: Sequence[bytes]) -> Future[bytes]:
        reply: Future[bytes] = self._handle.serve.remote(steps).future()
        return reply

    def stop(self) -> None:
        import ray

        ray.kill(self._handle)


def _own_code() -> str:
    """Other code on another node would give other results, without any sign."""
    folders = (OWN_FOLDER / package for package in OWN_PACKAGES)
    sources = sorted(path.read_bytes() for folder in folders for path in folder.rglob("*.py"))
    return hashlib.sha256(b"\0".join(sources)).hexdigest()
