"""What the packages above may use beyond the public names. It is no promise to users."""

from agents._actor.scheduler import PolicyScheduler
from agents._actor.scores import Decision, explain_decision
from agents._live.build import find_spark
from agents._live.deployment import JAR_FILE, SETTINGS_FILE, deploy
from agents._names import SchedulerName, name_of_policy
from agents._registry import resolve
from agents._stored import parse_stored, read_bytes
from agents._tuning.cma_es import TuningInterrupt
from agents._tuning.parameters import read_parameters
from agents._user_code import load_user_function, names_user_code
from agents._workers.backend import Processes, WorkerError
from agents._workers.pool import WorkerChoice, Workers, available_cores
from agents._workers.sent_code import users_sources

__all__ = [
    "JAR_FILE",
    "SETTINGS_FILE",
    "Decision",
    "PolicyScheduler",
    "Processes",
    "SchedulerName",
    "TuningInterrupt",
    "WorkerChoice",
    "WorkerError",
    "Workers",
    "available_cores",
    "deploy",
    "explain_decision",
    "find_spark",
    "load_user_function",
    "name_of_policy",
    "names_user_code",
    "parse_stored",
    "read_bytes",
    "read_parameters",
    "resolve",
    "users_sources",
]
