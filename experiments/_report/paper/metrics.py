"""The tables of a comparison's or a sweep's further metrics."""

from collections.abc import Iterator

from experiments._report.tables import Row, Summary, shown_rows
from experiments._text import Table, csv_text, number

_LABELS = {
    "deadline_miss_rate": "Deadline miss rate",
    "mean_tardiness_s": "Mean tardiness (s)",
    "signal_total": "Total of the signal",
    "makespan_s": "Makespan (s)",
}


def label_of(metric: str) -> str:
    return _LABELS.get(metric, metric)


def metrics_in(summary: Summary) -> list[str]:
    return list(summary["schedulers"][summary["baseline"]]["metrics"])


def metric_tables(summary: Summary) -> Iterator[Table]:
    def cells(own: Row) -> list[str]:
        if not (against := own["against_baseline"]):
            return [number(own["mean"]), "", "", "", ""]
        change = "" if against["change"] is None else f"{against['change']:+.1%}"
        ends = " to ".join(number(end, 3) for end in against["interval"] or ())
        verdict = "unclear" * bool(ends) if " " in against["verdict"] else against["verdict"]
        return [number(own["mean"]), change, number(against["difference"], 3), ends, verdict]

    width = 2 if len(summary["schedulers"]) == 1 else 4 if len(summary["sequences"]) == 1 else 6
    for metric in metrics_in(summary):
        rows = [[name, *cells(row["metrics"][metric])] for name, row in shown_rows(summary).items()]
        rows.insert(0, ["scheduler", "mean", "change", "difference", "95% interval", ""])
        yield Table([row[:width] for row in rows], title=label_of(metric))


def sweep_metric_tables(sweep: Summary) -> Iterator[Table]:
    points = sweep["points"]
    names = list(dict.fromkeys(name for point in points for name in point["schedulers"]))
    for metric in dict.fromkeys(metric for point in points for metric in metrics_in(point)):
        rows = [[*points[0]["values"], *names]]
        for point in points:
            own = (point["schedulers"].get(name, {}).get("metrics", {}) for name in names)
            means = (number(each[metric]["mean"]) if metric in each else "" for each in own)
            rows.append([*map(str, point["values"].values()), *means])
        yield Table(rows, range(len(points[0]["values"])), label_of(metric))


def metrics_csv(points: list[Summary]) -> str:
    """A comparison is a sweep with one point, and no `values`."""
    rows = []
    for point in points:
        for name, row in point["schedulers"].items():
            for metric, own in row["metrics"].items():
                against = own["against_baseline"] or {}
                mean = own["mean"], *(own["interval"] or (None, None))
                difference = against.get("difference"), *(against.get("interval") or (None, None))
                rows.append([*point.get("values", {}).values(), name, metric, *mean, *difference])
    figures = "mean", "low", "high", "difference", "difference_low", "difference_high"
    return csv_text([*points[0].get("values", ()), "scheduler", "metric", *figures], rows)
