"""A comparison's summary as tables: for people to read, and as CSV."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from experiments._text import aligned, csv_text, number
from workloads._internal import counted

Summary = Mapping[str, Any]
Row = Mapping[str, Any]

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
    """`heading` has two lines. Only the report has room for the columns that are a `detail`."""

    heading: tuple[str, str]
    cell: Callable[[Row], str]
    detail: bool = False
    is_text: bool = False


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


def columns(summary: Summary) -> list[Column]:
    rows, alone_s = summary["schedulers"].values(), summary["alone_mean_jct_s"]

    def figure(key: str, digits: int = 4) -> Callable[[Row], str]:
        return lambda row: number(row[key], digits)

    found = [
        Column(("JCT (s)", "mean"), figure("mean_jct_s")),
        Column(("JCT (s)", "p50"), figure("p50_jct_s"), detail=True),
        Column(("JCT (s)", "p95"), figure("p95_jct_s")),
        Column(("JCT (s)", "p99"), figure("p99_jct_s")),
        Column(("slowdown", "mean"), figure("mean_slowdown", 3), detail=True),
        Column(("slowdown", "worst"), figure("max_slowdown", 3)),
        Column(("makespan", "(s)"), figure("makespan_s")),
        Column(("", "busy"), lambda row: f"{row['utilisation']:.0%}"),
    ]
    if all(row["provisioned_core_hours"] is not None for row in rows):
        found.append(Column(("core-h", "held"), figure("provisioned_core_hours", 3)))
        found.append(Column(("core-h", "busy"), figure("busy_core_hours", 3)))
    if all(row["cost"] is not None for row in rows):
        found.append(Column(("", "cost"), figure("cost", 3)))
    if any(row["fragmentation"] is not None for row in rows):
        found.append(Column(("fragmen-", "tation"), lambda r: f"{r['fragmentation'] or 0:.0%}"))
    if any(row["lost_tasks"] for row in rows):
        found.append(Column(("lost", "tasks"), lambda row: f"{row['lost_tasks']:,.0f}"))
    found.append(
        Column(("µs per", "decision"), lambda r: number(1e6 * r["time_per_decision_s"], 2))
    )
    if alone_s:
        over = ("mean /", "alone")
        found.append(Column(over, lambda row: f"{row['mean_jct_s'] / alone_s:.2f}", detail=True))
    if len(rows) > 1:
        below = "(95% interval)" if len(summary["sequences"]) > 1 else ""
        found.append(
            Column((f"mean JCT against {summary['baseline']}", below), _change, False, True)
        )
    return found


def _change(row: Row) -> str:
    against = row["against_baseline"]
    if against is None:
        return "baseline"
    if against["change_interval"] is None:
        return f"{against['change']:+.1%}"
    low, high = against["change_interval"]
    digits = 0 if abs(against["change"]) >= 1 else 1
    change, low, high = (f"{share:+.{digits}%}" for share in (against["change"], low, high))
    return f"{change} ({low} to {high}) {against['verdict']}"


def footnotes(summary: Summary) -> list[str]:
    count = len(summary["sequences"])
    notes = [f"{counted(count, 'sequence')}, seed {summary['seed']}."]
    if count > 1:
        notes[0] += " Makespan, core-hours and cost are per sequence."
    if count == 1 and len(summary["schedulers"]) > 1:
        notes[0] += " One sequence gives no intervals."
    if summary["warm_up"]:
        notes.append(f"JCT and slowdown leave out the first {summary['warm_up']:.0%} of the jobs.")
    if alone_s := summary["alone_mean_jct_s"]:
        notes.append(f"With every job alone on the cluster, the mean JCT is {number(alone_s)} s.")
    if own := summary["own_scheduler"]:
        advice = "" if own == summary["baseline"] else " A gain counts only against that."
        notes.append(
            f"The log's own scheduler is {own}.{advice * (len(summary['schedulers']) > 1)}"
        )
    if settings := summary["spark_settings"]:
        notes += [f"{name} needs only {how}." for name, how in settings.items()]
        notes.append("Stock Spark has none of the other schedulers.")
    if any(row["backlog_grows"] for row in shown_rows(summary).values()):
        notes.append("* The backlog keeps growing: longer sequences would give higher JCTs.")
    return notes


def results_text(summary: Summary) -> str:
    chosen = [column for column in columns(summary) if not column.detail]
    lines = [
        ["", *(column.heading[0] for column in chosen)],
        ["scheduler", *(column.heading[1] for column in chosen)],
        *([name, *(c.cell(row) for c in chosen)] for name, row in shown_rows(summary).items()),
    ]
    left = [0, *(position for position, column in enumerate(chosen, 1) if column.is_text)]
    return "\n".join([aligned(lines, left), "", *footnotes(summary)])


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


def sweep_table(sweep: Summary) -> tuple[list[list[str]], list[str]]:
    """Return the mean JCTs, with a row per point and a column per scheduler, and the footnotes."""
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
    return [names, *rows], ["Mean JCT in seconds.", *["* The backlog keeps growing."] * grows]


def sweep_csv(sweep: Summary) -> str:
    points = sweep["points"]
    rows = [[*point["values"].values(), *row] for point in points for row in csv_rows(point)]
    return csv_text([*points[0]["values"], *CSV_HEADER], rows)
