"""What is kept of one application's events while its log streams past.

A `position` counts events. It orders them exactly, which times in milliseconds do not.
"""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec import Raw

from workloads._readers.spark import events
from workloads._readers.spark.cluster import ExecutorHistory
from workloads._readers.spark.queries.launches import Launches
from workloads._readers.spark.queries.plans import stages_below
from workloads._readers.spark.settings import Settings

MAX_DESCRIPTION_CHARACTERS = 2000
MAX_STAGES_PER_QUERY = 20_000


@dataclass(slots=True, eq=False)
class StageRun:
    """A stage that Spark submitted, over all its attempts."""

    id: int
    submitted: int
    name: str = ""
    expected_tasks: int = 0
    final_rdd: int | None = None
    parents: dict[int, int | None] | None = None  # id: final RDD; None if the log does not say
    completed: int | None = None
    submitted_ms: int = 0
    launches: Launches = field(default_factory=Launches)
    attempts_ms: int = 0  # of all attempts of its tasks, whatever their outcome
    failed: bool = False
    writes_shuffle: bool = True
    accumulators: Sequence[int] = ()
    # Five numbers for each success: attempt, index, partition, launch time and finish time.
    successes: "array[int]" = field(default_factory=lambda: array("q"))

    @property
    def ended(self) -> int:
        return self.submitted if self.completed is None else self.completed

    def task_times(self) -> list[tuple[int, int]]:
        """Launch and finish of each task's first success, in the order of launch."""
        first: dict[tuple[int, int], tuple[int, int]] = {}
        columns = [self.successes[offset::5] for offset in range(5)]
        for attempt, index, partition, launch, finish in zip(*columns, strict=True):
            key = (-1, partition) if partition >= 0 else (attempt, index)
            first.setdefault(key, (launch, finish))
        keys = list(first)
        if self.expected_tasks and len({attempt for attempt, _ in keys}) > 1:
            # Without partition ids, each attempt numbers its tasks anew: later ones fill the gaps.
            keys = sorted(keys, key=lambda key: key[0])[: self.expected_tasks]
        return sorted((first[key] for key in keys), key=lambda times: times[0])


@dataclass(slots=True, eq=False)
class SparkJob:
    """What Spark calls a job. `stages` are those it waited for, which leaves out skipped ones."""

    position: int
    submitted_ms: int
    pool: str
    description: str
    listed: Sequence[int] = ()
    stages: dict[int, StageRun] = field(default_factory=dict)
    ended_ms: int = 0
    succeeded: bool | None = None
    cancelled: bool = False


@dataclass(slots=True, eq=False)
class Query:
    """A SQL execution or a Spark job outside any: one job of the workload."""

    key: str
    jobs: list[SparkJob] = field(default_factory=list)
    description: str = ""
    root: str = ""  # the key of the execution that this one is nested in
    started_ms: int = 0
    ended_ms: int = 0
    running: bool = False
    error: bool | None = None
    plan: Raw | None = None
    plan_stages: Sequence[int] = ()  # the stage behind each bit of `below`
    below: dict[int, int] = field(default_factory=dict)


@dataclass(slots=True)
class _Listing:
    """A stage that running jobs may need."""

    info: events.StageInfo | None = None
    jobs: set[SparkJob] = field(default_factory=set)


