"""Running each query alone at each level, and merging the runs into a workload."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from experiments._recording import spark
from experiments._recording.folder import logs_at, read_logs
from experiments._recording.queries import Query
from workloads import InputError, Job, Workload
from workloads.io.errors import counted, warn_about
from workloads.profiles import profiled_job

WARM_UP = "warm-up"


class Step(NamedTuple):
    level: int
    query: Query
    is_measured: bool

    def __str__(self) -> str:
        return f"{self.query.name} at level {self.level}{'' if self.is_measured else ', warm-up'}"


Progress = Callable[[float, Step], None]  # gets the share that is done, and the step that is next


@dataclass(frozen=True)
class Plan:
    """Each query runs `repeats` times at each level, after `warm_ups` runs that do not count."""

    queries: Sequence[Query]
    levels: Sequence[int]
    repeats: int = 1
    warm_ups: int = 1
    master: str = spark.LOCAL
    settings: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.levels or min(self.levels) < 1:
            raise InputError(f"levels must be 1 or more task slots, not {list(self.levels)}")
        if self.repeats < 1:
            raise InputError(f"repeats must be at least 1, not {self.repeats}")
        if self.warm_ups < 0:
            raise InputError(f"warm-ups must be 0 or more, not {self.warm_ups}")
        if self.master.startswith("local[") or "spark.master" in self.settings:
            raise InputError("the levels size a local Spark: use --master local with --levels")

    def label(self, query: Query) -> str:
        """A run's description in the log. After a change to its facts, old runs do not count."""
        database = query.database
        facts = [query.name, query.statement.sql, [statement.sql for statement in database.setup]]
        facts += [sorted(database.tables), self.master]
        facts += [str(database.origin)] if database.origin else []
        encoded = json.dumps([facts, dict(database.settings), dict(self.settings)], sort_keys=True)
        return f"{query.name} #{hashlib.sha256(encoded.encode()).hexdigest()[:8]}".strip()


def missing_steps(plan: Plan, folder: Path) -> list[Step]:
    """What is left to run. Every application warms up anew, for the queries that it measures."""
    steps = []
    # Short queries feel the compiler's work most, so they go last.
    largest_first = sorted(plan.queries, key=_scale, reverse=True)
    for level in sorted(set(plan.levels), reverse=True):
        done = _finished_runs(read_logs(logs_at(folder, level)))
        measured = [
            query
            for repeat in range(plan.repeats)
            for query in largest_first
            if len(done[plan.label(query)]) <= repeat
        ]
        cheap = {query.name: query for query in (query.stand_in or query for query in measured)}
        steps += [Step(level, query, False) for query in cheap.values()] * plan.warm_ups
        steps += [Step(level, query, True) for query in measured]
    return steps


def run_steps(plan: Plan, steps: Sequence[Step], folder: Path, progress: Progress) -> None:
    """Run an application for each level."""
    done, total = 0.0, sum(_weight(step) for step in steps)
    for level in dict.fromkeys(step.level for step in steps):
        own = [step for step in steps if step.level == level]
        settings = spark.spark_settings(plan.master, level, plan.settings)
        with spark.application(settings, logs_at(folder, level), folder / spark.OUTPUT_FILE) as app:
            for query in {step.query.name: step.query for step in own}.values():
                app.prepare(query)  # a mistake in the last query should not wait for the others
            for step in own:
                progress(done / total, step)
                app.run(step.query, plan.label(step.query) if step.is_measured else WARM_UP)
                done += _weight(step)


def recorded_workload(plan: Plan, folder: Path) -> Workload:
    """Merge all finished runs at the plan's levels. The result holds no text from the logs."""
    warnings: list[str] = []
    levels = sorted(set(plan.levels))
    finished = {}
    for level in levels:
        logs = list(read_logs(logs_at(folder, level)))
        for log in logs:
            warn_about("event logs", log.warnings)  # these name paths, so they are not saved
            if log.executors != level:
                slots = counted(log.executors, "task slot")
                warnings.append(f"at level {level}, Spark had {slots}")
        finished[level] = _finished_runs(logs)
    jobs, partial = [], 0
    for query in plan.queries:
        label = plan.label(query)
        if runs := {level: finished[level][label] for level in levels if finished[level][label]}:
            job, incomplete = profiled_job(query.name, runs)
            jobs.append(replace(job, attributes=query.attributes))
            partial += incomplete
    notes = [f"recorded on Spark with {', '.join(map(str, levels))} task slots"]
    if partial:
        notes.append(f"{counted(partial, 'stage')} lack a level, where Spark chose another plan")
    without_tasks = len(plan.queries) - len(jobs)
    return Workload(
        jobs,
        name="recording",
        format="recording",
        executors=levels[-1],
        skipped={"ran no task": without_tasks} if without_tasks else {},
        notes=tuple(notes),
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _finished_runs(logs: Iterable[Workload]) -> dict[str, list[Job]]:
    runs: dict[str, list[Job]] = defaultdict(list)
    for log in logs:
        for job in log.jobs:
            runs[str(job.attributes.get("query"))].append(job)
    return runs


def _weight(step: Step) -> float:
    """A guess at a step's share of the time, for the progress bar."""
    return 0.1 + _scale(step.query) / step.level


def _scale(query: Query) -> float:
    return float(query.attributes.get("scale", 1))
