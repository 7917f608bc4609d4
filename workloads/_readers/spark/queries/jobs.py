"""Turning one application's queries into jobs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from workloads._io.errors import InputError
from workloads._model.durations import MAX_SECONDS, Recorded
from workloads._model.jobs import Job, Stage
from workloads._model.recorded import RecordedApplication, RecordedCluster
from workloads._readers.spark.application import (
    MAX_STAGES_PER_QUERY,
    Application,
    Query,
    StageRun,
)
from workloads._readers.spark.queries.chains import Span, find_predecessors
from workloads._readers.spark.queries.edges import find_parents
from workloads._readers.spark.queries.timing import (
    closing_time_ms,
    driver_delays_s,
    query_span,
    recorded_application,
    without_nested_starts,
)

_LABEL_CHARACTERS = 48


@dataclass
class ApplicationJobs:
    """One application's jobs, which arrive in seconds since 1970, and what else it showed."""

    place: str
    name: str
    started_ms: int
    last_ms: int
    events: int
    ended: bool
    cluster: RecordedCluster | None
    peak_running_tasks: int
    recorded: RecordedApplication | None = None  # its timeline too is in seconds since 1970
    jobs: list[Job] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    tally: Counter[str] = field(default_factory=Counter)


def build_jobs(application: Application, place: str) -> ApplicationJobs:
    start, executors = application.start, application.executors
    name = (start and start.app_id) or PurePath(place).name
    if start and start.app_attempt_id:
        name += f"_{start.app_attempt_id}"
    result = ApplicationJobs(
        place,
        _printable(name),
        started_ms=start.timestamp if start else 0,
        last_ms=application.last_ms,
        events=application.position,
        ended=application.ended,
        cluster=executors.peak(),
        peak_running_tasks=application.peak_running_tasks,
    )
    result.skipped["start not in the log"] = application.jobs_without_start
    result.tally["executions without jobs"] = application.executions_without_jobs
    result.tally["rebuilt jobs"] = application.rebuilt_jobs
    result.tally["repeated job starts"] = application.repeated_job_starts
    if executors.added:
        result.tally["unknown executors"] = len(executors.used - executors.added - {"", "driver"})
    labels = {"application_name": start.app_name, "user": start.user} if start else {}

    claimed: set[int] = set()
    queries = [query for query in application.queries.values() if query.jobs]
    queries.sort(key=lambda query: query.jobs[0].position)
    spans = without_nested_starts({query: query_span(query) for query in queries})
    for query in queries:
        if reason := _reason_to_skip(query, application.ended):
            result.skipped[reason] += 1
            if reason == "unfinished":
                del spans[query]
            continue
        ran = {id_: run for job in query.jobs for id_, run in job.stages.items()}
        runs = [
            run
            for id_, run in sorted(ran.items())
            if run.successes and not run.failed and id_ not in claimed
        ]
        result.tally["stages without tasks"] += sum(
            run.expected_tasks > 0 and not (run.successes or run.failed) for run in ran.values()
        )
        if not runs:
            result.skipped["without tasks of its own"] += 1
            continue
        claimed.update(run.id for run in runs)
        try:
            result.jobs.append(_job(query, runs, spans[query], labels, result.tally))
        except InputError as error:
            raise InputError(f"{place}: {query.key}: {error}") from None
        spans[query] = replace(spans[query], name=result.jobs[-1].name)
    if kept := [span for span in spans.values() if span.name]:
        result.jobs = _chained(result.jobs, list(spans.values()))
        result.recorded = recorded_application(application, result.name, kept)
    return result


def _chained(jobs: Sequence[Job], spans: Sequence[Span]) -> list[Job]:
    by_name = {job.name: job for job in jobs}
    for span, awaited in find_predecessors(spans).items():
        if span.name and awaited:
            after = [one.name for one in awaited if one.name]
            gap_s = min((span.arrival_ms - awaited[-1].end_ms) / 1000, MAX_SECONDS)
            by_name[span.name] = replace(by_name[span.name], after=after, gap_s=gap_s)
    return list(by_name.values())


