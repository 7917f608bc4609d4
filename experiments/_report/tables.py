"""A comparison's summary as tables: for people to read, and as CSV."""

from collections.abc import Callable, Mapping
from itertools import accumulate
from math import inf
from typing import Any, NamedTuple

from experiments._text import Table, csv_text, number, percent
from workloads.io.errors import counted

Summary = Mapping[str, Any]
Row = Mapping[str, Any]

_FEWEST_COLUMNS = 5
_PLAIN_KEYS = (
    "mean_jct_s",
    "p50_jct_s",
    "p95_jct_s",
    "p99_jct_s",
    "mean_slowdown",
    "max_slowdown",
    "makespan_s",
    "utilisation",
    "provisioned_core_hours",
    "busy_core_hours",
    "cost",
    "fragmentation",
    "lost_tasks",
    "decisions",
    "time_per_decision_s",
    "backlog_grows",
)
CSV_HEADER = (
    "scheduler",
    *_PLAIN_KEYS,
    *("mean_jct_low_s", "mean_jct_high_s", "baseline"),
    *("difference_s", "difference_low_s", "difference_high_s", "verdict"),
)


class Column(NamedTuple):
    heading: tuple[str, str]
    cell: Callable[[Row], str]


def shown_rows(summary: Summary) -> dict[str, Row]:
    """Leave out the members of groups, and mark groups and growing backlogs in the names."""
    rows = summary["schedulers"]
    members = {member for row in rows.values() for member in row["members"]}
    shown = {}
    for name, row in rows.items():
        if name not in members or name == summary["baseline"]:
            seeds = f" ({counted(len(row['members']), 'seed')})" if row["members"] else ""
            shown[f"{name}{seeds}{' *' if row['backlog_grows'] else ''}"] = row
    return shown


def _columns(summary: Summary) -> list[Column]:
    """The most telling come first, since a terminal has room for only a few."""
    rows, alone_s = summary["schedulers"].values(), summary["alone_mean_jct_s"]

    def figure(key: str, digits: int = 4) -> Callable[[Row], str]:
        return lambda row: number(row[key], digits)

    found = [Column(("JCT (s)", "mean"), figure("mean_jct_s"))]
    if len(rows) > 1:
        found.append(Column(("", "change"), _change))
        if len(summary["sequences"]) > 1:
            found += [Column(("95%", "interval"), _interval), Column(("", ""), _verdict)]
    if all(row["cost"] is not None for row in rows):
        found.append(Column(("", "cost"), figure("cost", 3)))
    if any(row["fragmentation"] is not None for row in rows):
        found.append(Column(("fragmen-", "tation"), lambda r: f"{r['fragmentation'] or 0:.0%}"))
    if any(row["lost_tasks"] for row in rows):
        found.append(Column(("lost", "tasks"), lambda row: f"{row['lost_tasks']:,.0f}"))
    found += [
        Column(("JCT (s)", "p95"), figure("p95_jct_s")),
        Column(("JCT (s)", "p99"), figure("p99_jct_s")),
        Column(("", "busy"), lambda row: f"{row['utilisation']:.0%}"),
        Column(("makespan", "(s)"), figure("makespan_s")),
    ]
    if all(row["provisioned_core_hours"] is not None for row in rows):
        found.append(Column(("core-h", "held"), figure("provisioned_core_hours", 3)))
        found.append(Column(("core-h", "busy"), figure("busy_core_hours", 3)))
    found += [
        Column(("JCT (s)", "p50"), figure("p50_jct_s")),
        Column(("slowdown", "mean"), figure("mean_slowdown", 3)),
        Column(("slowdown", "worst"), figure("max_slowdown", 3)),
    ]
    if alone_s:
        found.append(Column(("mean /", "alone"), lambda row: f"{row['mean_jct_s'] / alone_s:.2f}"))
    speed = Column(("µs per", "decision"), lambda r: number(1e6 * r["time_per_decision_s"], 2))
    return [*found, speed]


def _change(row: Row) -> str:
    against = row["against_baseline"]
    return f"{against['change']:+.{0 if abs(against['change']) >= 1 else 1}%}" if against else ""


def _interval(row: Row) -> str:
    ends = (row["against_baseline"] or {}).get("change_interval") or ()
    return " to ".join("+-"[end < 0] + percent(end) for end in ends)


