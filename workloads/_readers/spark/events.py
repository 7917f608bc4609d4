"""The events and fields that the reader uses. The decoder checks their types and skips the rest."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Annotated, get_args

import msgspec
from msgspec import Meta, Raw, Struct, field

from workloads._readers.spark.lines import numbered_lines
from workloads.io.archives import Part
from workloads.io.codecs import DamagedDataError
from workloads.io.errors import InputError

MAX_BAD_LINES = 10_000

Number = Annotated[int, Meta(ge=-1, lt=2**62)]
Milliseconds = Annotated[int, Meta(ge=-1, le=4_000_000_000_000)]  # since 1970; 0 or -1 if unknown

_SQL = "org.apache.spark.sql.execution.ui.SparkListenerSQL"
_STREAMING = "org.apache.spark.sql.streaming.StreamingQueryListener$"
_BAD_LINES_SHOWN = 3


def _spaced(name: str) -> str:
    return " ".join("ID" if word == "id" else word.title() for word in name.split("_"))


class _Core(Struct, rename=_spaced, gc=False):
    """Spark's core spells `stage_id` as "Stage ID"."""


class _CoreEvent(_Core, tag_field="Event", tag="SparkListener{}".format): ...


class _SqlEvent(Struct, rename="camel", tag_field="Event", tag=f"{_SQL}{{}}".format):
    execution_id: Number


class JobProperties(Struct):
    execution_id: str | int | None = field(name="spark.sql.execution.id", default=None)
    pool: str | None = field(name="spark.scheduler.pool", default=None)
    description: str | None = field(name="spark.job.description", default=None)
    call_site: str | None = field(name="callSite.short", default=None)
    stream: str | None = field(name="sql.streaming.queryId", default=None)
    batch: Number | None = field(name="streaming.sql.batchId", default=None)
    dstream_batch_ms: Number | None = field(name="spark.streaming.internal.batchTime", default=None)


class StorageLevel(_Core):
    use_memory: bool = False
    use_disk: bool = False


class Rdd(_Core):
    rdd_id: Number = field(name="RDD ID")
    scope: str | None = None
    barrier: bool = False
    storage_level: StorageLevel | None = None

    @property
    def is_cached(self) -> bool:
        return self.storage_level not in (None, StorageLevel())


class Accumulable(_Core):
    id: Number = -1


class StageInfo(_Core):
    stage_id: Number
    stage_name: str | None = None
    stage_attempt_id: Number = 0
    number_of_tasks: Number = field(name="Number of Tasks", default=0)
    parent_ids: list[Number] | None = field(name="Parent IDs", default=None)
    rdds: list[Rdd] | Rdd = field(name="RDD Info", default=[])  # Spark 1.0 may write just one
    submission_time: Milliseconds = 0
    completion_time: Milliseconds = 0
    profile_id: Number = field(name="Resource Profile Id", default=0)
    failure_reason: str | None = None
    accumulables: list[Accumulable] = []

    @property
    def all_rdds(self) -> list[Rdd]:
        return self.rdds if isinstance(self.rdds, list) else [self.rdds]

    @property
    def final_rdd(self) -> int | None:
        return max((rdd.rdd_id for rdd in self.all_rdds), default=None)


class StartedTask(_Core):
    task_id: Number = -1
    launch_time: Milliseconds = 0
    attempt: Number = 0
    locality: str = ""


class TaskInfo(_Core):
    index: Number
    launch_time: Milliseconds
    finish_time: Milliseconds
    task_id: Number = -1
    partition_id: Number = -1
    executor_id: str = ""
    attempt: Number = 0
    speculative: bool = False


class ShuffleWriteMetrics(_Core):
    shuffle_bytes_written: Number = 0


class ShuffleReadMetrics(_Core):
    fetch_wait_time: int = 0
    total_records_read: int = 0
    remote_bytes_read: int = 0
    local_bytes_read: int = 0


class InputMetrics(_Core):
    records_read: int = 0
    bytes_read: int = 0


class TaskMetrics(_Core):
    executor_deserialize_time: int = 0
    gc_time: int = field(name="JVM GC Time", default=0)
    disk_bytes_spilled: int = 0
    input_metrics: InputMetrics | None = None
    shuffle_read_metrics: ShuffleReadMetrics | None = None
    shuffle_write_metrics: ShuffleWriteMetrics | None = None


class TaskEndReason(_Core):
    reason: str
    class_name: str | None = None


class Failure(_Core):
    message: str | None = None


class JobResult(_Core):
    result: str
    exception: Failure | None = None


class Resource(Struct):
    addresses: list[str] = []


class ExecutorInfo(_Core):
    total_cores: Annotated[int, Meta(ge=0, le=100_000)]
    resources: dict[str, Resource] = {}
    profile_id: Number = field(name="Resource Profile Id", default=0)


class ResourceRequest(_Core):
    amount: float


class BatchProgress(Struct, rename="camel"):
    id: str = ""
    batch_id: Number = -1
    timestamp: Annotated[datetime, Meta(tz=True)] | None = None
    duration_ms: dict[str, Milliseconds] = {}

    @property
    def span_ms(self) -> tuple[int, int] | None:
        if self.timestamp is None or "triggerExecution" not in self.duration_ms:
            return None
        start_ms = round(1000 * self.timestamp.timestamp())
        return start_ms, start_ms + self.duration_ms["triggerExecution"]


class LogStart(_CoreEvent):
    spark_version: str | None = None


class DatabricksLogStart(_CoreEvent, tag="DBCEventLoggingListenerMetadata"):
    spark_version: str | None = None


