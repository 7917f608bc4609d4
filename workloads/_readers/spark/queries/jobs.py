"""Turning one application's queries into jobs."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from workloads._model.durations import Recorded
from workloads._model.jobs import MAX_TASKS_PER_STAGE, Job, Stage
from workloads._readers.spark.application import Application
from workloads._readers.spark.cluster import ExecutorHistory
from workloads._readers.spark.queries.chains import Span
from workloads._readers.spark.queries.edges import find_parents
from workloads._readers.spark.queries.nested import split_at_nested
from workloads._readers.spark.queries.timing import (
    TaskTimes,
    closing_time_ms,
    driver_delays_s,
    query_span,
    recorded_application,
    retries_ms,
)
from workloads._readers.spark.queries.waiting import with_waits
from workloads._readers.spark.records import MAX_STAGES_PER_QUERY, Query, SparkJob, StageRun
from workloads.io.errors import InputError, located
from workloads.masking import labelled, masked, one_line, without_credentials
from workloads.recorded import RecordedApplication, RecordedCluster, RecordedStage

# A query whose end was dropped is over once the log has gone on for this long without it.
_SILENCE_MS = 30_000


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
    not_modelled: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    tally: Counter[str] = field(default_factory=Counter)


def build_jobs(application: Application, place: str) -> ApplicationJobs:
    start, executors = application.start, application.executors
    name = (start and start.app_id) or PurePath(place).name
    if start and start.app_attempt_id:
        name += f"_{start.app_attempt_id}"
    result = ApplicationJobs(
        place,
        one_line(without_credentials(name)),
        started_ms=start.timestamp if start else 0,
        last_ms=application.last_ms,
        events=application.position,
        ended=application.ended,
        cluster=executors.peak(),
        peak_running_tasks=application.peak_running_tasks,
    )
    result.skipped["start not in the log"] = application.jobs_without_start
    result.tally.update(application.tally)
    if executors.added:
        result.tally["unknown executors"] = len(executors.used - executors.added - {"", "driver"})
    labels = {}
    if start:
        user = without_credentials(start.user or "")
        labels = {"application_name": masked(start.app_name), "user": user}

    claimed: set[int] = set()
    stages: dict[int, RecordedStage] = {}
    queries = split_at_nested([query for query in application.queries.values() if query.jobs])
    queries.sort(key=lambda query: query.jobs[0].position)
    spans = {query: query_span(query) for query in queries}
    for query in queries:
        if reason := _reason_to_skip(query, spans[query], application):
            result.skipped[reason] += 1
            if reason == "unfinished":
                del spans[query]
            continue
        ran = {id_: run for job in query.jobs for id_, run in job.stages.items()}
        runs = [
            run
            for id_, run in sorted(ran.items())
            if run.has_tasks and not run.failed and id_ not in claimed
        ]
        result.tally["stages without tasks"] += sum(
            run.expected_tasks > 0 and not (run.has_tasks or run.failed) for run in ran.values()
        )
        if not runs:
            result.skipped["without tasks of its own"] += 1
            continue
        claimed.update(run.id for run in runs)
        with located(f"{place}: {query.key}"):
            result.jobs.append(_job(query, runs, spans[query], labels, executors, result.tally))
        stages |= {run.id: _recorded_stage(run) for run in runs if run.successes}
        spans[query] = replace(spans[query], name=result.jobs[-1].name)
    if kept := [span for span in spans.values() if span.name]:
        result.jobs = with_waits(result.jobs, spans, application.batches)
        result.jobs = _with_failed_work(result.jobs, spans, claimed)
        failed = [s for q, s in spans.items() if _reason_to_skip(q, s, application) == "failed"]
        first_ms, last_ms = min(s.arrival_ms for s in kept), max(s.end_ms for s in kept)
        failed_ms = sum(
            s.end_ms - s.arrival_ms for s in failed if first_ms < s.arrival_ms < last_ms
        )
        recorded = recorded_application(application, result.name, kept)
        end_s = max(span.end_ms for span in spans.values()) / 1000  # later ones go with the driver
        lost = tuple(
            each for each in application.lost_executors.values() if each.recorded_at_s <= end_s
        )
        result.recorded = replace(
            recorded, stages=stages, lost_executors=lost, failed_jobs_s=failed_ms / 1000
        )
        result.not_modelled = [*application.settings.not_modelled(), *executors.not_modelled()]
        if result.recorded.dynamic_allocation and result.tally["stages on cached data"]:
            result.not_modelled.append("executors that dynamic allocation keeps for cached data")
        if result.tally["exclusions"]:
            result.not_modelled.append("executors that Spark excluded after failures")
    return result


def _recorded_stage(run: StageRun) -> RecordedStage:
    lost_ms = retries_ms(run, run.task_times())
    locality_ms = max(run.launches.locality_wait_ms - lost_ms, 0)
    locality_ms += run.launches.first_wait_ms(run.submitted_ms)
    return run.evidence.summary(lost_ms / 1000, locality_ms / 1000)


def _with_failed_work(
    jobs: Sequence[Job], spans: Mapping[Query, Span], claimed: set[int]
) -> list[Job]:
    """The tasks of failed stages and jobs count towards the job that arrived last before them."""
    result = sorted(jobs, key=lambda job: job.arrival_s or 0)
    arrivals_s = [job.arrival_s or 0 for job in result]
    left_out = {
        run: span.arrival_ms / 1000
        for query, span in spans.items()
        for job in query.jobs
        for run in job.stages.values()
        if run.id not in claimed and run.attempts_ms
    }
    for run, at_s in left_out.items():
        job = result[place := max(bisect_right(arrivals_s, at_s) - 1, 0)]
        failed_s = float(job.attributes.get("recorded_failed_s", 0)) + run.attempts_ms / 1000
        attributes = {**job.attributes, "recorded_failed_s": round(failed_s, 3)}
        result[place] = replace(job, attributes=attributes)
    return result


def _reason_to_skip(query: Query, span: Span, application: Application) -> str | None:
    # Adaptive execution cancels the Spark jobs that a new plan makes needless.
    reported_success = query.error is False and any(job.succeeded for job in query.jobs)
    if query.error or any(
        job.succeeded is False and not (job.cancelled and reported_success) for job in query.jobs
    ):
        return "failed"
    if any(job.succeeded is None and not _is_whole(job, query) for job in query.jobs):
        return "unfinished"
    is_over = application.ended or application.last_ms - span.end_ms >= _SILENCE_MS
    return "unfinished" if query.running and not is_over else None


def _is_whole(job: SparkJob, query: Query) -> bool:
    """Whether Spark has only dropped the event of the job's end."""
    if query.ended_ms > 0:
        return all(run.is_whole for run in job.stages.values())
    return job.last_stage in job.stages and job.stages[job.last_stage or 0].is_whole


