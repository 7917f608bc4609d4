"""Starting or joining Ray without any of its calls to the outside."""

import logging
import socket
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from importlib import reload
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from agents.workers.backend import environment
from agents.workers.sent_code import OWN_FOLDER
from workloads import InputError
from workloads.io.errors import quoted

_ENVIRONMENT = (
    ("RAY_USAGE_STATS_ENABLED", "0"),
    # On any system, this makes a node's address 127.0.0.1. Otherwise Ray finds the address by
    # connecting a socket to a public DNS server, and then listens on all interfaces.
    ("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0"),
    ("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0"),  # which would install packages for each worker
)
_CONNECT_TIMEOUT_S = 10
_OBJECT_STORE_BYTES = 200 * 2**20  # it holds only messages; Ray's default is 30% of the memory


def require_ray() -> None:
    if find_spec("ray") is None:
        raise InputError(
            'the Ray backend needs the extra `ray`: run pip install ".[ray]" in a clone'
        )


@contextmanager
def loopback_only() -> Iterator[dict[str, Any]]:
    """Yield the settings with which nodes keep to 127.0.0.1. They hold only inside this block."""
    # Even without the dashboard and with usage statistics off, Ray starts a server that asks
    # three clouds' metadata addresses where it runs. It goes without, if the port is taken.
    try:
        with environment(dict(_ENVIRONMENT)), socket.create_server(("127.0.0.1", 0)) as taken:
            _reread_environment()
            yield {
                "include_dashboard": False,
                "dashboard_host": "127.0.0.1",
                "dashboard_port": taken.getsockname()[1],
                "num_gpus": 0,
                "resources": {"TPU": 0},  # finding one would ask a metadata address too
                "object_store_memory": _OBJECT_STORE_BYTES,
            }
    finally:
        _reread_environment()


def _reread_environment() -> None:
    if constants := sys.modules.get("ray._private.ray_constants"):  # which reads it on import
        reload(constants)


def connect(address: str | None, cpus: int) -> None:
    """Join the cluster at `address`, or start one with `cpus` on this machine."""
    if address not in (None, "auto"):
        _check_listening(str(address))
    # Ray puts the working folder first on its workers' import path, with any `workloads.py` in it.
    with loopback_only() as settings, chdir(OWN_FOLDER):
        import ray

        own = {"address": "local", "num_cpus": cpus, **settings}
        try:
            ray.init(**({"address": address} if address else own), logging_level=logging.CRITICAL)
        except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            ray.shutdown()
            what = f"join the Ray cluster at {address}" if address else "start Ray"
            raise InputError(f"cannot {what}: {error.__cause__ or error}") from None


def _check_listening(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    try:
        parts = urlsplit("//" + address.removeprefix("ray://"))
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port):
        raise InputError(
            f"the address of Ray is HOST:PORT, ray://HOST:PORT or auto, not {quoted(address)}"
        )
    try:
        socket.create_connection((host, port), _CONNECT_TIMEOUT_S).close()
    except (OSError, UnicodeError) as error:
        raise InputError(f"no Ray cluster answers at {address}: {error}") from None
