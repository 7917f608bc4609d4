"""A policy on disk: `policy.json` beside `policy.safetensors`. Loading one runs no code."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
from pydantic import Field, model_validator

from agents._actor.familiarity import Ranges
from agents._actor.features.columns import Columns, Group, usual_columns
from agents._actor.features.table import CHANGING, SIGNAL
from agents._actor.migration import migrated
from agents.stored import parse_stored, read_bytes
from sched_sim.settings import Settings
from workloads import InputError
from workloads.io.files import write_atomically

Weights = Mapping[str, np.ndarray]


def setting(
    default: Any, meaning: str, least: float | None = None, most: float | None = None, **more: Any
) -> Any:
    """A field with the description that the manual's table shows."""
    return Field(default=default, description=meaning, ge=least, le=most, **more)


class Architecture(Settings):
    """What the weights mean. `features` and `network` may also be a user's FILE.py:Class."""

    features: str = setting("default", "`default`, `paper`, or a user's `Features` class.")
    network: str = setting("default", "`default`, or a user's torch module.")
    embedding_width: int = setting(16, "Of a stage's, a job's and the cluster's vector.", 1, 256)
    hidden_width: int = setting(32, "Of the layers between those.", 1, 1024)
    message_passing: bool = setting(True, "Whether stages hear of their neighbours in the DAG.")
    two_way: bool = setting(True, "Messages go from parents to children first, and then back.")
    parallelism_control: bool = setting(True, "Whether the actor sets limits, and may wait.")
    standing_orders: bool = setting(False, "An order also covers executors that come free later.")
    paced: bool = setting(
        True, "Times are divided by the executors' mean speed, so a faster cluster looks the same."
    )
    sample: bool = setting(True, "False always takes the best-scored action.")
    least_odds: float = setting(
        0.05, "Outside training, an action with lower odds against the best is never drawn.", 0, 1
    )
    lead_per_repeat: float = setting(
        2.0,
        "An answer is given to one more like offer, unscored, for each such lead of its score over "
        "the next best. 0 scores every offer.",
        0,
    )
    columns: dict[Group, tuple[str, ...]] = Field(
        default_factory=dict, description="The features of a group, if not the usual ones."
    )

    @property
    def all_columns(self) -> Columns:
        return {**usual_columns(self.features), **self.columns}

    @property
    def graphs_change(self) -> bool:
        """Whether a job's embeddings depend on how far it has come."""
        hears_parents = self.network == "default" and self.message_passing and self.two_way
        return hears_parents or not CHANGING.isdisjoint(self.all_columns["node"])

    @property
    def sees_signal(self) -> bool:
        return SIGNAL[0] in self.columns.get("offer", ())

    def pinned(self) -> Self:
        """With every column named, so that later features do not change what it means."""
        return self.model_copy(update={"columns": self.all_columns})


class _PolicyFile(Settings):
    format: str = "dag-sched-sim policy"
    version: int = 3
    architecture: Architecture
    # Of the weights. While they are being replaced, that of the ones before follows.
    sha256: tuple[str, ...] = ()
    trained_on: dict[str, tuple[float, float]] = Field(default_factory=dict)
    origin: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, file: dict[str, Any]) -> dict[str, Any]:
        if "version" in file and isinstance(file.get("architecture"), dict):
            return file | {"architecture": migrated(file["architecture"], file["version"])}
        return file


@dataclass(frozen=True)
class Policy:
    architecture: Architecture
    weights: Weights
    trained_on: Ranges = field(default_factory=dict)

    def save(self, folder: Path, origin: Mapping[str, Any]) -> None:
        path, content = folder / "policy.safetensors", safetensors.numpy.save(dict(self.weights))

        def describe(*valid: bytes) -> None:
            sums = tuple(map(_checksum, valid))
            file = _PolicyFile(
                architecture=self.architecture.pinned(),
                sha256=sums,
                trained_on=dict(self.trained_on),
                origin=dict(origin),
            )
            write_atomically(folder / "policy.json", file.model_dump_json(indent=2) + "\n")

        if path.exists():
            describe(content, read_bytes(path))  # so that a crash leaves a pair that loads
        write_atomically(path, content)
        describe(content)


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_tensors(path: Path) -> dict[str, np.ndarray]:
    content = read_bytes(path)
    try:
        return safetensors.numpy.load(content)
    except (safetensors.SafetensorError, KeyError) as error:
        raise InputError(f"{path}: is truncated or damaged: {error}") from None


def load_policy(folder: Path) -> Policy:
    path = folder / "policy.json"
    if not folder.is_dir():
        cause = "is a file; name the policy's folder" if folder.exists() else "no such folder"
        raise InputError(f"{folder}: {cause}")
    if not path.exists():
        raise InputError(
            f"{folder}: holds no {path.name}, which `train` writes when it first validates"
        )
    config = parse_stored(read_bytes(path), path, _PolicyFile)
    weights = read_tensors(folder / "policy.safetensors")
    for name, values in weights.items():
        if not np.isfinite(values).all():
            raise InputError(f"{folder / 'policy.safetensors'}: {name} is not finite")
    if config.version == 1:
        return Policy(config.architecture, weights)  # it has no checksum
    if _checksum(read_bytes(folder / "policy.safetensors")) not in config.sha256:
        raise InputError(f"{folder / 'policy.safetensors'}: is damaged: its checksum is wrong")
    return Policy(config.architecture, weights, config.trained_on)