class ApplicationStart(_CoreEvent):
    app_name: str | None = None
    app_id: str | None = None
    app_attempt_id: str | None = None
    user: str | None = None
    timestamp: Milliseconds = 0


class ApplicationEnd(_CoreEvent):
    timestamp: Milliseconds = 0


class EnvironmentUpdate(_CoreEvent):
    spark_properties: dict[str, object] | None = None


class ResourceProfileAdded(_CoreEvent):
    profile_id: Number = field(name="Resource Profile Id")
    executor_resource_requests: dict[str, ResourceRequest] = {}
    task_resource_requests: dict[str, ResourceRequest] = {}


class ExecutorAdded(_CoreEvent):
    executor_id: str
    executor_info: ExecutorInfo
    timestamp: Milliseconds = 0


class ExecutorRemoved(_CoreEvent):
    executor_id: str
    removed_reason: str | None = None
    timestamp: Milliseconds = 0


class JobStart(_CoreEvent):
    job_id: Number
    submission_time: Milliseconds = 0
    stage_ids: list[Number] = field(name="Stage IDs", default=[])
    stage_infos: list[StageInfo] = []
    properties: JobProperties | None = None


class JobEnd(_CoreEvent):
    job_id: Number
    job_result: JobResult
    completion_time: Milliseconds = 0


class StageSubmitted(_CoreEvent):
    stage_info: StageInfo
    properties: JobProperties | None = None


class StageCompleted(_CoreEvent):
    stage_info: StageInfo


class TaskStart(_CoreEvent):
    task_info: StartedTask
    stage_id: Number = -1
    stage_attempt_id: Number = 0


class TaskEnd(_CoreEvent):
    stage_id: Number
    task_end_reason: TaskEndReason
    task_info: TaskInfo
    stage_attempt_id: Number = 0
    task_type: str = ""
    task_metrics: TaskMetrics | None = None


class ExecutionStart(_SqlEvent):
    time: Milliseconds = 0
    root_execution_id: Number | None = None
    description: str | None = None
    spark_plan_info: Raw = Raw()


class AdaptiveExecutionUpdate(_SqlEvent):
    spark_plan_info: Raw = Raw()


class ExecutionEnd(_SqlEvent):
    time: Milliseconds = 0
    error_message: str | None = None  # "" is a success, and None a Spark too old to say


class StreamProgress(Struct, tag_field="Event", tag=f"{_STREAMING}QueryProgressEvent"):
    progress: BatchProgress


class Exclusion(Struct, tag_field="Event", tag="org.apache.spark.scheduler.SparkListener{}".format):
    """Spark keeps tasks away from an executor or a node on which too many have failed."""


class ExecutorBlacklisted(Exclusion): ...


class ExecutorBlacklistedForStage(Exclusion): ...


class ExecutorExcluded(Exclusion): ...


class ExecutorExcludedForStage(Exclusion): ...


class PluginStatus(Struct, tag_field="Event", tag="schedsim.Status"):
    """Our plug-in has started, or has given up because of `fault`."""

    scheduler: str
    watching: bool = False
    fault: str = ""


Event = (
    LogStart
    | DatabricksLogStart
    | ApplicationStart
    | ApplicationEnd
    | EnvironmentUpdate
    | ResourceProfileAdded
    | ExecutorAdded
    | ExecutorRemoved
    | JobStart
    | JobEnd
    | StageSubmitted
    | StageCompleted
    | TaskStart
    | TaskEnd
    | ExecutionStart
    | AdaptiveExecutionUpdate
    | ExecutionEnd
    | StreamProgress
    | ExecutorBlacklisted
    | ExecutorBlacklistedForStage
    | ExecutorExcluded
    | ExecutorExcludedForStage
    | PluginStatus
)


class _AnyEvent(_Core):
    event: str


class EventReader:
    """Reads the events of files, and adds to `warnings` what it had to pass over."""

    def __init__(self, warnings: list[str]) -> None:
        self._warnings = warnings
        self._decode_known = msgspec.json.Decoder(Event, strict=False).decode
        self._decode_any = msgspec.json.Decoder(_AnyEvent).decode
        self._known = {kind.__struct_config__.tag for kind in get_args(Event)}

    def events(self, part: Part, progress: Callable[[int], None]) -> Iterator[Event]:
        bad: list[str] = []
        number = 0
        try:
            for number, line in numbered_lines(part, progress):
                try:
                    event = self._decode(line)
                except msgspec.DecodeError as error:
                    bad.append(f"line {number}: {error}")
                    if len(bad) > MAX_BAD_LINES:
                        raise InputError(
                            f"{part}: over {MAX_BAD_LINES:,} lines are no Spark events, which are "
                            f"JSON objects of one line each ({bad[0]})"
                        ) from None
                except RecursionError:
                    raise InputError(
                        f"{part}, line {number}: nested deeper than the limit of about 1,000 levels"
                    ) from None
                else:
                    if event is not None:
                        yield event
        except DamagedDataError as error:
            rest = f"nothing after line {number} was read" if number else "ignored"
            self._warnings.append(f"{part}: {error}; {rest}")
        if bad:
            shown = "; ".join(bad[:_BAD_LINES_SHOWN])
            self._warnings.append(f"{part}: bad lines ignored: {len(bad)} ({shown})")

    def _decode(self, line: str) -> Event | None:
        try:
            event: Event = self._decode_known(line)
        except msgspec.ValidationError:
            if self._decode_any(line).event in self._known:
                raise
            return None
        return event
