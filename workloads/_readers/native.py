"""Our own JSON format, which keeps everything that a Workload holds.

The keys are the fields of the model's classes. What a log records about its cluster is stored as
its dataclasses stand, so a new field with a default needs no change here.
"""

import gzip
from dataclasses import fields
from functools import cache
from math import inf, isfinite
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from msgspec.structs import asdict, astuple

from workloads._model.durations import Constant, Exponential, LogNormal, Profile, Recorded
from workloads._model.jobs import Job, Stage
from workloads._model.network import RecordedNetwork
from workloads._model.workload import Workload
from workloads.io.errors import InputError, located, refuse_newer
from workloads.io.files import write_atomically
from workloads.io.json import parse_json, validated
from workloads.io.text import TextFile
from workloads.masking import masked_jobs
from workloads.recorded import RecordedApplication, RecordedCluster, RecordedLimit

MARKER = "dag-sched-sim workload"
VERSION = 3


class _Stored(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False): ...


S = TypeVar("S", bound=_Stored)


class _Constant(_Stored, tag_field="model", tag="constant"):
    nominal_s: float = msgspec.field(name="seconds")


class _Exponential(_Stored, tag_field="model", tag="exponential"):
    nominal_s: float = msgspec.field(name="mean_s")


class _LogNormal(_Exponential, tag="log-normal"):
    sigma: float


class _Recorded(_Stored, tag_field="model", tag="recorded"):
    seconds: list[float]


class _Profile(_Stored, tag_field="model", tag="profile"):
    levels: list[int]
    fresh: list[list[float]]
    first: list[list[float]]
    rest: list[list[float]]


class _Stage(_Stored, kw_only=True):
    name: str = ""
    tasks: int
    parents: tuple[int, ...] = ()
    cpu: float = 0.0
    memory: float = 0.0
    delay_s: float = 0.0
    gang: int = 1
    runs_on: str = ""
    earlier_runs_s: tuple[float, ...] | None = None
    input_bytes: tuple[float, ...] = ()
    seconds_by_class: dict[str, float] = {}
    holds: dict[str, int] = {}
    priority: int | None = None
    duration: _Constant | _Exponential | _LogNormal | _Recorded | _Profile


class _Job(_Stored, kw_only=True):
    name: str
    arrival_s: float | None = None
    after: tuple[str, ...] = ()
    gap_s: float = 0.0
    limit: str = ""
    attributes: dict[str, int | float | str] = {}
    stages: list[_Stage]


class _Network(_Stored):
    speeds: dict[str, float]
    links: list[tuple[str, str, float | None]]  # an infinite bandwidth is null


class _Version(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(ge=1)]


class _Document(_Stored, kw_only=True):
    marker: str = msgspec.field(name="format")
    version: int
    name: str | None = None
    format: str = msgspec.field(name="source_format", default="json")
    executors: int = Workload.executors
    move_delay_s: float = 0.0
    recorded_cluster: RecordedCluster | None = None
    skipped: dict[str, int] = {}
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    applications: tuple[RecordedApplication, ...] = ()
    network: _Network | None = None
    limits: tuple[RecordedLimit, ...] = ()
    reaction_s: float = 0.0
    jobs: list[_Job]


_MODELS: dict[type[_Stored], Any] = {
    _Constant: Constant,
    _Exponential: Exponential,
    _LogNormal: LogNormal,
    _Recorded: Recorded,
    _Profile: Profile,
}
_STORED = {model: stored for stored, model in _MODELS.items()}


def read_native(file: TextFile) -> Workload:
    parsed = parse_json(file.read())
    if not isinstance(parsed, dict) or parsed.get("format") != MARKER:
        raise InputError(f'this JSON is in no known format, and lacks "format": "{MARKER}"')
    refuse_newer(validated(_Version, parsed).version, VERSION)
    document = validated(_Document, parsed)
    values = {each.name: getattr(document, each.name) for each in fields(Workload)}
    values["name"] = str(file.path) if document.name is None else document.name
    values["jobs"] = [_job(job) for job in document.jobs]
    if document.version < 3 and any("query" in job.attributes for job in document.jobs):
        values["jobs"] = masked_jobs(values["jobs"])
    if network := document.network:
        links = {(one, other): inf if rate is None else rate for one, other, rate in network.links}
        with located("network"):
            values["network"] = RecordedNetwork(network.speeds, links)
    return Workload(**values)


def _job(job: _Job) -> Job:
    stages = []
    for position, stage in enumerate(job.stages):
        try:
            duration = _MODELS[type(stage.duration)](*astuple(stage.duration))
            stages.append(Stage(**dict(asdict(stage), duration=duration)))
        except InputError as error:
            raise InputError(f"job {job.name!r}, stage {position}: {error}") from None
    return Job(job.name, stages, job.arrival_s, job.attributes, job.after, job.gap_s, job.limit)


def write_native(workload: Workload, path: Path) -> None:
    settings = _stored(_Document, workload, marker=MARKER, version=VERSION, jobs=[])
    if network := workload.network:
        links = [(*pair, bandwidth) for pair, bandwidth in network.bandwidths.items()]
        settings.network = _Network(dict(network.speeds), list(links))
    # A job per line, so that the file can be searched and compared with line tools.
    with located(path):
        jobs = b",\n".join(_dump(_stored_job(job)) for job in workload.jobs)
        content = _dump(settings).removesuffix(b"]}") + b"\n" + jobs + b"\n]}\n"
    if path.suffix.lower() == ".gz":
        content = gzip.compress(content, compresslevel=6, mtime=0)
    write_atomically(path, content)


def _stored_job(job: Job) -> _Job:
    for key, value in job.attributes.items():
        if not isinstance(value, str) and not isfinite(value):
            raise InputError(f"job {job.name!r}: JSON cannot hold the attribute {key} = {value}")
    stages = [
        _stored(_Stage, stage, duration=_stored(_STORED[type(stage.duration)], stage.duration))
        for stage in job.stages
    ]
    return _stored(_Job, job, stages=stages, attributes=dict(job.attributes))


def _stored(kind: type[S], value: object, **changed: object) -> S:
    values = {name: getattr(value, name, None) for name in kind.__struct_fields__} | changed
    # msgspec leaves out a default only if it is the very object, so equal ones are dropped here.
    defaults = _defaults(kind)
    return kind(**{key: each for key, each in values.items() if each != defaults[key]})


@cache
def _defaults(kind: type[_Stored]) -> dict[str, object]:
    return {field.name: field.default for field in msgspec.structs.fields(kind)}


def _dump(value: object) -> bytes:
    try:
        return msgspec.json.encode(value, enc_hook=np.generic.item)
    except (TypeError, ValueError) as error:
        raise InputError(f"the workload cannot be written as JSON: {error}") from None
