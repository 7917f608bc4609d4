"""Following one application's events while its log streams past."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from workloads._readers.spark import events
from workloads._readers.spark.cluster import ExecutorHistory
from workloads._readers.spark.evidence import lost_executor
from workloads._readers.spark.queries import fingerprints
from workloads._readers.spark.queries.plans import stages_below
from workloads._readers.spark.records import (
    DSTREAM,
    MAX_STAGES_PER_QUERY,
    Query,
    SparkJob,
    StageRun,
)
from workloads._readers.spark.settings import Settings
from workloads.masking import masked
from workloads.recorded import LostExecutor

_CANCELLED = re.compile(r"(\[\w+\] )?Job ([0-9]+ )?cancelled")


@dataclass(slots=True)
class _Listing:
    """A stage that running jobs may need."""

    info: events.StageInfo | None = None
    fingerprint: str = ""
    jobs: set[SparkJob] = field(default_factory=set)


class Application:
    def __init__(self) -> None:
        self.start: events.ApplicationStart | None = None
        self.ended = False
        self.last_ms = 0
        self.position = 0
        self.queries: dict[str, Query] = {}
        self.settings = Settings()
        self.executors = ExecutorHistory(self.settings)
        self.deployed: events.PluginStatus | None = None
        self.batches: dict[tuple[str, int], tuple[int, int]] = {}  # their start and end, in ms
        self.tally: Counter[str] = Counter()
        self.lost_executors: dict[str, LostExecutor] = {}
        self.adaptive = False
        self.task_ms = 0
        self.peak_running_tasks = 0
        self.jobs_without_start = 0
        self._jobs: dict[int, SparkJob] = {}
        self._unannounced: dict[str | int | None, SparkJob] = {}  # by SQL execution
        self._stages: dict[int, StageRun] = {}
        self._listings: dict[int, _Listing] = {}
        self._first_ends_ms: dict[str, int] = {}  # of a task, by executor
        self._running_tasks: set[int] = set()
        self._demanding: set[int] = set()  # running stages for which a free slot may not do
        self._last_full = 0  # the last position at which no slot was free

    def is_over_at(self, event: events.Event) -> bool:
        """Whether the event opens another application, as it does in logs joined with `cat`."""
        if type(event) is events.LogStart:
            return self.start is not None or bool(self._jobs)
        return type(event) is events.ApplicationStart and self.start is not None

    def take(self, event: events.Event) -> None:
        if len(self._running_tasks) >= self.executors.default_slots or self._demanding:
            self._last_full = self.position
        self.position += 1
        match event:
            case events.TaskEnd():
                self._end_task(event)
            case events.TaskStart():
                self._start_task(event)
            case events.StageSubmitted():
                self._submit_stage(event)
            case events.StageCompleted():
                self._complete_stage(event.stage_info)
            case events.JobStart():
                self._start_job(event)
            case events.JobEnd():
                self._end_job(event)
            case events.ExecutionStart():
                query = self._query(f"sql-{event.execution_id}")
                query.started_ms, query.running = event.time, True
                query.description = masked(event.description)
                query.plan = event.spark_plan_info
                if event.root_execution_id not in (None, -1):
                    query.root = f"sql-{event.root_execution_id}"
                    query.is_nested = query.root != query.key
            case events.AdaptiveExecutionUpdate():
                self.adaptive = True
                if (updated := self.queries.get(f"sql-{event.execution_id}")) and updated.running:
                    _identify(updated)
                    updated.plan = event.spark_plan_info
            case events.ExecutionEnd():
                self._end_execution(event)
            case events.ExecutorAdded():
                self.executors.add(event)
            case events.ExecutorRemoved():
                self.executors.remove(event.executor_id, event.timestamp)
                if lost := lost_executor(event):
                    self.lost_executors.setdefault(event.executor_id, lost)
            case events.EnvironmentUpdate(spark_properties=dict() as values):
                self.settings.values = values
                self.executors.settings_changed()
            case events.ResourceProfileAdded():
                self.executors.add_profile(event)
            case events.LogStart() | events.DatabricksLogStart():
                self.settings.set_version(event.spark_version)
            case events.StreamProgress(progress=batch) if span := batch.span_ms:
                # Triggers that find no data report the number of the batch that is still to come.
                self.batches[batch.id, batch.batch_id] = span
            case events.Exclusion():
                self.tally["exclusions"] += 1
            case events.PluginStatus():
                self.deployed = self.deployed or event
                self.tally["plug-in faults"] += bool(event.fault)
            case events.ApplicationStart():
                self.start = event
            case events.ApplicationEnd():
                self.ended = True
                self.last_ms = max(self.last_ms, event.timestamp)

    def _query(self, key: str) -> Query:
        if key not in self.queries:
            self.queries[key] = Query(key)
        return self.queries[key]

    def _add_job(
        self,
        key: str,
        properties: events.JobProperties,
        submitted_ms: int,
        stages: list[events.StageInfo],
    ) -> tuple[Query, SparkJob]:
        description = masked(properties.description or properties.call_site)
        job = SparkJob(self.position, submitted_ms, masked(properties.pool), description)
        execution = properties.execution_id
        query = self._query(key if execution in (None, "") else f"sql-{execution}")
        query.jobs.append(job)
        if query.key == key or not query.started_ms:
            whole = fingerprints.of_job(stages, properties.description or "")
            query.fingerprint = query.fingerprint or whole
        _identify(query)
        if properties.stream and properties.batch is not None:
            query.stream, query.batch = properties.stream, properties.batch
        elif properties.dstream_batch_ms is not None:
            query.stream, query.batch = DSTREAM, properties.dstream_batch_ms
        return query, job

    def _start_job(self, event: events.JobStart) -> None:
        if event.job_id in self._jobs:
            self.tally["repeated job starts"] += 1
            return
        properties = event.properties or events.JobProperties()
        # Spark numbers sibling stages in no fixed order, but their RDDs in that of the program.
        stages = sorted(event.stage_infos, key=lambda info: (info.final_rdd or 0, info.stage_id))
        query, job = self._add_job(f"job-{event.job_id}", properties, event.submission_time, stages)
        self._jobs[event.job_id] = job
        infos = {info.stage_id: info for info in stages}
        job.listed = list(dict.fromkeys([*infos, *sorted(event.stage_ids)]))
        job.last_stage = max(job.listed, default=None)
        for stage_id in job.listed:
            listing = self._listings.setdefault(stage_id, _Listing())
            listing.info = infos.get(stage_id, listing.info)
            fingerprint = query.stage_fingerprints.of(listing.info or events.StageInfo(stage_id))
            listing.fingerprint = listing.fingerprint or fingerprint
            listing.jobs.add(job)

    def _end_job(self, event: events.JobEnd) -> None:
        job = self._jobs.get(event.job_id)
        if job is None and self._unannounced:
            job = self._unannounced.pop(next(iter(self._unannounced)))
        if job is None:
            self.jobs_without_start += 1
            return
        job.ended_ms = event.completion_time
        self.last_ms = max(self.last_ms, job.ended_ms)
        job.succeeded = event.job_result.result == "JobSucceeded"
        failure = event.job_result.exception
        job.cancelled = bool(failure and _CANCELLED.match(failure.message or ""))
        for stage in job.stages.values():
            if job.succeeded and stage.completed is None and not stage.failed:
                self._close(stage, job.ended_ms)
        for stage_id in job.listed:
            self._listings[stage_id].jobs.remove(job)
            if not self._listings[stage_id].jobs:
                del self._listings[stage_id]
        job.listed = ()

    def _active_stage(self, stage_id: int) -> StageRun:
        """Note that the stage is at work, for every running job that needs it."""
        if stage_id not in self._stages:
            self._stages[stage_id] = StageRun(stage_id, self.position)
        stage = self._stages[stage_id]
        if listing := self._listings.get(stage_id):
            stage.fingerprint = stage.fingerprint or listing.fingerprint
            for job in listing.jobs:
                job.stages[stage_id] = stage
        return stage

    def _submit_stage(self, event: events.StageSubmitted) -> None:
        stage_id = event.stage_info.stage_id
        announced = stage_id in self._listings or stage_id in self._stages
        stage = self._describe_stage(event.stage_info)
        if stage.profile or stage.is_barrier:
            self._demanding.add(stage_id)
            self.executors.profiles_used.add(stage.profile)
        if announced:
            return
        # A busy driver drops events. A stage repeats the properties of the job whose start is lost.
        properties = event.properties or events.JobProperties()
        if properties.execution_id not in self._unannounced:
            _, job = self._add_job(f"job-of-stage-{stage_id}", properties, 0, [event.stage_info])
            self._unannounced[properties.execution_id] = job
            self.tally["rebuilt jobs"] += 1
        self._unannounced[properties.execution_id].stages[stage_id] = stage

    def _describe_stage(self, info: events.StageInfo) -> StageRun:
        stage = self._active_stage(info.stage_id)
        stage.evidence.attempts = max(stage.evidence.attempts, info.stage_attempt_id + 1)
        stage.submitted_ms = stage.submitted_ms or max(info.submission_time, 0)
        if stage.expected_tasks <= 0:  # a later attempt counts only the tasks that it repeats
            stage.expected_tasks = max(info.number_of_tasks, 0)
            stage.name, stage.final_rdd = masked(info.stage_name), info.final_rdd
            stage.profile = max(info.profile_id, 0)
            stage.is_barrier = any(rdd.barrier for rdd in info.all_rdds)
            self.tally["stages on cached data"] += any(rdd.is_cached for rdd in info.all_rdds)
            if info.parent_ids is not None:
                stage.parents = {parent: self._listed_rdd(parent) for parent in info.parent_ids}
        return stage

    def _listed_rdd(self, stage_id: int) -> int | None:
        listing = self._listings.get(stage_id)
        return listing.info.final_rdd if listing and listing.info else None

    def _complete_stage(self, info: events.StageInfo) -> None:
        stage = self._describe_stage(info)
        self._close(stage, info.completion_time)
        if info.failure_reason is not None:
            stage.failed = stage.completed is None
        elif stage.completed is None:
            stage.completed, stage.failed = self.position, False
            stage.accumulators = array("q", [entry.id for entry in info.accumulables])

    def _close(self, stage: StageRun, at_ms: int) -> None:
        """Free what the stage held, even if the ends of some of its tasks were dropped."""
        stage.completed_ms = max(stage.completed_ms, at_ms)
        self._demanding.discard(stage.id)
        if len(stage.successes) // 5 < stage.expected_tasks:
            self._running_tasks.difference_update(stage.unended)

    def _start_task(self, event: events.TaskStart) -> None:
        self._running_tasks.add(event.task_info.task_id)
        self.peak_running_tasks = max(self.peak_running_tasks, len(self._running_tasks))
        if stage := self._stages.get(event.stage_id):
            if event.task_info.task_id >= 0:
                stage.unended[event.task_info.task_id] = event.task_info.launch_time
            stage.launches.add(event, self.position, stage.submitted, self._last_full)

    def _end_task(self, event: events.TaskEnd) -> None:
        task = event.task_info
        self._running_tasks.discard(task.task_id)
        if known := self._stages.get(event.stage_id):
            known.unended.pop(task.task_id, None)
        # "Resubmitted" repeats an attempt that has already ended.
        if (
            0 < task.launch_time < task.finish_time
            and event.task_end_reason.reason != "Resubmitted"
        ):
            self.task_ms += task.finish_time - task.launch_time
            if known:
                known.attempts_ms += task.finish_time - task.launch_time
        if event.task_end_reason.reason != "Success":
            if known:
                known.evidence.add_failure(event)
            return
        self.executors.used.add(task.executor_id)
        stage = known or self._active_stage(event.stage_id)
        first_end_ms = self._first_ends_ms.setdefault(task.executor_id, task.finish_time)
        stage.evidence.add_success(event, is_on_a_new_executor=task.launch_time < first_end_ms)
        if (metrics := event.task_metrics) and metrics.shuffle_write_metrics:
            stage.shuffle_bytes += max(metrics.shuffle_write_metrics.shuffle_bytes_written, 0)
        stage.writes_shuffle = event.task_type != "ResultTask"
        attempt = event.stage_attempt_id
        stage.successes.extend(
            (attempt, task.index, task.partition_id, task.launch_time, task.finish_time)
        )

    def _end_execution(self, event: events.ExecutionEnd) -> None:
        query = self._query(f"sql-{event.execution_id}")
        if not query.jobs:
            self.tally["executions without jobs"] += 1
            del self.queries[query.key]
            return
        query.ended_ms, query.running = event.time, False
        query.error = None if event.error_message is None else bool(event.error_message)
        stages = [stage for job in query.jobs for stage in job.stages.values()]
        if query.plan and len(query.jobs) > 1 and len(stages) <= MAX_STAGES_PER_QUERY:
            stages.sort(key=lambda stage: stage.ended)
            accumulators = {stage.id: stage.accumulators for stage in stages}
            query.plan_stages = list(accumulators)
            query.below = stages_below(query.plan, accumulators)
        query.plan = None


def split_into_applications(log: Iterable[events.Event]) -> Iterator[Application]:
    application = Application()
    for event in log:
        if application.is_over_at(event):
            yield application
            application = Application()
        application.take(event)
    if application.position:
        yield application


def _identify(query: Query) -> None:
    """Take the fingerprint while the plan is still the first."""
    query.fingerprint = query.fingerprint or fingerprints.of_query(query.plan, query.description)
