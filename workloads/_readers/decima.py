"""The TPC-H profiles of Decima's simulator: a folder per input size, two arrays per query."""

import io
import pickle
import pickletools
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from workloads._model.durations import Profile
from workloads._model.jobs import Job, Stage
from workloads._model.workload import Workload
from workloads.io.errors import InputError, located

_LEVELS = (5, 10, 20, 40, 50, 60, 80, 100)
_TASK_COUNT_LEVEL = 2
_WARM_UP_MS = 1000  # Decima's stand-in where no fresh duration was measured
# Numbers, lists, dicts and small memo slots, which are nearly all of a profile.
_FIXED_SIZE_OPCODES = re.compile(rb"(?s)(?:[Kqh].|M..|J....|G.{8}|r..\0\0|[](}aesu])*+")


class _Inert:
    """Stands in for the array around the pickled dict, so that no numpy code sees the pickle."""

    def __init__(self, *_: object) -> None:
        self.state: Any = None

    def __setstate__(self, state: object) -> None:
        self.state = state


class _ProfileUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if (module.replace("._core.", ".core."), name) in {
            ("numpy.core.multiarray", "_reconstruct"),
            ("numpy", "ndarray"),
            ("numpy", "dtype"),
        }:
            return _Inert
        raise InputError(f"the pickle asks for {module}.{name}, which a profile does not need")


def _duration_files(folder: Path) -> list[Path]:
    found = [*folder.glob("task_duration_*.npy"), *folder.glob("*/task_duration_*.npy")]
    return sorted(found, key=lambda path: (_numbers(path.parent.name), _numbers(path.name), path))


def _numbers(name: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"[0-9]+", name)]


def looks_like_decima(path: Path) -> bool:
    return path.is_dir() and bool(_duration_files(path))


def read_decima(folder: Path) -> Workload:
    jobs = [_read_job(path) for path in _duration_files(folder)]
    if not jobs:
        raise InputError(f"{folder}: not a folder with Decima's task_duration_*.npy files")
    return Workload(jobs, name=str(folder), format="decima", executors=50, move_delay_s=2.0)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    with located(path):
        try:
            yield
        except (InputError, OSError):
            raise
        except Exception as error:  # a damaged pickle can raise nearly anything
            raise InputError(f"not a Decima profile ({error!r:.200})") from None


def _read_job(durations_path: Path) -> Job:
    query = durations_path.stem.removeprefix("task_duration_")
    edges_path = durations_path.with_name(f"adj_mat_{query}.npy")
    with _reading(edges_path):
        edges = np.load(edges_path, allow_pickle=False)
        if edges.ndim != 2 or edges.shape[0] != edges.shape[1]:
            raise InputError(f"the matrix must be square, not {edges.shape}")
    with _reading(durations_path):
        recorded = _unpickle(durations_path)
        stages = []
        for position, column in enumerate(edges.T):
            with located(f"stage {position}"):
                stages.append(_stage(recorded[position], tuple(np.flatnonzero(column).tolist())))
    with _reading(edges_path):
        return Job(f"tpch-{durations_path.resolve().parent.name}-{query}", stages)


def _unpickle(path: Path) -> Any:
    with path.open("rb") as file:
        if np.lib.format.read_magic(file) == (1, 0):
            np.lib.format.read_array_header_1_0(file)
        else:
            np.lib.format.read_array_header_2_0(file)
        pickled = file.read()
    _check_sizes(pickled)
    (recorded,) = _ProfileUnpickler(io.BytesIO(pickled), encoding="latin1").load().state[-1]
    return recorded


def _check_sizes(pickled: bytes) -> None:
    """Refuse lengths and memo slots beyond the data: a damaged byte can ask for gigabytes."""
    stream = io.BytesIO(pickled)
    while skipped := _FIXED_SIZE_OPCODES.match(pickled, stream.tell()):
        stream.seek(skipped.end())
        opcode, argument, _ = next(pickletools.genops(stream))  # raises on a length past the end
        if opcode.name == "STOP":
            return
        if opcode.name.endswith(("PUT", "FRAME")) and int(argument or 0) > len(pickled):
            raise InputError("the pickle is damaged")


def _stage(recorded: Any, parents: tuple[int, ...]) -> Stage:
    fresh, first, rest = (recorded[key] for key in ("fresh_durations", "first_wave", "rest_wave"))
    # The recorded first wave includes the fresh tasks. Where nothing else is left of it, the
    # level below stands in.
    warm: dict[int, list[float]] = {}
    latest: list[float] = []
    for level in sorted(first):
        latest = list((Counter(first[level]) - Counter(fresh[level])).elements()) or latest
        warm[level] = latest
    measured = [level if level in first else max(first) for level in _LEVELS]
    profile = Profile(
        _LEVELS,
        fresh=[_seconds(fresh[at] or [ms + _WARM_UP_MS for ms in warm[at]]) for at in measured],
        first=[_seconds(warm[at] or fresh[at]) for at in measured],
        rest=[_seconds(rest[at] or warm[at] or fresh[at]) for at in measured],
    )
    return Stage(len(first[_TASK_COUNT_LEVEL]) + len(rest[_TASK_COUNT_LEVEL]), profile, parents)


def _seconds(milliseconds: list[float]) -> list[float]:
    return [ms / 1000 for ms in milliseconds]
