"""From a path to a workload: reading every log found there, and joining their applications."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from workloads._model.jobs import Job
from workloads._model.workload import Workload
from workloads._readers.spark.application import split_into_applications
from workloads._readers.spark.containers import Log, find_parts, group_into_logs
from workloads._readers.spark.events import Event, EventReader
from workloads._readers.spark.lines import holds_events
from workloads._readers.spark.queries.jobs import ApplicationJobs, build_jobs
from workloads.history import with_earlier_runs
from workloads.io.archives import OpenZip, Part
from workloads.io.codecs import DamagedDataError
from workloads.io.errors import InputError
from workloads.recorded import RecordedApplication, RecordedCluster, Timeline, joint_peak

# An application's executors switch between its jobs at once, and whatever warming up there was
# is part of the recorded durations.
MOVE_DELAY_S = 0.0

_FILES_SNIFFED = 200
_NOTES = {
    "outside parents": "inputs from stages of other jobs, for which a job does not wait",
    "repeated successes": "tasks that succeeded again and count once",
    "cancelled jobs": "Spark jobs cancelled within queries that succeeded",
    "wide stages": "stages whose tasks take several slots, and count as one task for each",
    "executions without jobs": "SQL executions that ran no Spark job",
}
_WARNINGS = {
    "missing tasks": "tasks that Spark ran but did not log, so their stages are too small",
    "stages without tasks": "stages left out because none of their tasks is in the log",
    "tasks without times": "tasks set to 0 s because they end before they start",
    "rebuilt jobs": "Spark jobs rebuilt from their stages because their start is not in the log",
    "endless queries": "SQL executions taken as finished, because their jobs ended and the log "
    "went on or ended",
    "endless jobs": "Spark jobs whose end is not in the log, taken to end with their last stage",
    "endless tasks": "tasks whose end is not in the log, taken to last as long as their stage's "
    "others",
    "plug-in faults": "faults after which the plug-in left the order to Spark",
    "repeated job starts": "Spark jobs that start twice, of which the first start counts",
    "unknown executors": "executors that ran tasks but were never added, so the recorded cluster "
    "is too small",
}


def looks_like_spark(path: Path) -> bool:
    """Whether `path` is a Spark event log, or a zip or folder that holds one."""
    with closing(OpenZip()) as zips, suppress(InputError):
        parts = islice(find_parts(path, zips, []), _FILES_SNIFFED)
        return any(_why_not_a_log(part) is None for part in parts)
    return False


def read_spark(path: Path, progress: Callable[[int, int], None] | None = None) -> Workload:
    """Read a log, or all logs in a zip or folder. `progress` gets stored bytes done and in all."""
    warnings: list[str] = []
    with closing(OpenZip()) as zips:
        logs = group_into_logs(list(find_parts(path, zips, warnings)), warnings)
        logs = [log for log in logs if log.place == str(path) or _is_a_log(log, warnings)]
        applications = list(_read_logs(logs, progress or (lambda *_: None), warnings))
    return _workload(path, _without_copies(applications, warnings), warnings)


def _why_not_a_log(part: Part) -> str | None:
    try:
        if holds_events(part):
            return None
    except DamagedDataError as error:
        return str(error)
    return "not a Spark event log" if part.size else "the file is empty"


def _is_a_log(log: Log, warnings: list[str]) -> bool:
    causes = []
    for part in log.parts:
        if (cause := _why_not_a_log(part)) is None:
            return True
        causes.append(f"{part}: {cause}; ignored")
    warnings.extend(causes)
    return False


def _read_logs(
    logs: Sequence[Log], progress: Callable[[int, int], None], warnings: list[str]
) -> Iterator[ApplicationJobs]:
    reader = EventReader(warnings)
    total = sum(part.stored_size for log in logs for part in log.parts)
    done = 0

    def report(done_in_part: int) -> None:
        progress(done + done_in_part, total)

    def events(log: Log) -> Iterator[Event]:
        nonlocal done
        for part in log.parts:
            yield from reader.events(part, report)
            done += part.stored_size
            report(0)

    report(0)
    for log in logs:
        for application in split_into_applications(events(log)):
            yield build_jobs(application, log.place)


def _without_copies(
    applications: Sequence[ApplicationJobs], warnings: list[str]
) -> list[ApplicationJobs]:
    """Keep the longest log of each application, in the order in which they started."""
    kept: dict[tuple[int, str, str], ApplicationJobs] = {}
    for application in sorted(applications, key=lambda application: -application.events):
        known = application.started_ms > 0
        key = (application.started_ms, application.name, "" if known else application.place)
        if kept.setdefault(key, application) is not application:
            original = kept[key].place
            warnings.append(f"{application.place}: the same application as in {original}; ignored")
    return [kept[key] for key in sorted(kept)]


def _workload(path: Path, applications: Sequence[ApplicationJobs], warnings: list[str]) -> Workload:
    skipped: Counter[str] = Counter()
    tally: Counter[str] = Counter()
    for application in applications:
        skipped += application.skipped
        tally += application.tally
        warnings.extend(
            f"{application.place}: {text}: {application.tally[key]}"
            for key, text in _WARNINGS.items()
            if application.tally[key]
        )
    for text in dict.fromkeys(text for each in applications for text in each.not_modelled):
        first, *others = (each.name for each in applications if text in each.not_modelled)
        where = f", in {first}" if len(applications) > 1 else ""
        if others:
            where += f" and {len(others):,} more"
        warnings.append(f"{path}: changes scheduling and is not modelled: {text}{where}")
    busy = [application for application in applications if application.jobs]
    if not busy:
        raise InputError(f"{path}: {_why_no_jobs(applications, skipped, warnings)}")

    notes = _notes(applications, tally)
    recorded = [application for application in busy if application.cluster]
    if len(recorded) < len(busy):
        notes.append(
            "applications that record no executors, and count with the most tasks that they ran "
            f"at once: {len(busy) - len(recorded)}"
        )
    jobs, described = _joined(busy)
    if waiting := sum(bool(job.after) for job in jobs):
        notes.append(f"jobs that arrive once earlier ones have ended: {waiting} of {len(jobs)}")
    return Workload(
        with_earlier_runs(jobs),
        name=str(path),
        format="spark",
        executors=_peak(busy).slots,
        move_delay_s=MOVE_DELAY_S,
        recorded_cluster=_peak(busy) if len(recorded) == len(busy) else None,
        skipped=dict(skipped),
        notes=tuple(notes),
        warnings=tuple(warnings),
        applications=tuple(described),
    )


def _why_no_jobs(
    applications: Sequence[ApplicationJobs], skipped: Counter[str], warnings: Sequence[str]
) -> str:
    if not applications:
        cause = "holds no Spark events, which are JSON objects of one line each"
    elif not skipped:
        cause = "the log is empty of work: the application ran no jobs"
    else:
        reasons = ", ".join(f"{count} {reason}" for reason, count in skipped.items())
        cause = f"holds no job that can be simulated (left out: {reasons})"
    return "\n  ".join([cause, *warnings[:5]])


def _notes(applications: Sequence[ApplicationJobs], tally: Counter[str]) -> list[str]:
    by_plan, by_timing = tally["edges from plans"], tally["edges from timing"]
    notes = [
        f"edges: {tally['recorded edges']} recorded, {tally['recovered edges']} recovered behind "
        f"skipped stages, {by_plan + by_timing} inferred ({by_plan} from SQL plans, {by_timing} "
        "from timing)"
    ]
    notes.extend(f"{text}: {tally[key]}" for key, text in _NOTES.items() if tally[key])
    if unended := sum(not application.ended for application in applications):
        notes.append(f"logs with no application end (still running, or Databricks): {unended}")
    return notes


def _peak(applications: Sequence[ApplicationJobs]) -> RecordedCluster:
    spans = []
    for application in applications:
        tasks = max(application.peak_running_tasks, 1)
        first_ms = round(1000 * min(job.arrival_s or 0 for job in application.jobs))
        start_ms = application.started_ms if application.started_ms > 0 else first_ms
        cluster = application.cluster or RecordedCluster(tasks, 1, tasks)
        spans.append((start_ms, application.last_ms, cluster))
    return joint_peak(spans)


def _joined(applications: Sequence[ApplicationJobs]) -> tuple[list[Job], list[RecordedApplication]]:
    """All jobs in the order of arrival, with the first at time 0, and their applications."""
    origin_s = min(job.arrival_s or 0 for application in applications for job in application.jobs)
    uses: Counter[str] = Counter()
    jobs, described = [], []
    for application in applications:
        uses[name := application.name] += 1
        if uses[name] > 1:  # two clusters can give out the same id
            name += f" ({uses[name]})"
        prefix = f"{name}/" if len(applications) > 1 else ""
        jobs += [
            replace(
                job,
                name=prefix + job.name,
                arrival_s=round((job.arrival_s or 0) - origin_s, 3),
                attributes={"application": name, **job.attributes},
                after=[prefix + earlier for earlier in job.after],
            )
            for job in application.jobs
        ]
        if recorded := application.recorded:
            timeline = _since(origin_s, recorded.timeline)
            classes = {
                key: _since(origin_s, each) for key, each in recorded.class_timelines.items()
            }
            described.append(
                replace(recorded, name=name, timeline=timeline, class_timelines=classes)
            )
    return sorted(jobs, key=lambda job: job.arrival_s or 0), described


def _since(origin_s: float, timeline: Timeline) -> Timeline:
    return [(round(at_s - origin_s, 3), slots) for at_s, slots in timeline]
