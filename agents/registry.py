"""Schedulers by name."""

import inspect
import os
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

from agents._actor.familiarity import unfamiliar
from agents._actor.lookahead.scheduler import Lookahead
from agents._actor.scheduler import Learned
from agents._heuristics import airflow, queues, shares, spark, tuned
from agents._heuristics.planners import following
from agents._heuristics.planners.own_plan import OwnPlan
from agents._live.least_work import LeastWork
from agents.names import SHIPPED_POLICIES, SchedulerName, name_of_policy
from agents.tuning.parameters import read_parameters
from agents.tuning.search import fit_by_grid
from agents.user_code import load_user_class
from agents.workers.pool import WorkerChoice
from sched_sim import Scenario, Scheduler
from workloads import InputError
from workloads.io.errors import described, located, unknown_name, warn_about

_HEURISTICS: Mapping[str, type[Scheduler]] = MappingProxyType(
    {
        "random": queues.Random,
        "fifo": queues.Fifo,
        "fair": shares.Fair,
        "spark-fifo": spark.SparkFifo,
        "spark-fair": spark.SparkFair,
        "airflow": airflow.Airflow,
        "least-work": LeastWork,
        "sjf-cp": queues.SjfCp,
        "srpt": queues.Srpt,
        "cfq": queues.Cfq,
        "edf": queues.Edf,
        "weighted-fair": shares.WeightedFair,
        "tetris": queues.Tetris,
        "graphene": shares.Graphene,
        "tuned": tuned.Tuned,
        "heft": following.Heft,
        "cpop": following.Cpop,
        "peft": following.Peft,
        "min-min": following.MinMin,
        "lookahead": Lookahead,
    }
)
SCHEDULERS = (*_HEURISTICS, *SHIPPED_POLICIES)


def full_name(given: str | os.PathLike[str]) -> str:
    """Spell out the path of a policy's folder, or of a file from `tune`, as a scheduler's name."""
    path = Path(given)
    if isinstance(given, str) and (given in SCHEDULERS or not os.path.lexists(given)):
        return given
    if path.suffix == ".py":
        return str(path)
    return f"tuned:{path}" if path.is_file() else name_of_policy(path)


def resolve(name: str) -> tuple[str, type[Scheduler], dict[str, Any]]:
    """Return the name of the scheduler's class, the class, and the arguments the name implies."""
    parsed = SchedulerName.parse(name)
    if name in _HEURISTICS:
        return name, _HEURISTICS[name], {}
    if file := parsed.parameter_file:
        fitted = read_parameters(file)
        if SchedulerName.parse(fitted.scheduler).parameter_file:
            raise InputError(f"{file}: its scheduler cannot be another file of parameters")
        with located(file):
            base, kind, implied = resolve(fitted.scheduler)
        return base, kind, implied | fitted.parameters
    if folder := parsed.policy_folder:
        return name, Learned, {"folder": folder}
    if file := parsed.plan_file:
        return name, OwnPlan, {"file": file}
    if parsed.is_user_code:
        return name, load_user_class(name, Scheduler), {}  # type: ignore[type-abstract]
    if full_name(name) != name:
        raise InputError(f"unknown scheduler {name!r}; did you mean {full_name(name)!r}?")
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
    name: str | os.PathLike[str],
    scenario: Scenario | None = None,
    parameters: Mapping[str, Any] | None = None,
    *,
    workers: WorkerChoice = 1,
) -> Scheduler:
    """Build one of `SCHEDULERS`, `tuned:FILE`, `learned:DIR`, `plan:FILE` or FILE.py:Class.

    The path of a policy's folder, or of a file from `tune`, needs no prefix.
    Given a scenario, `weighted-fair` and `graphene` search its training sequences for the
    parameters that are not set, and a policy warns if it was trained on nothing like it.
    """
    if not isinstance(name, str | os.PathLike):
        raise InputError(f"name: must be a scheduler's name or a path, not {described(name)}")
    if not isinstance(scenario, Scenario | None):
        raise InputError(f"scenario: must be a Scenario, not {described(scenario)}")
    name = full_name(name)
    _, kind, implied = resolve(name)
    arguments = implied | dict(parameters or {})
    scheduler = build(name, kind, arguments)
    if scenario and kind in (shares.WeightedFair, shares.Graphene):
        return kind(**fit_by_grid(kind, scenario, arguments, workers))
    if scenario and isinstance(scheduler, Learned):
        warn_about(name, unfamiliar(scenario, scheduler.trained_on))
    return scheduler
