"""Our own JSON format, which keeps everything that a Workload holds."""

import gzip
from dataclasses import asdict
from math import isfinite
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired

import orjson
from pydantic import ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from workloads._io.errors import InputError, located
from workloads._io.files import write_atomically
from workloads._io.json import parse_json, validated
from workloads._io.text import TextFile
from workloads._model.durations import Constant, Duration, Exponential, LogNormal, Profile, Recorded
from workloads._model.jobs import Job, Stage
from workloads._model.recorded import DynamicAllocation, RecordedApplication, RecordedCluster
from workloads._model.workload import Workload

MARKER = "dag-sched-sim workload"
VERSION = 1

_exact = with_config(ConfigDict(extra="forbid", strict=True))


@_exact
class _Constant(TypedDict):
    model: Literal["constant"]
    seconds: float


@_exact
class _Exponential(TypedDict):
    model: Literal["exponential"]
    mean_s: float


@_exact
class _LogNormal(TypedDict):
    model: Literal["log-normal"]
    mean_s: float
    sigma: float


@_exact
class _Recorded(TypedDict):
    model: Literal["recorded"]
    seconds: list[float]


@_exact
class _Profile(TypedDict):
    model: Literal["profile"]
    levels: list[int]
    fresh: list[list[float]]
    first: list[list[float]]
    rest: list[list[float]]


_Duration = _Constant | _Exponential | _LogNormal | _Recorded | _Profile


@_exact
class _Stage(TypedDict):
    name: NotRequired[str]
    tasks: int
    parents: NotRequired[list[int]]
    cpu: NotRequired[float]
    memory: NotRequired[float]
    delay_s: NotRequired[float]
    duration: Annotated[_Duration, Field(discriminator="model")]


@_exact
class _Job(TypedDict):
    name: str
    arrival_s: NotRequired[float | None]
    attributes: NotRequired[dict[str, int | float | str]]
    after: NotRequired[list[str]]
    gap_s: NotRequired[float]
    stages: list[_Stage]


@_exact
class _Cluster(TypedDict):
    executors: int
    cores_per_executor: int
    slots: int


@_exact
class _DynamicAllocation(TypedDict, total=False):
    minimum: int
    maximum: int | None
    idle_timeout_s: float
    backlog_timeout_s: float
    start_up_s: float


@_exact
class _Application(TypedDict):
    name: str
    cluster: NotRequired[_Cluster | None]
    timeline: NotRequired[list[Annotated[tuple[float, int], Field(strict=False)]]]
    cores_per_slot: NotRequired[float]
    scheduling_mode: NotRequired[Literal["fifo", "fair"]]
    adaptive: NotRequired[bool]
    dynamic_allocation: NotRequired[_DynamicAllocation | None]
    task_s: NotRequired[float]


@_exact
class _Document(TypedDict):
    format: str
    version: int
    name: NotRequired[str]
    source_format: NotRequired[str]
    executors: NotRequired[int]
    move_delay_s: NotRequired[float]
    recorded_cluster: NotRequired[_Cluster | None]
    skipped: NotRequired[dict[str, int]]
    notes: NotRequired[list[str]]
    warnings: NotRequired[list[str]]
    applications: NotRequired[list[_Application]]
    jobs: list[_Job]


def read_native(file: TextFile) -> Workload:
    parsed = parse_json(file.read())
    if not isinstance(parsed, dict) or parsed.get("format") != MARKER:
        raise InputError(f'this JSON is no Spark log or WfFormat, and lacks "format": "{MARKER}"')
    version = parsed.get("version")
    if type(version) is not int or version < 1:
        raise InputError(f"the version must be a whole number from 1, not {version!r}")
    if version > VERSION:
        raise InputError(
            f"has format version {version}, from a newer dag-sched-sim; this one reads up to "
            f"version {VERSION}, so upgrade it"
        )
    document = validated(TypeAdapter(_Document), parsed)
    cluster = document.get("recorded_cluster")
    return Workload(
        [_job(job) for job in document["jobs"]],
        name=document.get("name", str(file.path)),
        format=document.get("source_format", "json"),
        executors=document.get("executors", Workload.executors),
        move_delay_s=document.get("move_delay_s", 0.0),
        recorded_cluster=RecordedCluster(**cluster) if cluster else None,
        skipped=document.get("skipped", {}),
        notes=tuple(document.get("notes", ())),
        warnings=tuple(document.get("warnings", ())),
        applications=tuple(map(_application, document.get("applications", ()))),
    )


