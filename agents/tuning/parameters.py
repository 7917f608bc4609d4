"""The file that holds a scheduler's fitted parameters."""

from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from pydantic import Field, model_validator

from agents.stored import parse_stored, read_bytes
from sched_sim.settings import Settings
from workloads.io.files import write_atomically

_TERMS_OF_A_WHOLE_FIT = 24  # at first
_ADDED_TO_TUNED = (
    "upward_rank regret later later_onward obstruction data_wait patience snug_class overdue "
    "keep_moving keep_fetching cap_fetching width_surprise width_uneven "
    "own_job_free late unstarted cap_free"
)


class FittedParameters(Settings):
    """`origin` says how they were fitted; nothing depends on it."""

    format: str = "dag-sched-sim parameters"
    version: int = 2
    scheduler: str
    parameters: dict[str, Any]
    origin: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, file: dict[str, Any]) -> dict[str, Any]:
        """A fit of `tuned` must not get today's defaults for terms that it was made without."""
        fitted = file.get("parameters")
        if file.get("version") != 1 or file.get("scheduler") != "tuned":
            return file
        if not isinstance(fitted, dict) or len(fitted) < _TERMS_OF_A_WHOLE_FIT:
            return file
        return file | {"parameters": dict.fromkeys(_ADDED_TO_TUNED.split(), 0.0) | fitted}

    def save(self, path: str | Path) -> None:
        write_atomically(Path(path), self.model_dump_json(indent=2) + "\n")


def read_parameters(path: Traversable) -> FittedParameters:
    return parse_stored(read_bytes(path), path, FittedParameters)
