"""The folder that `deploy` writes: the jar, its settings, and a copy of the scheduler's files."""

import sys
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from agents._live.build import Spark, build_jar
from agents._live.least_work import LeastWork
from agents._live.planner import Planner
from agents._live.settings import plugin_settings, properties_text, submit_script
from agents.names import SchedulerName
from agents.registry import make_scheduler, resolve
from agents.stored import read_bytes
from agents.tuning.parameters import FittedParameters
from sched_sim.settings import Settings
from workloads import InputError, Job, Workload
from workloads.history import RUNS_KEPT, stages_by_fingerprint
from workloads.io.files import write_atomically
from workloads.limits import MAX_SECONDS

JAR_FILE, SETTINGS_FILE, SUBMIT_FILE = "sched-sim-plugin.jar", "spark.conf", "submit.sh"

_MOST_STAGES = 25_000  # the JVM counts each run twice, and keeps 50,000 stages in all


class _DeploymentFile(Settings):
    """Only the classes in the same jar read it. With no `command`, no Python is started."""

    format: str = "dag-sched-sim deployment"
    version: int = 1
    spark: str
    scheduler: str
    command: list[str]
    ageing: float
    move_delay_s: float = Field(ge=0, le=MAX_SECONDS)
    runs: list[dict[str, Any]]


@dataclass(frozen=True)
class Deployment:
    """`queries` counts those that it knows from the logs."""

    scheduler: str
    spark: str
    needs_python: bool
    queries: int
    settings: Mapping[str, str]


def deploy(
    name: str,
    spark: Spark,
    folder: Path,
    workload: Workload | None = None,
    parameters: Mapping[str, Any] | None = None,
    move_delay_s: float = 0.0,
    watch: bool = False,
    draft: Path | None = None,
) -> Deployment:
    """Try the scheduler and build the jar, and only then write anything.

    With a `draft`, the files go there, for the caller to move into `folder`.
    """
    folder = folder.resolve()
    scheduler = make_scheduler(name, parameters=parameters)
    deployed, files = _self_contained(name, parameters or {}, folder)
    rule = scheduler if type(scheduler) is LeastWork else LeastWork()
    command = [sys.executable, "-P", "-m", "agents._live.server", deployed, str(move_delay_s)]
    runs = _last_runs(workload) if workload else []
    stored = _DeploymentFile(
        spark=spark.release,
        scheduler=deployed,
        command=[] if rule is scheduler else command,
        ageing=rule.ageing,
        move_delay_s=move_delay_s,
        runs=runs,
    )
    if stored.command:
        Planner(scheduler, move_delay_s).warm_up()
    settings = plugin_settings(spark, folder / JAR_FILE)
    settings |= {"spark.schedsim.watch": "true"} if watch else {}
    files[folder / JAR_FILE] = build_jar(spark, stored.model_dump_json())
    files[folder / SETTINGS_FILE] = properties_text(settings).encode()
    files[folder / SUBMIT_FILE] = submit_script(settings).encode()
    for path, content in files.items():
        write_atomically((draft or folder) / path.relative_to(folder), content)
    queries = len({run["fingerprint"] for run in runs})
    return Deployment(deployed, spark.release, bool(stored.command), queries, settings)


def _self_contained(
    name: str, parameters: Mapping[str, Any], folder: Path
) -> tuple[str, dict[Path, bytes]]:
    """Return a name that implies the parameters and holds in any folder, and the files behind it.

    A user's code stays where it is, as it may import its neighbours.
    """
    base, _, implied = resolve(name)
    arguments = {key: value for key, value in implied.items() if key != "folder"} | dict(parameters)
    parsed, files = SchedulerName.parse(base), {}
    if parsed.is_user_code:
        base = f"{Path(parsed.base).resolve()}:{parsed.argument}"
    elif parsed.argument and parsed.policy_folder == Path(parsed.argument):
        files = {folder / "policy" / path.name: read_bytes(path) for path in parsed.files}
        base = f"learned:{folder / 'policy'}"
    for key, value in arguments.items():
        if isinstance(value, str) and (code := SchedulerName.parse(value)).is_user_code:
            arguments[key] = f"{Path(code.base).resolve()}:{code.argument}"
    if not arguments:
        return base, files
    path = folder / "parameters.json"
    fitted = FittedParameters(scheduler=base, parameters=arguments)
    return f"tuned:{path}", files | {path: fitted.model_dump_json(indent=2).encode()}


def _last_runs(workload: Workload) -> list[dict[str, Any]]:
    """The last runs of each query, oldest first."""
    by_query: dict[object, deque[Job]] = defaultdict(lambda: deque(maxlen=RUNS_KEPT))
    for job in workload.jobs:
        if "/" in str(job.attributes.get("fingerprint")) and stages_by_fingerprint(job):
            by_query[job.attributes["fingerprint"]].append(job)
    if not by_query:
        raise InputError(
            f"{workload.name}: holds no query that Spark could be seen to run again; give Spark "
            "event logs, or leave out --workload"
        )
    newest_first = sorted(
        (job for jobs in by_query.values() for job in jobs), key=lambda job: -(job.arrival_s or 0)
    )
    runs, stages = [], 0
    for job in newest_first:
        if (stages := stages + len(job.stages)) <= _MOST_STAGES:
            runs.append({"fingerprint": job.attributes["fingerprint"], "stages": _stages(job)})
    return runs[::-1]


def _stages(job: Job) -> list[dict[str, Any]]:
    names = str(job.attributes["stage_fingerprints"]).split()
    return [
        {
            "fingerprint": names[position],
            "tasks": (stage := job.stages[position]).tasks,
            "task_s": round(stage.duration.nominal_s, 6),
            "parents": [names[parent] for parent in stage.parents],
        }
        for position in job.topological_order
    ]
