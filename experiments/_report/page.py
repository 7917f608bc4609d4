"""What a report's page shows beside its blocks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import tomli_w

from experiments._compare.results import Setup
from experiments._text import Table

if TYPE_CHECKING:
    from experiments._report.charts import Chart


class JobList(NamedTuple):
    """`links` go by the table's rows: where the Gantt chart shows that job, if it does."""

    table: Table
    links: Sequence[Mapping[str, int] | None]


@dataclass(frozen=True)
class Page:
    """`settings` are texts by heading."""

    title: str
    charts: Iterable[Chart]
    command: str = ""
    warnings: Sequence[str] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, str] = field(default_factory=dict)
    job_lists: Sequence[JobList] = ()
    timeline: Mapping[str, Any] | None = None


def page_about(setup: Setup, title: str, charts: Iterable[Chart]) -> Page:
    """Return a page that says what was simulated."""
    cluster = setup.cluster.model_dump(mode="json", exclude_none=True)
    settings = {
        "Config": tomli_w.dumps(setup.config or {"seed": setup.seed, "cluster": cluster}),
        "Parameters": tomli_w.dumps({name: own for name, own in setup.parameters.items() if own}),
        "Groups; the timeline shows the first member": tomli_w.dumps(setup.groups),
        "How the workload was read": "\n".join(setup.notes),
    }
    return Page(title, charts, setup.command, setup.warnings, setup.description, settings)
