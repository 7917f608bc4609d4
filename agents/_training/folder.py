"""A training run's folder. A crash at any moment leaves a state to resume from."""

import time
from collections.abc import Mapping, Sequence
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from agents._actor.policy import read_tensors
from agents._training.record import LOG_FILE, RUN_FILE, LogRow, RunFile, format_log, read_log
from workloads import InputError
from workloads.io.errors import located, warn_about
from workloads.io.files import cannot_write, write_atomically

_STATE_FILE = "state.safetensors"


def check_usable(folder: Path, resume: bool) -> None:
    """Refuse to write over what the folder holds."""
    with located(folder):
        if (folder / RUN_FILE).exists():
            if not resume:
                raise InputError("holds a training run; add --resume, or choose another folder")
        elif folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
            raise InputError("is not empty, and holds no training run")
        elif resume:  # no error, since the run may have been killed before its first file
            warn_about(folder, ["holds no run to resume, so a new one starts"])


def write_run_file(folder: Path, run: RunFile) -> None:
    write_atomically(folder / RUN_FILE, run.model_dump_json(indent=2) + "\n")


def save_state(folder: Path, state: Mapping[str, np.ndarray], log: Sequence[LogRow]) -> None:
    """The log goes first, so it never has fewer rows than the state counts."""
    write_atomically(folder / LOG_FILE, format_log(log))
    counted = {**state, "iterations": np.array([len(log)])}
    write_atomically(folder / _STATE_FILE, safetensors.numpy.save(counted))


def load_state(folder: Path) -> tuple[dict[str, np.ndarray], list[LogRow]]:
    if not (folder / _STATE_FILE).exists():
        return {}, []
    state, log = read_tensors(folder / _STATE_FILE), read_log(folder)
    if "iterations" not in state or len(log) < state["iterations"][0]:
        raise InputError(f"{folder / LOG_FILE}: is truncated, or not the log of {_STATE_FILE}")
    return _migrated(state), log[: state["iterations"][0]]


def _migrated(state: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Earlier releases stored no figures for the focus, and their critic lacked two features."""
    unknown = np.full(len(state["groups_seen"]), np.nan)
    state = {"lags": unknown, "log_stakes": unknown} | state
    if (moments := state["critic_moments"]).shape[1:] == (36, 37):
        state["critic_moments"] = np.insert(np.insert(moments, [29, 29], 0, 1), [29, 29], 0, 2)
    return state


class Board:
    """The log, for TensorBoard. A resumed run replaces the steps from `first_step` on.

    TensorBoard's own writer works in a thread, where a full disk would end in a traceback.
    """

    def __init__(self, folder: Path, first_step: int) -> None:
        self._path = folder / "tensorboard" / f"events.out.tfevents.{time.time():.6f}"
        restart = SessionLog(status=SessionLog.START)
        self._append(
            {"file_version": "brain.Event:2"}, {"step": first_step, "session_log": restart}
        )

    def add(self, row: LogRow) -> None:
        values = [
            Summary.Value(tag=name, simple_value=value)
            for name, value in row.items()
            if name != "iteration" and not isinstance(value, str) and isfinite(value)
        ]
        self._append({"step": row["iteration"], "summary": Summary(value=values)})

    def _append(self, *events: Mapping[str, Any]) -> None:
        try:
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("ab") as file:
                for event in events:
                    record = Event(wall_time=time.time(), **event)
                    RecordWriter(file).write(record.SerializeToString())
        except OSError as error:
            raise cannot_write(self._path, error) from None
