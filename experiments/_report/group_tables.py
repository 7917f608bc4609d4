"""The tables of applications and of groups: for people to read, and as CSV."""

from collections.abc import Iterator
from typing import NamedTuple

from experiments._report.tables import Summary, results_text, shown_rows
from experiments._text import aligned, csv_text, number, shortened

_FIGURES = {
    "mean_wait_s": "mean wait (s)",
    "mean_jct_s": "mean JCT (s)",
    "p95_jct_s": "p95 JCT (s)",
    "max_jct_s": "worst JCT (s)",
    "busy_core_hours": "busy core-hours",
}
_MOST_IN_A_TERMINAL = 10
_LONGEST_LABEL = 40


class Table(NamedTuple):
    """The first `text_columns` hold names. `note` says what is left out."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    text_columns: int
    note: str


def group_tables(summary: Summary, most: int) -> Iterator[Table]:
    """Show the `most` applications that take longest, and the groups with the most work."""
    if summary["applications"]:
        yield _applications(summary, most)
    for field in _fields(summary):
        yield _groups(summary, field, most)


def comparison_text(summary: Summary) -> str:
    groups = [
        (table.title, aligned([table.headings, *table.rows], range(table.text_columns)), table.note)
        for table in group_tables(summary, _MOST_IN_A_TERMINAL)
    ]
    return "\n\n".join([results_text(summary), *("\n".join(filter(None, g)) for g in groups)])


def _fields(summary: Summary) -> list[str]:
    return list(next(iter(summary["schedulers"].values()))["by"])


def _applications(summary: Summary, most: int) -> Table:
    walls_s = {name: row["application_wall_s"] for name, row in shown_rows(summary).items()}
    known = summary["applications"]
    longest = sorted(known, key=lambda key: -next(iter(walls_s.values()))[key])
    rows = [
        [
            shortened(key, _LONGEST_LABEL),
            shortened(known[key]["name"], _LONGEST_LABEL // 2),
            number(known[key]["recorded_wall_s"]),
            *(number(own[key]) for own in walls_s.values()),
        ]
        for key in longest[:most]
    ]
    headings = ["application", "name", "recorded", *walls_s]
    note = _more(len(known) - most, "applications.csv")
    return Table("Wall time of applications (s)", headings, rows, 2, note)


def _groups(summary: Summary, field: str, most: int) -> Table:
    groups = {name: row["by"][field] for name, row in shown_rows(summary).items()}
    first = next(iter(groups.values()))
    largest = sorted(first, key=lambda label: -first[label]["busy_core_hours"])
    rows = [
        [
            "" if position else shortened(label, _LONGEST_LABEL) or "(none)",
            name,
            f"{own[label]['jobs']:,.1f}".removesuffix(".0"),
            *(number(own[label][key], 3) for key in _FIGURES),
        ]
        for label in largest[:most]
        for position, (name, own) in enumerate(groups.items())
        if label in own
    ]
    headings = [field, "scheduler", "jobs", *_FIGURES.values()]
    return Table(f"By {field}", headings, rows, 2, _more(len(first) - most, "groups.csv"))


def _more(count: int, file: str) -> str:
    return f"... and {count:,} more in {file}" if count > 0 else ""


def applications_csv(summary: Summary) -> str:
    known = summary["applications"]
    rows = [
        (name, key, known[key]["name"], wall_s, known[key]["recorded_wall_s"])
        for name, row in summary["schedulers"].items()
        for key, wall_s in row["application_wall_s"].items()
    ]
    return csv_text(("scheduler", "application", "name", "wall_s", "recorded_wall_s"), rows)


def groups_csv(summary: Summary) -> str:
    keys = ("jobs", *_FIGURES)
    rows = [
        (name, field, label, *(figures[key] for key in keys))
        for name, row in summary["schedulers"].items()
        for field, groups in row["by"].items()
        for label, figures in groups.items()
    ]
    return csv_text(("scheduler", "by", "group", *keys), rows)