def _verdict(row: Row) -> str:
    verdict = (row["against_baseline"] or {}).get("verdict", "")
    return "unclear" if " " in verdict else verdict


def results_table(summary: Summary, width: float = inf) -> Table:
    """Leave out the last columns, as far as the width needs that."""
    chosen = _columns(summary)
    rows = [
        ["", *(column.heading[0] for column in chosen)],
        ["scheduler", *(column.heading[1] for column in chosen)],
        *([name, *(c.cell(row) for c in chosen)] for name, row in shown_rows(summary).items()),
    ]
    ends = accumulate(max(map(len, column)) + 2 for column in zip(*rows, strict=True))
    count = max(sum(end - 2 <= width for end in ends), _FEWEST_COLUMNS)
    notes = _footnotes(summary) + ["--wide shows all columns."] * (count < len(rows[0]))
    return Table([row[:count] for row in rows], note="\n".join(notes), heading_rows=2)


def _footnotes(summary: Summary) -> list[str]:
    count = len(summary["sequences"])
    notes = [f"{counted(count, 'sequence')}, seed {summary['seed']}."]
    if len(summary["schedulers"]) > 1:
        notes.append(f"The change is in mean JCT against {summary['baseline']}.")
    if count > 1 and any(row["cost"] for row in summary["schedulers"].values()):
        notes.append("The cost is per sequence.")
    if summary["warm_up"]:
        notes.append(f"JCT and slowdown leave out the first {summary['warm_up']:.0%} of the jobs.")
    if alone_s := summary["alone_mean_jct_s"]:
        notes.append(f"With every job alone under fair, the mean JCT is {number(alone_s)} s.")
    if own := summary["own_scheduler"]:
        advice = "" if own == summary["baseline"] else " A gain counts only against that."
        notes.append(
            f"The log's own scheduler is {own}.{advice * (len(summary['schedulers']) > 1)}"
        )
    if settings := summary["spark_settings"]:
        notes += [f"{name} needs only {how}." for name, how in settings.items()]
        notes.append("The other schedulers need the plug-in of `sched-sim deploy`.")
    if any(row["backlog_grows"] for row in shown_rows(summary).values()):
        notes.append("* The backlog keeps growing: longer sequences would give higher JCTs.")
    return notes


def csv_rows(summary: Summary) -> list[list[object]]:
    lines = []
    for name, row in summary["schedulers"].items():
        against = row["against_baseline"] or {}
        lines.append(
            [
                name,
                *(row[key] for key in _PLAIN_KEYS),
                *(row["mean_jct_interval_s"] or (None, None)),
                summary["baseline"],
                against.get("difference_s"),
                *(against.get("interval_s") or (None, None)),
                against.get("verdict"),
            ]
        )
    return lines


def sequences_csv(summary: Summary) -> str:
    rows = [
        (name, *values)
        for name, row in summary["schedulers"].items()
        for values in zip(
            summary["sequences"],
            row["per_sequence_mean_jct_s"],
            row["per_sequence_makespan_s"],
            strict=True,
        )
    ]
    return csv_text(("scheduler", "sequence", "mean_jct_s", "makespan_s"), rows)


def sweep_table(sweep: Summary) -> Table:
    """Return the mean JCTs, with a row per point and a column per scheduler."""
    by_point = [
        {key: str(value) for key, value in point["values"].items()}
        | {
            name.removesuffix(" *"): number(row["mean_jct_s"]) + "*" * row["backlog_grows"]
            for name, row in shown_rows(point).items()
        }
        for point in sweep["points"]
    ]
    names = list(dict.fromkeys(name for cells in by_point for name in cells))
    rows = [[cells.get(name, "") for name in names] for cells in by_point]
    grows = any(cell.endswith("*") for row in rows for cell in row)
    note = "Mean JCT in seconds." + " * The backlog keeps growing." * grows
    return Table([names, *rows], range(len(sweep["points"][0]["values"])), note=note)


def sweep_csv(sweep: Summary) -> str:
    points = sweep["points"]
    rows = [[*point["values"].values(), *row] for point in points for row in csv_rows(point)]
    return csv_text([*points[0]["values"], *CSV_HEADER], rows)
