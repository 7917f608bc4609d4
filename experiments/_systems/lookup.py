"""Finding the system of a workload or of a stored result."""

from experiments._systems.airflow import Airflow
from experiments._systems.dbt import Dbt
from experiments._systems.sheet import Sheet
from experiments._systems.spark import Spark
from experiments._systems.system import System
from workloads import InputError, Workload
from workloads.io.errors import unknown_name

_SYSTEMS = (Spark(), Dbt(), Airflow(), Sheet(), System())  # the last one recognises every workload

# `compare` and `diagnose` take these names beside those of schedulers, for any workload.
SYSTEM_SETTINGS = {name: each for system in _SYSTEMS for name, each in system.settings.items()}


def system_of(workload: Workload) -> System:
    return next(system for system in _SYSTEMS if system.recognises(workload))


def system_named(name: str) -> System:
    known = {system.name: system for system in _SYSTEMS}
    if name not in known:
        raise InputError(unknown_name("system", name, known))
    return known[name]
