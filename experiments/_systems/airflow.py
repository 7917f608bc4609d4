"""Airflow: its runs wait for pools and limits, and its users can set fixed priorities."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from agents import make_scheduler
from experiments._airflow.limit_advice import LimitsReport, advise_limits
from experiments._airflow.limit_search import LimitSearch
from experiments._airflow.priorities import fit_priorities, priority_blocks, priority_files
from experiments._airflow.replay import ReplayReport, check_replay
from experiments._config.settings import Config
from experiments._diagnose.causes import Cause, Lead, Seen, plain_leads, sooner
from experiments._report.report import Report
from experiments._sizing.targets import Question
from experiments._sizing.threads import ThreadSizing
from experiments._systems.system import Deployment, System
from experiments._text import duration
from sched_sim import Scenario
from workloads import Fixed, InputError, Workload

_AWAY = Cause(
    "driver",
    "sensors, deferrals and retries",
    "half the wait of {stages}",
    "No slot is held in that time: look at what the task awaits, its poke_interval or retry_delay",
)
_PARALLELISM = Cause("slots", "parallelism", advice="Raise `parallelism` in airflow.cfg")


def _priorities(workload: Workload, out: Path, progress: Callable[[float], None]) -> Deployment:
    found = fit_priorities(workload, out, progress)
    files = priority_files(found) if found.priorities else {}
    return Deployment(files, priority_blocks(found, out), found.model_dump(mode="json"))


def _replay(workload: Workload, scheduler: str | None, origin: Mapping[str, Any]) -> Report:
    return ReplayReport(check_replay(workload, scheduler or "airflow").model_copy(update=origin))


def _limits(
    scenario: Scenario,
    config: Config,
    question: Question,
    progress: Callable[[float], None],
    origin: Mapping[str, Any],
) -> Report:
    if question.executor_cores or question.most_executors or scenario.cluster.autoscaler:
        raise InputError(
            "Airflow is sized by its pools and limits; drop --executor-cores, --max-executors "
            "and --autoscale"
        )
    (name,) = config.compare.schedulers or ()
    scheduler = make_scheduler(name, scenario, config.parameters.get(name))
    sequences: Sequence[int] = range(config.compare.sequences or 1)
    if isinstance(scenario.arrivals, Fixed):
        sequences = list(scenario.arrivals.sequences)[: config.compare.sequences]
    search = LimitSearch(scenario, scheduler, sequences, question.targets, progress)
    names = [target.name for target in question.targets]
    return LimitsReport(advise_limits(search, names, name).model_copy(update=origin))


class Airflow(System):
    name = "airflow"
    slot = "slot"
    job = "run"
    delay = "away"
    replay_note = (
        "`sched-sim validate` checks the replay, and `sched-sim deploy` tries better priorities."
    )
    runs_our_schedulers = False
    sizing = ThreadSizing()  # like threads, its slots are not billed
    own_validation = staticmethod(_replay)
    own_sizing = staticmethod(_limits)
    own_deployment = staticmethod(_priorities)

    def recognises(self, workload: Workload) -> bool:
        return workload.format == "airflow" and all("dag" in j.attributes for j in workload.jobs)

    def scheduler(self, workload: Workload) -> str:
        return "airflow"

    def leads(self, seen: Seen) -> Iterator[Lead]:
        away_s = seen.step.driver_s
        yield Lead(_AWAY, away_s, f"waits {duration(away_s)} without a slot", sooner(away_s / 2))
        yield from plain_leads(seen, _PARALLELISM)
