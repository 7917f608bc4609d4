"""What users may pass where a scheduler is wanted."""

import os
from importlib import import_module

from sched_sim._scheduling.scheduler import Scheduler
from workloads import InputError
from workloads.io.errors import described

AnyScheduler = Scheduler | type[Scheduler] | str | os.PathLike[str]


def as_scheduler(given: AnyScheduler, scenario: object = None) -> Scheduler:
    """Build a scheduler that is given by its class, name or path."""
    if isinstance(given, Scheduler):
        return given
    if isinstance(given, str | os.PathLike):
        # The built-in schedulers are a layer above, so this is looked up, and only for a name.
        built: Scheduler = import_module("agents").make_scheduler(given, scenario)
        return built
    if not (isinstance(given, type) and issubclass(given, Scheduler)):
        raise InputError(
            f"scheduler: must be a Scheduler, a name or a path, not {described(given)}"
        )
    try:
        return given()
    except TypeError as error:
        raise InputError(f"scheduler: give a {given.__name__} object, since {error}") from error
