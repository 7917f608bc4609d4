"""The file that holds a scheduler's fitted parameters."""

from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from pydantic import Field

from agents.stored import parse_stored, read_bytes
from sched_sim.settings import Settings
from workloads.io.files import write_atomically


class FittedParameters(Settings):
    """`origin` says how they were fitted; nothing depends on it."""

    format: str = "dag-sched-sim parameters"
    version: int = 1
    scheduler: str
    parameters: dict[str, Any]
    origin: dict[str, Any] = Field(default_factory=dict)

    def save(self, path: str | Path) -> None:
        write_atomically(Path(path), self.model_dump_json(indent=2) + "\n")


def read_parameters(path: Traversable) -> FittedParameters:
    return parse_stored(read_bytes(path), path, FittedParameters)