def _application(stored: _Application) -> RecordedApplication:
    cluster, dynamic = stored.get("cluster"), stored.get("dynamic_allocation")
    fields: dict[str, Any] = dict(stored)
    with located(f"application {stored['name']!r}"):
        fields["cluster"] = RecordedCluster(**cluster) if cluster else None
        fields["dynamic_allocation"] = None if dynamic is None else DynamicAllocation(**dynamic)
    return RecordedApplication(**fields)


def _job(job: _Job) -> Job:
    stages = []
    for position, stage in enumerate(job["stages"]):
        try:
            links = tuple(stage.get("parents", ())), stage.get("name", "")
            needs = stage.get("cpu", 0.0), stage.get("memory", 0.0), stage.get("delay_s", 0.0)
            stages.append(Stage(stage["tasks"], _duration(stage["duration"]), *links, *needs))
        except InputError as error:
            raise InputError(f"job {job['name']!r}, stage {position}: {error}") from None
    waits = tuple(job.get("after", ())), job.get("gap_s", 0.0)
    return Job(job["name"], stages, job.get("arrival_s"), job.get("attributes", {}), *waits)


def _duration(stored: _Duration) -> Duration:
    if stored["model"] == "constant":
        return Constant(stored["seconds"])
    if stored["model"] == "exponential":
        return Exponential(stored["mean_s"])
    if stored["model"] == "log-normal":
        return LogNormal(stored["mean_s"], stored["sigma"])
    if stored["model"] == "recorded":
        return Recorded(stored["seconds"])
    return Profile(stored["levels"], stored["fresh"], stored["first"], stored["rest"])


def write_native(workload: Workload, path: Path) -> None:
    cluster = workload.recorded_cluster
    settings = {
        "format": MARKER,
        "version": VERSION,
        "name": workload.name,
        "source_format": workload.format,
        "executors": int(workload.executors),
        "move_delay_s": workload.move_delay_s,
        "recorded_cluster": asdict(cluster) if cluster else None,
        "skipped": dict(workload.skipped),
        "notes": workload.notes,
        "warnings": workload.warnings,
        "applications": [asdict(application) for application in workload.applications],
    }
    # A job per line, so that the file can be searched and compared with line tools.
    with located(path):
        jobs = b",\n".join(_dump(_stored_job(job)) for job in workload.jobs)
        content = _dump(settings)[:-1] + b',"jobs":[\n' + jobs + b"\n]}\n"
    if path.suffix.lower() == ".gz":
        content = gzip.compress(content, compresslevel=6, mtime=0)
    write_atomically(path, content)


def _dump(value: object) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
    except TypeError as error:
        raise InputError(f"the workload cannot be written as JSON: {error}") from None


def _stored_job(job: Job) -> dict[str, object]:
    stored: dict[str, object] = {"name": job.name}
    if job.arrival_s is not None:
        stored["arrival_s"] = job.arrival_s
    if job.after or job.gap_s:
        stored |= {"after": job.after, "gap_s": job.gap_s}
    for key, value in job.attributes.items():
        if not isinstance(value, str) and not isfinite(value):
            raise InputError(f"job {job.name!r}: JSON cannot hold the attribute {key} = {value}")
    if job.attributes:
        stored["attributes"] = dict(job.attributes)
    return stored | {"stages": [_stored_stage(stage) for stage in job.stages]}


def _stored_stage(stage: Stage) -> dict[str, object]:
    stored = {
        "name": stage.name,
        "tasks": int(stage.tasks),
        "parents": stage.parents,
        "cpu": stage.cpu,
        "memory": stage.memory,
        "delay_s": stage.delay_s,
        "duration": _stored_duration(stage.duration),
    }
    return {key: value for key, value in stored.items() if value}


def _stored_duration(duration: Duration) -> dict[str, object]:
    match duration:
        case Constant():
            return {"model": "constant", "seconds": duration.nominal_s}
        case Exponential():
            return {"model": "exponential", "mean_s": duration.nominal_s}
        case LogNormal():
            return {"model": "log-normal", "mean_s": duration.nominal_s, "sigma": duration.sigma}
        case Recorded():
            return {"model": "recorded", "seconds": duration.seconds}
        case Profile():
            waves = {"fresh": duration.fresh, "first": duration.first, "rest": duration.rest}
            return {"model": "profile", "levels": duration.levels, **waves}
