"""The flags that say where the work runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from experiments._cli.options import running

if TYPE_CHECKING:
    from agents.workers.pool import WorkerChoice


@dataclass(frozen=True)
class BackendFlags:
    workers: Annotated[
        int | None, running("Processes to use. Default: all cores, or Ray's free CPUs.", "N")
    ] = None
    backend: Annotated[str | None, running("local (the default) or ray.", "NAME")] = None
    address: Annotated[
        str | None, running("The Ray cluster to join, or auto. Default: start one.", "HOST:PORT")
    ] = None


@contextmanager
def workers_from(flags: BackendFlags, needing: str | None = None) -> Iterator["WorkerChoice"]:
    """Keep one set of workers for the whole command. They import `needing` in the meantime."""
    from agents import Ray
    from agents.workers.pool import available_cores
    from agents.workers.processes import Processes
    from workloads import InputError
    from workloads.io.errors import unknown_name

    name = flags.backend or ("local" if flags.address is None else "ray")
    if name not in ("local", "ray"):
        raise InputError(f"--backend: {unknown_name('backend', name, ('local', 'ray'))}")
    if name == "ray":
        with Ray(flags.address, flags.workers) as ray:
            yield ray
    elif flags.address is not None:
        raise InputError("--address goes with --backend ray")
    elif flags.workers is None:
        yield None
    else:
        with Processes(flags.workers) as processes:
            if needing and flags.workers > 1:
                processes.warm_up(min(flags.workers, available_cores()), needing)
            yield processes