def _reason_to_skip(query: Query, application_ended: bool) -> str | None:
    # Adaptive execution cancels the Spark jobs that a new plan makes needless.
    reported_success = query.error is False and any(job.succeeded for job in query.jobs)
    if query.error or any(
        job.succeeded is False and not (job.cancelled and reported_success) for job in query.jobs
    ):
        return "failed"
    endless = [job for job in query.jobs if job.succeeded is None]
    # Where the query and the stages did end, Spark has only dropped the event of the job's end.
    if query.ended_ms > 0:
        endless = [job for job in endless if any(not run.completed for run in job.stages.values())]
    return "unfinished" if endless or (query.running and not application_ended) else None


def _job(
    query: Query,
    runs: Sequence[StageRun],
    span: Span,
    labels: dict[str, str | None],
    tally: Counter[str],
) -> Job:
    if len(runs) > MAX_STAGES_PER_QUERY:
        raise InputError(f"{len(runs):,} stages, and the limit is {MAX_STAGES_PER_QUERY:,}")
    parents = find_parents(query, runs, tally)
    positions = {run.id: position for position, run in enumerate(runs)}
    task_times = {run: run.task_times() for run in runs}
    delays_s = driver_delays_s(task_times, parents, span)
    stages = []
    for run, times in task_times.items():
        tally["repeated successes"] += len(run.successes) // 5 - len(times)
        tally["missing tasks"] += max(run.expected_tasks - len(times), 0)
        seconds = [(end - start) / 1000 if 0 <= start <= end else None for start, end in times]
        tally["tasks without times"] += seconds.count(None)
        stages.append(
            Stage(
                len(seconds),
                Recorded([duration or 0.0 for duration in seconds]),
                tuple(sorted(positions[parent] for parent in parents[run.id])),
                name=_labelled(f"stage-{run.id}", run.name),
                delay_s=delays_s[run.id],
            )
        )
    tally["endless queries"] += query.running
    tally["cancelled jobs"] += sum(job.cancelled for job in query.jobs)

    first = query.jobs[0]
    description = query.description or first.description or runs[-1].name
    texts = {**labels, "pool": first.pool, "query": description}
    attributes: dict[str, float | str] = {key: text for key, text in texts.items() if text}
    kind = "sql" if query.key.startswith("sql-") else "job"
    # Any job warms the driver up for plain jobs, but only a query does for queries.
    earlier = tally["sql jobs"] + (tally["job jobs"] if kind == "job" else 0)
    attributes["kind"], attributes["earlier_jobs"] = kind, earlier
    tally[f"{kind} jobs"] += 1
    attributes["recorded_at_s"] = span.arrival_ms / 1000
    attempts_s = sum(run.attempts_ms for run in runs) / 1000
    losses_s = {
        "recorded_lost_s": round(attempts_s - sum(stage.work_s for stage in stages), 3),
        "recorded_locality_wait_s": sum(run.launches.locality_wait_ms for run in runs) / 1000,
        "recorded_closing_s": closing_time_ms(task_times, span) / 1000,
    }
    attributes |= {key: seconds for key, seconds in losses_s.items() if seconds > 0}
    attributes["recorded_jct_s"] = (span.end_ms - span.arrival_ms) / 1000
    attributes["recorded_planning_s"] = max(first.submitted_ms - span.arrival_ms, 0) / 1000
    name = _labelled(_printable(query.key), description)
    return Job(name, stages, span.arrival_ms / 1000, attributes)


def _labelled(key: str, description: str) -> str:
    label = _printable(description)
    if len(label) > _LABEL_CHARACTERS:
        label = label[: _LABEL_CHARACTERS - 3].rstrip() + "..."
    return f"{key} {label}".rstrip()


def _printable(text: str) -> str:
    """One line without control characters, since names end up in tables and terminals."""
    if not text.isprintable():
        text = "".join(character if character.isprintable() else " " for character in text)
    return " ".join(text.split())
