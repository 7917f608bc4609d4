"""The commands that work on a workload alone."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from experiments._cli.options import (
    Format,
    Json,
    OutputFlags,
    Overwrite,
    option,
)
from experiments._cli.terminal import Terminal
from experiments._text import Table, as_text, number

if TYPE_CHECKING:
    from workloads import Job, Stage, Workload

_LISTED, _MOST_LISTED = ("application", "user", "pool"), 10

Source = Annotated[
    str, typer.Argument(metavar="SOURCE", help="A file, a folder, or a built-in workload.")
]


def inspect(
    terminal: Terminal,
    source: Source,
    output: OutputFlags,
    format: Format = None,
    job: Annotated[
        str | None, option("The job to draw. Default: the median by stages.", "NAME")
    ] = None,
) -> None:
    """Say what a workload holds and what was left out.

    Also draws one job's DAG and the distribution of job sizes; with --json, only if --out or --job
    is given.
    """
    from experiments._cli import outputs
    from experiments._folders import replacing_run

    formats = outputs.figure_formats(output.figures)
    workload = read_source(terminal, source, format, with_notes=True)
    drawn = _job_to_draw(workload, job)
    if formats and (output.out or job or not output.as_json):
        from experiments._report.charts import save_chart
        from experiments._report.figures.workload import dag_chart, sizes_chart

        with outputs.folder_for(output, "inspect") as folder, replacing_run(folder) as draft:
            for chart in (dag_chart(drawn), sizes_chart(workload)):
                save_chart(chart, draft, formats)
        terminal.note(f"Figures are in {folder}")
    summarise(workload, terminal, output.as_json)


def convert(
    terminal: Terminal,
    source: Source,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="JSON; compressed if the name ends in .gz.")
    ],
    format: Format = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write any source in the project's own format."""
    from experiments._cli import outputs
    from workloads import save

    outputs.check_writable(file, overwrite or _holds_a_workload(file))
    workload = read_source(terminal, source, format, with_notes=True)
    save(workload, file)
    summarise(workload, terminal, as_json)
    terminal.note(f"Saved as {file}")


def read_source(
    terminal: Terminal, source: str, format: str | None, with_notes: bool = False
) -> "Workload":
    """Notes say how the source was read. Other commands leave them to their reports."""
    from workloads import load
    from workloads.io.errors import warn_about

    with terminal.progress(f"Reading {Path(source).name}") as report:
        workload = load(source, format=format, progress=lambda done, of: report(done / max(of, 1)))
    for note in workload.notes if with_notes else ():
        terminal.remark(f"note: {note}")
    warn_about(workload.name, workload.warnings)
    return workload


def _holds_a_workload(file: Path) -> bool:
    """An earlier conversion may be replaced; another file may be a source given second."""
    from workloads import InputError
    from workloads.io.text import TextFile

    try:
        return file.is_file() and '"dag-sched-sim workload"' in TextFile(file).head[:200]
    except (InputError, OSError):
        return False


def _job_to_draw(workload: "Workload", name: str | None) -> "Job":
    from workloads import InputError
    from workloads.io.errors import unknown_name

    if name is None:
        return sorted(workload.jobs, key=lambda job: len(job.stages))[len(workload.jobs) // 2]
    by_name = {job.name: job for job in workload.jobs}
    if name not in by_name:
        raise InputError(f"--job: {unknown_name('job', name, by_name)}")
    return by_name[name]


def summarise(workload: "Workload", terminal: Terminal, as_json: bool) -> None:
    from dataclasses import asdict

    from experiments._compare.descriptions import describe_recorded, unit_of

    summary, recorded = workload.summary(), workload.recorded_cluster
    slots = describe_recorded(workload, workload.executors)
    if as_json:
        if slots:
            terminal.facts({"Slots": slots})
        keys = ("executors", "move_delay_s", "has_arrivals", "notes", "warnings")
        more = {key: getattr(workload, key) for key in keys}
        more["applications"] = [asdict(application) for application in workload.applications]
        more["labels"] = {field: jobs for field in _LISTED if (jobs := _by_label(workload, field))}
        terminal.json(summary | more | {"recorded_cluster": recorded and asdict(recorded)})
        return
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
    tables = [_label_table(workload, field) for field in _LISTED]
    terminal.result(as_text([Table(rows, (0, 1)), *tables]))


def _critical_path(workload: "Workload", nominal_s: float) -> str:
    from dataclasses import replace

    from workloads import Constant, Recorded

    def slowest(stage: "Stage") -> "Stage":
        own = stage.duration
        return (
            replace(stage, duration=Constant(max(own.seconds)))
            if isinstance(own, Recorded)
            else stage
        )

    skewed = [
        job for job in workload.jobs if any(isinstance(s.duration, Recorded) for s in job.stages)
    ]
    paths_s = (replace(job, stages=[*map(slowest, job.stages)]).critical_path_s for job in skewed)
    real_s = max(paths_s, default=0)
    skew = f" at mean task times, {number(real_s)} s at the longest" * (real_s > 1.05 * nominal_s)
    return f"{number(nominal_s)} s{skew}"


def _by_label(workload: "Workload", field: str) -> dict[str, dict[str, Any]]:
    """The most work comes first."""
    from workloads.edit.selectors import label_of

    found: dict[str, dict[str, Any]] = {}
    is_known = workload.applications or any(field in job.attributes for job in workload.jobs)
    for job in workload.jobs if is_known else ():
        if label := label_of(job, field):
            name = {"name": label_of(job, "application_name")} if field == "application" else {}
            own = found.setdefault(label, {**name, "jobs": 0, "work_s": 0.0})
            own["jobs"] += 1
            own["work_s"] += job.work_s
    return dict(sorted(found.items(), key=lambda pair: -pair[1]["work_s"]))


def _label_table(workload: "Workload", field: str) -> Table | str:
    found = _by_label(workload, field)
    rows = [
        [label, own.get("name", ""), f"{own['jobs']:,}", number(own["work_s"])]
        for label, own in list(found.items())[:_MOST_LISTED]
    ]
    more = f"... and {len(found) - len(rows):,} more with --json" * (len(found) > len(rows))
    return Table([[field, "", "jobs", "work (s)"], *rows], (0, 1), note=more) if rows else ""


def _spark_rows(workload: "Workload") -> list[list[str]]:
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
