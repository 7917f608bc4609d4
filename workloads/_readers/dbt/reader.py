"""From dbt's `manifest.json` and `run_results.json` to a workload."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path
from typing import TypeVar

from workloads._model.durations import Constant
from workloads._model.jobs import Job, Stage
from workloads._model.workload import Workload
from workloads._readers.dbt.artifacts import Manifest, Result, Run
from workloads._readers.dbt.graph import add_hooks, waits
from workloads.edit.batches import batch_names, batch_seconds
from workloads.edit.threads import in_dbt_order
from workloads.io.errors import InputError, counted, located, quoted
from workloads.io.json import parse_json, validated
from workloads.io.text import TextFile

T = TypeVar("T")

_COMMANDS = ("build", "run", "test", "seed", "snapshot", "clone", "retry")
_NOT_RUN = ("skipped", "no-op", "reused")
_FAILED = ("error", "fail", "runtime error", "partial success")
_ADAPTERS_WITH_CONCURRENT_BATCHES = ("snowflake", "bigquery", "databricks", "duckdb")
_MOST_NODES_MISSING = 0.1  # the share without which a run still stands for its project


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
    run = _artifact(folder, "run_results.json", Run)
    if (command := run.args.which) not in _COMMANDS:
        raise InputError(
            f"run_results.json is from `dbt {command.replace('generate', 'docs generate'):.40}`, "
            "which builds no models, so its times are not theirs. Every command overwrites that "
            "file: copy the folder right after `dbt build` or `dbt run`"
        )
    manifest = _artifact(folder, "manifest.json", Manifest)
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
    threads = run.args.threads or len({result.thread_id for result in pooled.values()}) or 1
    _refuse_waits_for_connections(run, pooled)
    seconds = {node: result.execution_time for node, result in ran.items()}
    for node, result in pooled.items():
        if (batches := _concurrent_batches(result, manifest)) > 3:
            first, *between, _ = names = batch_names(node, batches)
            parents |= {first: parents[node], **{name: [first] for name in between}, node: between}
            free_threads = threads - 1 - _others_running(result, pooled)
            seconds |= dict.fromkeys(names, batch_seconds(seconds[node], batches, free_threads))
    positions = {node: position for position, node in enumerate(seconds)}
    stages = []
    for node, node_s in seconds.items():
        with located(f"run_results.json: {quoted(node)}"):
            own = (positions[parent] for parent in parents[node])
            stages.append(Stage(1, Constant(node_s), own, node))

    name = f"{manifest.metadata.project_name or 'dbt'} {command}"
    recorded: dict[str, float | str] = {"dbt_threads": threads}
    recorded["dbt_elapsed_s"] = run.elapsed_time or 0.0
    if run.metadata.invocation_id:
        recorded["dbt_invocation"] = run.metadata.invocation_id
    if cause := _why_partial(run, manifest):
        recorded["dbt_partial"] = cause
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


def _refuse_waits_for_connections(run: Run, results: Mapping[str, Result]) -> None:
    """From version 2 a node starts once it is ready, and may then wait for a connection."""
    if (run.metadata.dbt_version or "1.").startswith(("0.", "1.")):
        return
    spans = [span for result in results.values() if (span := result.span_s)]
    changes = sorted([(start, 1) for start, _ in spans] + [(end, -1) for _, end in spans])
    at_once = max(accumulate(change for _, change in changes), default=len(results))
    if at_once > (run.args.threads or 1):
        raise InputError(
            "run_results.json is from dbt 2, whose times include the wait for a connection, and "
            f"{at_once:,} nodes ran or waited at once. Run it with `--threads {at_once}` or more, "
            "so that none waits"
        )


def _concurrent_batches(result: Result, manifest: Manifest) -> int:
    """The batches of a microbatch model, or 0 unless dbt may run them side by side."""
    node, adapter = manifest.nodes.get(result.unique_id), manifest.metadata.adapter_type
    if not (node and result.batch_results):
        return 0
    is_concurrent = node.config.concurrent_batches
    if is_concurrent is None:
        is_concurrent = not re.search(r"\{\{\s*this\b", node.raw_code or "")
    if not is_concurrent or (adapter and adapter not in _ADAPTERS_WITH_CONCURRENT_BATCHES):
        return 0
    return len(result.batch_results.successful) + len(result.batch_results.failed)


def _others_running(result: Result, results: Mapping[str, Result]) -> int:
    """How many threads other nodes held, on average, while this one ran."""
    start, end = result.span_s or (0.0, 0.0)
    spans = (other.span_s for other in results.values() if other is not result)
    shared_s = sum(max(min(end, span[1]) - max(start, span[0]), 0) for span in spans if span)
    return round(shared_s / (end - start)) if end > start else 0


def _why_partial(run: Run, manifest: Manifest) -> str:
    """Why the run does not show the time of all that was asked for, if it does not."""
    args = run.args
    if args.which == "retry" or re.match(r"\S+( --\S+)* retry\b", args.invocation_command or ""):
        return "it is a retry, which runs only what had failed or was skipped"
    if args.empty:
        return "it had --empty, so its models read no rows"
    skipped = sum(result.status == "skipped" for result in run.results)
    if skipped > _MOST_NODES_MISSING * len(run.results):
        return f"dbt skipped {skipped:,} of its {len(run.results):,} nodes"
    is_selected = (
        any((args.select, args.exclude, args.selector))
        or any((args.resource_types, args.exclude_resource_types))
        or any(selector.default for selector in (manifest.selectors or {}).values())
    )
    models = {
        name
        for name, node in manifest.nodes.items()
        if name.startswith("model.") and node.config.materialized != "ephemeral"
        if node.raw_code != ""  # of another project, or empty
    }
    absent = len(models - {result.unique_id for result in run.results})
    builds_all = args.which in ("build", "run") and not is_selected
    if builds_all and absent > _MOST_NODES_MISSING * len(models):
        return f"it lacks {absent:,} of {len(models):,} models and selects none, as a retry does"
    return ""


def _warnings(run: Run, manifest: Manifest) -> tuple[str, ...]:
    statuses = Counter(result.status for result in run.results)
    failed, skipped = sum(statuses[status] for status in _FAILED), statuses["skipped"]
    warnings = []
    if failed:
        warnings.append(f"{counted(failed, 'node')} failed, and may take longer when all is well")
    if cause := _why_partial(run, manifest):
        warnings.append(f"this is no whole run: {cause}")
    elif skipped:
        warnings.append(f"left out {counted(skipped, 'node')} that dbt skipped")
    if run.metadata.invocation_id != manifest.metadata.invocation_id:
        warnings.append(
            "a later dbt command rewrote manifest.json, so its edges may differ from the run's"
        )
    return tuple(warnings)
