"""The tables of applications and of groups: for people to read, and as CSV."""

from collections.abc import Iterator
from math import inf

from experiments._compare.results import Results
from experiments._report.answers import comparison_answer
from experiments._report.paper.metrics import metric_tables
from experiments._report.tables import Summary, results_table, shown_rows
from experiments._text import WIDTH, Blocks, Table, csv_text, number, shortened

_FIGURES = {
    "mean_wait_s": ("wait (s)", "mean"),
    "mean_jct_s": ("JCT (s)", "mean"),
    "p95_jct_s": ("JCT (s)", "p95"),
    "max_jct_s": ("JCT (s)", "worst"),
    "busy_core_hours": ("core-h", "busy"),
}
_MOST_IN_A_TERMINAL, _MOST_IN_A_REPORT = 10, 50
_LONGEST_LABEL = 40


def group_tables(summary: Summary, most: int) -> Iterator[Table]:
    """Show the `most` applications that take longest, and the groups with the most work."""
    if summary["applications"]:
        yield _applications(summary, most)
    for field in _fields(summary):
        yield _groups(summary, field, most)


def comparison_blocks(results: Results, width: float = WIDTH) -> Blocks:
    summary = results.summary()
    groups = group_tables(summary, _MOST_IN_A_TERMINAL if width < inf else _MOST_IN_A_REPORT)
    return [
        comparison_answer(results),
        results_table(summary, width),
        *metric_tables(summary),
        *groups,
    ]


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
    return Table([headings, *rows], (0, 1), "Wall time of applications (s)", note)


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
    above, below = zip(*_FIGURES.values(), strict=True)
    rows[:0] = [["", "", "", *above], [field, "scheduler", "jobs", *below]]
    return Table(rows, (0, 1), f"By {field}", _more(len(first) - most, "groups.csv"), 2)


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
