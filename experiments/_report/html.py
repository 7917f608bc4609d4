"""The HTML report: one file, with no script and nothing to fetch."""

import base64
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import tomli_w

from experiments._compare.results import Results
from experiments._report.charts import Chart, looks_of, save_chart
from experiments._report.figures.comparison import comparison_charts
from experiments._report.figures.sweep import sweep_charts
from experiments._report.group_tables import group_tables
from experiments._report.tables import columns, footnotes, shown_rows, sweep_table
from experiments._sweep.sweep import Sweep
from experiments._text import printable
from workloads._internal import write_atomically

_MOST_GROUPS = 50


def write_comparison_report(results: Results, folder: Path, formats: Sequence[str]) -> None:
    summary, setup = results.summary(), results.setup
    (mean, *others), rows = columns(summary), shown_rows(summary)
    chosen = [mean, *sorted(others, key=lambda column: not column.is_text)]
    cluster = setup.cluster.model_dump(mode="json", exclude_none=True)
    _write(
        folder,
        comparison_charts(results),
        formats,
        title="Comparison of schedulers" if len(rows) > 1 else "Simulation",
        facts=setup.description,
        headings=[("", "scheduler"), *(column.heading for column in chosen)],
        rows=[[name, *(column.cell(row) for column in chosen)] for name, row in rows.items()],
        text_columns=[0, *(place for place, column in enumerate(chosen, 1) if column.is_text)],
        colours=[look.colour for look in looks_of(results.methods).values()],
        footnotes=footnotes(summary),
        tables=list(group_tables(summary, _MOST_GROUPS)),
        notes=setup.notes,
        command=setup.command,
        config=tomli_w.dumps(setup.config or {"seed": setup.seed, "cluster": cluster}),
        parameters={name: values for name, values in setup.parameters.items() if values},
        groups=setup.groups,
        job_names=setup.job_names,
    )


def write_sweep_report(sweep: Sweep, folder: Path, formats: Sequence[str]) -> None:
    (heading, *rows), notes = sweep_table(sweep.summary())
    values, first = sweep.points[0]
    _write(
        folder,
        sweep_charts(sweep),
        formats,
        title=f"Sweep over {', '.join(values)}",
        facts={f"{key} (first point)": text for key, text in first.setup.description.items()},
        headings=[("", name) for name in heading],
        rows=rows,
        text_columns=range(len(values)),
        footnotes=notes,
        notes=first.setup.notes,
        command=sweep.command,
        config=tomli_w.dumps(first.setup.config),
    )


def _write(folder: Path, charts: Iterable[Chart], formats: Sequence[str], **content: Any) -> None:
    sections: dict[str, list[tuple[str, str]]] = {}
    for chart in charts:
        png = base64.b64encode(save_chart(chart, folder, formats)).decode()
        sections.setdefault(chart.section, []).append((chart.caption, png))

    def as_text(value: object) -> object:
        needs_escapes = isinstance(value, str) and not value.isprintable()
        return printable(str(value), keep="\n") if needs_escapes else value

    template = jinja2.Environment(autoescape=True, finalize=as_text, trim_blocks=True).from_string(
        (files(__package__) / "report.html").read_text("utf-8")
    )
    page = template.render(sections=sections, version=version("dag-sched-sim"), **content)
    write_atomically(folder / "report.html", page)
