"""The commands that work on a workload alone."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from experiments._cli.options import Format, Json, OutputFlags, Overwrite, option
from experiments._cli.terminal import Terminal

if TYPE_CHECKING:
    from workloads import Job, Workload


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

    With --out or --job, it also draws one job's DAG and the distribution of job sizes.
    """
    from experiments._cli import inputs, outputs
    from experiments._outputs.folders import drafting, run_folder

    inputs.note_source(terminal, source)
    formats = outputs.figure_formats(output.figures)
    workload = inputs.read_source(terminal, source, format, with_notes=True)
    drawn = _job_to_draw(workload, job)
    if formats and (output.out or job):
        from experiments._report.charts import save_chart
        from experiments._report.figures.workload import dag_chart, sizes_chart

        with (
            run_folder(
                output.out, "inspect", output.overwrite, terminal.inputs, "inspection"
            ) as folder,
            drafting(folder, terminal.inputs, "inspection") as draft,
        ):
            for chart in (dag_chart(drawn), sizes_chart(workload)):
                save_chart(chart, draft, formats)
        terminal.note(f"Figures are in {folder}")
    outputs.show_inventory(workload, terminal, output.as_json)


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
    from experiments._cli import inputs, outputs
    from experiments._outputs.guards import check_file
    from workloads import save

    inputs.note_source(terminal, source)
    check_file(file, overwrite, terminal.inputs)
    workload = inputs.read_source(terminal, source, format, with_notes=True)
    save(workload, file)
    outputs.show_inventory(workload, terminal, as_json)
    terminal.note(f"Saved as {file}")


def _job_to_draw(workload: "Workload", name: str | None) -> "Job":
    from workloads import InputError
    from workloads.io.errors import unknown_name

    if name is None:
        return sorted(workload.jobs, key=lambda job: len(job.stages))[len(workload.jobs) // 2]
    by_name = {job.name: job for job in workload.jobs}
    if name not in by_name:
        raise InputError(f"--job: {unknown_name('job', name, by_name)}")
    return by_name[name]
