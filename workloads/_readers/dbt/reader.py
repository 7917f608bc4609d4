"""From dbt's `manifest.json` and `run_results.json` to a workload."""

from collections import Counter
from pathlib import Path
from typing import TypeVar

from msgspec import Struct, field

from workloads._model.durations import Constant
from workloads._model.jobs import Job, Stage
from workloads._model.workload import Workload
from workloads._readers.dbt.graph import add_hooks, waits
from workloads.edit.threads import in_dbt_order
from workloads.io.errors import InputError, counted, located, quoted
from workloads.io.json import parse_json, validated
from workloads.io.text import TextFile

T = TypeVar("T")

_COMMANDS = ("build", "run", "test", "seed", "snapshot", "clone", "retry")
_NOT_RUN = ("skipped", "no-op", "reused")
_FAILED = ("error", "fail", "runtime error", "partial success")


class _Dependencies(Struct):
    nodes: list[str] = []


class _Node(Struct):
    depends_on: _Dependencies = field(default_factory=_Dependencies)
    tags: list[str] = []


class _Metadata(Struct):
    project_name: str | None = None
    invocation_id: str | None = None


class _Manifest(Struct):
    nodes: dict[str, _Node]
    metadata: _Metadata = field(default_factory=_Metadata)
    unit_tests: dict[str, _Node] = {}
    functions: dict[str, _Node] = {}
    exposures: dict[str, _Node] = {}
    saved_queries: dict[str, _Node] = {}


class _Result(Struct):
    unique_id: str
    status: str
    execution_time: float
    thread_id: str | None = None


class _Arguments(Struct):
    which: str = "run"
    threads: int | None = None
    empty: bool | None = None


class _Run(Struct):
    results: list[_Result]
    args: _Arguments = field(default_factory=_Arguments)
    metadata: _Metadata = field(default_factory=_Metadata)
    elapsed_time: float | None = None


def dbt_folder(path: Path) -> Path | None:
    """The `target` folder that `path` is, holds or lies in."""
    if path.is_file():
        is_artifact = path.name in ("manifest.json", "run_results.json")
        return path.parent if is_artifact and "schemas.getdbt.com" in TextFile(path).head else None
    for folder in (path, path / "target"):
        manifest = folder / "manifest.json"
        if (folder / "run_results.json").is_file() or (manifest.is_file() and dbt_folder(manifest)):
            return folder
    return None


def read_dbt(folder: Path) -> Workload:
    run = _artifact(folder, "run_results.json", _Run)
    if (command := run.args.which) not in _COMMANDS:
        raise InputError(
            f"run_results.json is from `dbt {command.replace('generate', 'docs generate'):.40}`, "
            "which builds no models, so its times are not theirs. Every command overwrites that "
            "file: copy the folder right after `dbt build` or `dbt run`"
        )
    manifest = _artifact(folder, "manifest.json", _Manifest)
    nodes = manifest.nodes | manifest.unit_tests | manifest.functions
    nodes |= manifest.exposures | manifest.saved_queries
    ran = {result.unique_id: result for result in run.results if result.status not in _NOT_RUN}
    if not ran:
        raise InputError("run_results.json: no node ran")
    if unknown := [node for node in ran if node not in nodes]:
        cause = "so the two files are not from one run"
        raise InputError(f"manifest.json lacks {quoted(unknown[0])} of run_results.json, {cause}")

    hooks = dict.fromkeys(node for node in ran if node.startswith("operation."))
    pooled = {node: result for node, result in ran.items() if node not in hooks}
    parents = waits({key: node.depends_on.nodes for key, node in nodes.items()}, pooled, command)
    last = [hook for hook in hooks if "on-run-end" in nodes[hook].tags]
    add_hooks(parents, [hook for hook in hooks if hook not in last], last)
    positions = {node: position for position, node in enumerate(ran)}
    stages = []
    for node, result in ran.items():
        with located(f"run_results.json: {quoted(node)}"):
            own = (positions[parent] for parent in parents[node])
            stages.append(Stage(1, Constant(result.execution_time), own, node))

    threads = run.args.threads or len({result.thread_id for result in pooled.values()}) or 1
    name = f"{manifest.metadata.project_name or 'dbt'} {command}"
    recorded = {"dbt_threads": threads, "dbt_elapsed_s": run.elapsed_time or 0.0}
    job = in_dbt_order(Job(name, stages, attributes=recorded), max(threads, 1))
    source = "its arguments state" if run.args.threads else "its results name"
    notes = [
        f"the run had {counted(threads, 'thread')}, as {source}",
        "stages are in the order in which dbt starts them, so `fifo` is dbt's own scheduler",
        "a node takes its recorded time however many others run, which a busy warehouse may not do",
    ]
    warnings = _warnings(run, manifest)
    return Workload([job], str(folder), "dbt", threads, notes=tuple(notes), warnings=warnings)


def _artifact(folder: Path, name: str, schema: type[T]) -> T:
    if not (folder / name).is_file():
        raise InputError(f"has no {name}; `dbt build` and `dbt run` write it to the target folder")
    with located(name):
        return validated(schema, parse_json(TextFile(folder / name).read()))


def _warnings(run: _Run, manifest: _Manifest) -> tuple[str, ...]:
    statuses = Counter(result.status for result in run.results)
    failed, skipped = sum(statuses[status] for status in _FAILED), statuses["skipped"]
    causes = {
        f"{counted(failed, 'node')} failed, and may take longer when all is well": failed,
        f"left out {counted(skipped, 'node')} that dbt skipped": skipped,
        "the run had --empty, so its models read no rows": run.args.empty,
        "a later dbt command rewrote manifest.json, so its edges may differ from the run's": (
            run.metadata.invocation_id != manifest.metadata.invocation_id
        ),
    }
    return tuple(text for text, applies in causes.items() if applies)
