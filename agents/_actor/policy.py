"""A policy on disk: `policy.json` beside `policy.safetensors`. Loading one runs no code."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from pydantic import Field

from agents._stored import parse_stored, read_bytes
from sched_sim._internal import Settings
from workloads import InputError
from workloads._internal import write_atomically

Weights = Mapping[str, np.ndarray]


class Architecture(Settings):
    """What the weights mean. `features` and `network` may also be a user's FILE.py:Class."""

    features: str = "default"
    network: str = "default"
    embedding_width: int = Field(default=16, ge=1, le=256)
    hidden_width: int = Field(default=32, ge=1, le=1024)
    message_passing: bool = True
    parallelism_control: bool = True
    standing_orders: bool = False
    sample: bool = True  # as in training; False always takes the best-scored action


class _PolicyFile(Settings):
    format: str = "dag-sched-sim policy"
    version: int = 1
    architecture: Architecture
    origin: dict[str, Any] = Field(default_factory=dict)


@dataclass(frozen=True)
class Policy:
    architecture: Architecture
    weights: Weights

    def save(self, folder: Path, origin: Mapping[str, Any]) -> None:
        write_atomically(folder / "policy.safetensors", safetensors.numpy.save(dict(self.weights)))
        config = _PolicyFile(architecture=self.architecture, origin=dict(origin))
        write_atomically(folder / "policy.json", config.model_dump_json(indent=2) + "\n")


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
    return Policy(config.architecture, weights)
