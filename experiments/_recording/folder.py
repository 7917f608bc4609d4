"""A recording's folder. Its event logs are the only record of which runs are done."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from experiments._report.report import read_stored
from sched_sim.settings import Settings
from workloads import InputError, Workload, load
from workloads.io.files import LOCK_FILE, exclusive, write_atomically

WORKLOAD_FILE = "workload.json"
_MARKER = "recording.json"


class _Marker(Settings):
    format: str = "dag-sched-sim recording"
    version: int = 1


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Hold a folder that is new, or that an earlier recording made."""
    marker = folder / _MARKER
    with exclusive(folder):
        if marker.exists():
            read_stored(marker, _Marker)
        elif any(path.name != LOCK_FILE for path in folder.iterdir()):
            raise InputError(f"{folder}: is not empty, and holds no recording; choose another one")
        else:
            write_atomically(marker, _Marker().model_dump_json())
        yield


def logs_at(folder: Path, level: int) -> Path:
    return folder / "logs" / f"level-{level}"


def read_logs(logs: Path) -> Iterator[Workload]:
    """Read each application. One that was stopped before it finished a job has nothing to give."""
    for path in sorted(logs.glob("[!.]*")):
        with suppress(InputError):
            yield load(path, format="spark")
