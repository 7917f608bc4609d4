"""What a workload holds, as `inspect`, `convert` and `record` say it."""

from dataclasses import asdict, replace
from typing import Any

from experiments._compare.descriptions import describe_recorded, unit_of
from experiments._text import Blocks, Table, number
from workloads import Constant, Recorded, Stage, Workload
from workloads.edit.selectors import label_of

_LISTED, _MOST_LISTED = ("application", "user", "pool"), 10


def inventory_document(workload: Workload) -> dict[str, Any]:
    keys = ("executors", "move_delay_s", "has_arrivals", "notes", "warnings")
    more = {key: getattr(workload, key) for key in keys}
    more["applications"] = [asdict(application) for application in workload.applications]
    more["labels"] = {field: jobs for field in _LISTED if (jobs := _by_label(workload, field))}
    more["recorded_cluster"] = workload.recorded_cluster and asdict(workload.recorded_cluster)
    return workload.summary() | more


def inventory_blocks(workload: Workload) -> Blocks:
    summary, slots = workload.summary(), describe_recorded(workload, workload.executors)
    left_out = ", ".join(f"{count:,} {reason}" for reason, count in workload.skipped.items())
    rows = [
        ["Format:", workload.format],
        *([f"{key.title()}:", f"{summary[key]:,}"] for key in ("jobs", "stages", "tasks", "edges")),
        ["Work:", f"{number(summary['work_s'])} s"],
        ["Longest critical path:", _critical_path(workload, summary["critical_path_s"])],
        ["Arrivals:", "recorded" if workload.has_arrivals else "none recorded"],
        ["Default cluster:", slots or f"{workload.executors:,} {unit_of(workload)}s"],
        ["Default move delay:", f"{workload.move_delay_s:g} s"],
        *_spark_rows(workload),
        ["Left out:", left_out or "nothing"],
    ]
    return [Table(rows, (0, 1)), *(_label_table(workload, field) for field in _LISTED)]


def _critical_path(workload: Workload, nominal_s: float) -> str:
    def slowest(stage: Stage) -> Stage:
        if isinstance(stage.duration, Recorded):
            return replace(stage, duration=Constant(max(stage.duration.seconds)))
        return stage

    skewed = [
        job for job in workload.jobs if any(isinstance(s.duration, Recorded) for s in job.stages)
    ]
    paths_s = (replace(job, stages=[*map(slowest, job.stages)]).critical_path_s for job in skewed)
    real_s = max(paths_s, default=0)
    if real_s > 1.05 * nominal_s:
        return f"{number(nominal_s)} s at mean task times, {number(real_s)} s at the longest"
    return f"{number(nominal_s)} s"


def _by_label(workload: Workload, field: str) -> dict[str, dict[str, Any]]:
    """The most work comes first."""
    found: dict[str, dict[str, Any]] = {}
    is_known = workload.applications or any(field in job.attributes for job in workload.jobs)
    for job in workload.jobs if is_known else ():
        if label := label_of(job, field):
            name = {"name": label_of(job, "application_name")} if field == "application" else {}
            own = found.setdefault(label, {**name, "jobs": 0, "work_s": 0.0})
            own["jobs"] += 1
            own["work_s"] += job.work_s
    return dict(sorted(found.items(), key=lambda pair: -pair[1]["work_s"]))


def _label_table(workload: Workload, field: str) -> Table | str:
    found = _by_label(workload, field)
    rows = [
        [label, own.get("name", ""), f"{own['jobs']:,}", number(own["work_s"])]
        for label, own in list(found.items())[:_MOST_LISTED]
    ]
    more = f"... and {len(found) - len(rows):,} more with --json" if len(found) > len(rows) else ""
    return Table([[field, "", "jobs", "work (s)"], *rows], (0, 1), note=more) if rows else ""


def _spark_rows(workload: Workload) -> list[list[str]]:
    applications = workload.applications
    if not applications:
        return []
    modes = sorted({application.scheduling_mode.upper() for application in applications})
    dynamic = sum(application.dynamic_allocation is not None for application in applications)
    share = f"in {dynamic:,} of {len(applications):,} applications"
    return [
        ["Spark's scheduler:", " and ".join(modes)],
        ["Dynamic allocation:", "off" if not dynamic else share if applications[1:] else "on"],
    ]