def _job(
    query: Query,
    runs: Sequence[StageRun],
    span: Span,
    labels: dict[str, str],
    executors: ExecutorHistory,
    tally: Counter[str],
) -> Job:
    if len(runs) > MAX_STAGES_PER_QUERY:
        raise InputError(f"{len(runs):,} stages, and the limit is {MAX_STAGES_PER_QUERY:,}")
    parents = find_parents(query, runs, tally)
    positions = {run.id: position for position, run in enumerate(runs)}
    task_times = {run: _task_times(run, tally) for run in runs}
    delays_s = driver_delays_s(task_times, parents, span)
    stages, work_s = [], 0.0
    for run, times in task_times.items():
        seconds = [(end - start) / 1000 if 0 <= start <= end else 0.0 for start, end in times]
        work_s += sum(seconds)
        width = executors.slots_per_task(run.profile)
        tally["wide stages"] += width > 1
        inputs = sorted((positions[id_], shuffled) for id_, shuffled in parents[run.id].items())
        sizes = [
            _shuffle_bytes(runs[at], task_times) if shuffled else 0.0 for at, shuffled in inputs
        ]
        if len(seconds) * width > MAX_TASKS_PER_STAGE:
            raise InputError(f"stage {run.id} takes a slot over {MAX_TASKS_PER_STAGE:,} times")
        stages.append(
            Stage(
                len(seconds) * width,
                Recorded([duration for duration in seconds for _ in range(width)]),
                tuple(at for at, _ in inputs),
                name=labelled(f"stage-{run.id}", run.name),
                delay_s=delays_s[run.id],
                gang=width * (len(seconds) if run.is_barrier else 1),
                runs_on=executors.runs_on(run.profile),
                input_bytes=tuple(sizes) if any(sizes) else (),
            )
        )
    tally["endless jobs"] += sum(job.succeeded is None for job in query.jobs)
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
    attributes["fingerprint"] = query.fingerprint
    attributes["stage_fingerprints"] = " ".join(run.fingerprint or "?" for run in runs)
    attributes["recorded_at_s"] = span.arrival_ms / 1000
    attempts_s = sum(run.attempts_ms for run in runs) / 1000
    losses_s = {
        "recorded_lost_s": round(attempts_s - work_s, 3),
        "recorded_locality_wait_s": sum(run.launches.locality_wait_ms for run in runs) / 1000,
        "recorded_closing_s": closing_time_ms(task_times, span) / 1000,
    }
    attributes |= {key: seconds for key, seconds in losses_s.items() if seconds > 0}
    attributes["recorded_jct_s"] = (span.end_ms - span.arrival_ms) / 1000
    attributes["recorded_planning_s"] = max(first.submitted_ms - span.arrival_ms, 0) / 1000
    name = labelled(one_line(query.key), description)
    return Job(name, stages, span.arrival_ms / 1000, attributes)


def _task_times(run: StageRun, tally: Counter[str]) -> list[tuple[int, int]]:
    logged = run.task_times()
    guessed = run.lost_task_times(logged) if run.unended else []
    tally["repeated successes"] += len(run.successes) // 5 - len(logged)
    tally["endless tasks"] += len(guessed)
    tally["missing tasks"] += max(run.expected_tasks - len(logged) - len(guessed), 0)
    tally["tasks without times"] += sum(not 0 <= start <= end for start, end in logged)
    return sorted(logged + guessed, key=lambda times: times[0])


def _shuffle_bytes(run: StageRun, task_times: TaskTimes) -> float:
    """What the stage wrote, with each task counted once."""
    return float(run.shuffle_bytes * len(task_times[run]) // max(len(run.successes) // 5, 1))