class Application:
    def __init__(self) -> None:
        self.start: events.ApplicationStart | None = None
        self.ended = False
        self.last_ms = 0
        self.position = 0
        self.queries: dict[str, Query] = {}
        self.executors = ExecutorHistory()
        self.settings = Settings()
        self.adaptive = False
        self.task_ms = 0
        self.peak_running_tasks = 0
        self.executions_without_jobs = 0
        self.jobs_without_start = 0
        self.rebuilt_jobs = 0
        self.repeated_job_starts = 0
        self._jobs: dict[int, SparkJob] = {}
        self._unannounced: dict[str | int | None, SparkJob] = {}  # by SQL execution
        self._stages: dict[int, StageRun] = {}
        self._listings: dict[int, _Listing] = {}
        self._running_tasks: set[int] = set()
        self._last_full = 0  # the last position at which no slot was free

    def is_over_at(self, event: events.Event) -> bool:
        """Whether the event opens another application, as it does in logs joined with `cat`."""
        if type(event) is events.LogStart:
            return self.start is not None or bool(self._jobs)
        return type(event) is events.ApplicationStart and self.start is not None

    def take(self, event: events.Event) -> None:
        if len(self._running_tasks) >= self.executors.slots:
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
                query.description = _shortened(event.description)
                query.plan = event.spark_plan_info
                if event.root_execution_id not in (None, -1, event.execution_id):
                    query.root = f"sql-{event.root_execution_id}"
            case events.AdaptiveExecutionUpdate():
                self.adaptive = True
                if (updated := self.queries.get(f"sql-{event.execution_id}")) and updated.running:
                    updated.plan = event.spark_plan_info
            case events.ExecutionEnd():
                self._end_execution(event)
            case events.ExecutorAdded():
                cores = event.executor_info.total_cores
                self.executors.add(event.executor_id, cores, event.timestamp)
            case events.ExecutorRemoved():
                self.executors.remove(event.executor_id, event.timestamp)
            case events.EnvironmentUpdate(spark_properties=Settings() as settings):
                self.settings = settings
                self.executors.master = settings.master or ""
                self.executors.set_task_cpus(settings.task_cpus)
            case events.ResourceProfileAdded(profile_id=0):
                if cpus := event.task_resource_requests.get("cpus"):
                    self.executors.set_task_cpus(cpus.amount)
            case events.ApplicationStart():
                self.start = event
            case events.ApplicationEnd():
                self.ended = True
                self.last_ms = max(self.last_ms, event.timestamp)

    def _query(self, key: str) -> Query:
        if key not in self.queries:
            self.queries[key] = Query(key)
        return self.queries[key]

    def _add_job(self, key: str, properties: events.JobProperties, submitted_ms: int) -> SparkJob:
        description = _shortened(properties.description or properties.call_site)
        job = SparkJob(self.position, submitted_ms, properties.pool or "", description)
        execution = properties.execution_id
        self._query(key if execution in (None, "") else f"sql-{execution}").jobs.append(job)
        return job

    def _start_job(self, event: events.JobStart) -> None:
        if event.job_id in self._jobs:
            self.repeated_job_starts += 1
            return
        properties = event.properties or events.JobProperties()
        job = self._add_job(f"job-{event.job_id}", properties, event.submission_time)
        self._jobs[event.job_id] = job
        infos = {info.stage_id: info for info in event.stage_infos}
        job.listed = list({*event.stage_ids, *infos})
        for stage_id in job.listed:
            listing = self._listings.setdefault(stage_id, _Listing())
            listing.info = infos.get(stage_id, listing.info)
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
        job.cancelled = failure is not None and " cancelled" in (failure.message or "")[:40]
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
            for job in listing.jobs:
                job.stages[stage_id] = stage
        return stage

    def _submit_stage(self, event: events.StageSubmitted) -> None:
        stage_id = event.stage_info.stage_id
        announced = stage_id in self._listings or stage_id in self._stages
        stage = self._describe_stage(event.stage_info)
        if announced:
            return
        # A busy driver drops events. A stage repeats the properties of the job whose start is lost.
        properties = event.properties or events.JobProperties()
        if properties.execution_id not in self._unannounced:
            job = self._add_job(f"job-of-stage-{stage_id}", properties, 0)
            self._unannounced[properties.execution_id] = job
            self.rebuilt_jobs += 1
        self._unannounced[properties.execution_id].stages[stage_id] = stage

    def _describe_stage(self, info: events.StageInfo) -> StageRun:
        stage = self._active_stage(info.stage_id)
        stage.submitted_ms = stage.submitted_ms or max(info.submission_time, 0)
        if stage.expected_tasks <= 0:  # a later attempt counts only the tasks that it repeats
            stage.expected_tasks = max(info.number_of_tasks, 0)
            stage.name, stage.final_rdd = _shortened(info.stage_name), info.final_rdd
            if info.parent_ids is not None:
                stage.parents = {parent: self._listed_rdd(parent) for parent in info.parent_ids}
        return stage

    def _listed_rdd(self, stage_id: int) -> int | None:
        listing = self._listings.get(stage_id)
        return listing.info.final_rdd if listing and listing.info else None

    def _complete_stage(self, info: events.StageInfo) -> None:
        stage = self._describe_stage(info)
        if info.failure_reason is not None:
            stage.failed = stage.completed is None
        elif stage.completed is None:
            stage.completed, stage.failed = self.position, False
            stage.accumulators = array("q", [entry.id for entry in info.accumulables])

    def _start_task(self, event: events.TaskStart) -> None:
        self._running_tasks.add(event.task_info.task_id)
        self.peak_running_tasks = max(self.peak_running_tasks, len(self._running_tasks))
        if stage := self._stages.get(event.stage_id):
            stage.launches.add(event, self.position, stage.submitted, self._last_full)

    def _end_task(self, event: events.TaskEnd) -> None:
        task = event.task_info
        self._running_tasks.discard(task.task_id)
        # "Resubmitted" repeats an attempt that has already ended.
        if (
            0 < task.launch_time < task.finish_time
            and event.task_end_reason.reason != "Resubmitted"
        ):
            self.task_ms += task.finish_time - task.launch_time
            if known := self._stages.get(event.stage_id):
                known.attempts_ms += task.finish_time - task.launch_time
        if event.task_end_reason.reason != "Success":
            return
        self.executors.used.add(task.executor_id)
        stage = self._stages.get(event.stage_id) or self._active_stage(event.stage_id)
        stage.writes_shuffle = event.task_type != "ResultTask"
        attempt = event.stage_attempt_id
        stage.successes.extend(
            (attempt, task.index, task.partition_id, task.launch_time, task.finish_time)
        )

    def _end_execution(self, event: events.ExecutionEnd) -> None:
        query = self._query(f"sql-{event.execution_id}")
        if not query.jobs:
            self.executions_without_jobs += 1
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


def _shortened(text: str | None) -> str:
    text = (text or "").strip()
    too_long = len(text) > MAX_DESCRIPTION_CHARACTERS
    return text[: MAX_DESCRIPTION_CHARACTERS - 3] + "..." if too_long else text
