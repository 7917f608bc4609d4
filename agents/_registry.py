"""Schedulers by name."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

from agents._actor.scheduler import Learned
from agents._heuristics import classes as heuristics
from agents._tuning.parameters import read_parameters
from agents._tuning.search import fit_by_grid
from agents._user_code import load_user_class, names_user_code
from agents._workers.pool import WorkerChoice
from sched_sim import Scenario, Scheduler
from workloads import InputError
from workloads._internal import located, unknown_name

_HEURISTICS: Mapping[str, type[Scheduler]] = MappingProxyType(
    {
        "random": heuristics.Random,
        "fifo": heuristics.Fifo,
        "fair": heuristics.Fair,
        "spark-fifo": heuristics.SparkFifo,
        "spark-fair": heuristics.SparkFair,
        "sjf-cp": heuristics.SjfCp,
        "weighted-fair": heuristics.WeightedFair,
        "tetris": heuristics.Tetris,
        "graphene": heuristics.Graphene,
        "tuned": heuristics.Tuned,
    }
)
_SHIPPED_POLICIES = MappingProxyType(
    {
        "decima": "decima",
        "learned": "general",
        "learned:benchmark": "benchmark",
        "learned:multi-resource": "multi-resource",
    }
)
SCHEDULERS = (*_HEURISTICS, *_SHIPPED_POLICIES)


def policy_folder(name: str) -> Path | None:
    """Return the folder that a shipped policy's name or `learned:DIR` stands for."""
    if name in _SHIPPED_POLICIES:
        return Path(__file__).parent / "shipped" / _SHIPPED_POLICIES[name]
    prefix, _, folder = name.partition(":")
    return Path(folder) if prefix == "learned" and folder else None


def resolve(name: str) -> tuple[str, type[Scheduler], dict[str, Any]]:
    """Return the name of the scheduler's class, the class, and the arguments the name implies."""
    prefix, _, argument = name.partition(":")
    if name in _HEURISTICS:
        return name, _HEURISTICS[name], {}
    if prefix == "tuned" and argument:
        fitted = read_parameters(Path(argument))
        if fitted.scheduler.startswith("tuned:"):
            raise InputError(f"{argument}: its scheduler cannot be another file of parameters")
        with located(argument):
            base, kind, implied = resolve(fitted.scheduler)
        return base, kind, implied | fitted.parameters
    if folder := policy_folder(name):
        return name, Learned, {"folder": folder}
    if names_user_code(name):
        return name, load_user_class(name, Scheduler), {}  # type: ignore[type-abstract]
    raise InputError(unknown_name("scheduler", name, SCHEDULERS))


def build(name: str, kind: type[Scheduler], parameters: Mapping[str, Any]) -> Scheduler:
    signature = inspect.signature(kind)
    with located(name):
        if not any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values()):
            for key in parameters.keys() - signature.parameters.keys():
                raise InputError(unknown_name("parameter", key, signature.parameters))
        try:
            signature.bind(**parameters)
        except TypeError as error:
            raise InputError(str(error)) from None
    try:
        return kind(**parameters)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def make_scheduler(
    name: str,
    scenario: Scenario | None = None,
    parameters: Mapping[str, Any] | None = None,
    *,
    workers: WorkerChoice = 1,
) -> Scheduler:
    """Build one of `SCHEDULERS`, `tuned:FILE`, `learned:DIR` or FILE.py:Class.

    Given a scenario, `weighted-fair` and `graphene` search its training sequences for the
    parameters that are not set.
    """
    _, kind, implied = resolve(name)
    arguments = implied | dict(parameters or {})
    scheduler = build(name, kind, arguments)
    if scenario and kind in (heuristics.WeightedFair, heuristics.Graphene):
        return kind(**fit_by_grid(kind, scenario, arguments, workers))
    return scheduler
