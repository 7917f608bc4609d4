"""A comparison's tables, for people to read."""

from collections.abc import Iterator
from itertools import accumulate

from experiments._compare.results import Results
from experiments._compare.rows import Row
from experiments._systems.lookup import system_named
from experiments._text import Table, duration, number, shortened, signed
from workloads.io.errors import counted

_FEWEST_COLUMNS = 5
_LONGEST_LABEL = 40
_MUCH_LATER = ("much", "later")
_OF_MANY_JOBS = ("p50", "p95", "p99", "longest", "later")  # columns that one job has no use for
GROUP_FIGURES = {
    "mean_wait_s": ("wait (s)", "mean"),
    "mean_jct_s": ("JCT (s)", "mean"),
    "p95_jct_s": ("JCT (s)", "p95"),
    "max_jct_s": ("JCT (s)", "worst"),
    "busy_core_hours": ("core-h", "busy"),
}
_METRIC_LABELS = {
    "deadline_miss_rate": "Deadline miss rate",
    "mean_tardiness_s": "Mean tardiness (s)",
    "signal_total": "Total of the signal",
    "longest_jct_s": "Longest JCT (s)",
    "makespan_s": "Makespan (s)",
}


def metric_label(metric: str) -> str:
    return _METRIC_LABELS.get(metric, metric)


def results_table(results: Results, width: float) -> Table:
    """Leave out the last columns, as far as the width needs that."""
    shown = results.shown_rows
    cells = [_cells(results, row) for row in shown.values()]
    columns = [("", "scheduler", *shown)]
    for heading in cells[0]:
        if any(column := [own[heading] for own in cells]):
            columns.append((*heading, *column))
    ends = accumulate(max(map(len, column)) + 2 for column in columns)
    count = max(sum(end - 2 <= width for end in ends), _FEWEST_COLUMNS)
    notes = list(_footnotes(results))
    if any(column[:2] == _MUCH_LATER for column in columns[:count]):
        notes.insert(2, _much_later_note(results))
    is_mean = len(results.setup.sequences) > 1
    if is_mean and any(column[1] == "longest" for column in columns[:count]):
        notes.insert(1, "The longest JCT is a mean over them.")
    if count < len(columns):
        notes.append("--wide shows all columns.")
    return Table(list(zip(*columns[:count], strict=True)), note="\n".join(notes), heading_rows=2)


def _cells(results: Results, row: Row) -> dict[tuple[str, str], str]:
    """By the two lines of their headings. The most telling come first, and empty columns go."""
    change = interval = verdict = ""
    if against := row.against_baseline:
        change = f"{against.change:+z.{0 if abs(against.change) >= 1 else 1}%}"
        if ends := against.change_interval:
            interval = " to ".join(map(signed, ends))
            verdict = _brief(against.verdict)
    any_lost = any(each.lost_tasks for each in results.rows.values())
    alone_s = results.alone_mean_jct_s
    cells = {
        ("JCT (s)", "mean"): number(row.mean_jct_s),
        ("", "change"): change,
        ("95%", "interval"): interval,
        ("", ""): verdict,
        ("", "cost"): number(row.cost, 3),
        ("fragmen-", "tation"): "" if row.fragmentation is None else f"{row.fragmentation:.0%}",
        ("lost", "tasks"): f"{row.lost_tasks:,.0f}" if any_lost else "",
        ("JCT (s)", "p99"): number(row.p99_jct_s),
        ("JCT (s)", "longest"): number(row.longest_jct_s),
        _MUCH_LATER: "" if row.much_later_jobs is None else f"{row.much_later_jobs:,.0f}",
        ("JCT (s)", "p95"): number(row.p95_jct_s),
        ("", "busy"): f"{row.utilisation:.0%}",
        ("makespan", "(s)"): number(row.makespan_s),
        ("core-h", "held"): number(row.provisioned_core_hours, 3),
        ("core-h", "busy"): number(row.busy_core_hours, 3),
        ("JCT (s)", "p50"): number(row.p50_jct_s),
        ("slowdown", "mean"): number(row.mean_slowdown, 3),
        ("slowdown", "worst"): number(row.max_slowdown, 3),
        ("mean /", "alone"): f"{row.mean_jct_s / alone_s:.2f}" if alone_s else "",
        ("µs per", "decision"): number(1e6 * row.time_per_decision_s, 2),
    }
    if all(len(run.jobs) == 1 for run in results.first_runs.values()):
        return {heading: cell for heading, cell in cells.items() if heading[1] not in _OF_MANY_JOBS}
    return cells


def _much_later_note(results: Results) -> str:
    baseline = results.setup.baseline
    jobs = len(results.pooled_jobs(baseline)) // len(results.members(baseline))
    return (
        f"Much later: of {counted(jobs, 'job')}, those that take over twice as long as under "
        f"{baseline}, and over {duration(results.rows[baseline].mean_jct_s)} (its mean) longer."
    )


def _brief(verdict: str) -> str:
    return "unclear" if verdict == "no clear difference" else verdict


def _footnotes(results: Results) -> Iterator[str]:
    setup, rows = results.setup, results.rows.values()
    yield f"{counted(len(setup.sequences), 'sequence')}, seed {setup.seed}."
    if len(rows) > 1:
        yield f"The change is in mean JCT against {setup.baseline}."
    if len(setup.sequences) > 1 and any(row.cost for row in rows):
        yield "The cost is per sequence."
    if setup.warm_up:
        yield f"JCT and slowdown leave out the first {setup.warm_up:.0%} of the jobs."
    if alone_s := results.alone_mean_jct_s:
        yield f"With every job alone under fair, the mean JCT is {number(alone_s)} s."
    if own := setup.own_scheduler:
        misleads = own != setup.baseline and len(rows) > 1
        advice = " A gain counts only against that." if misleads else ""
        yield f"The log's own scheduler is {own}.{advice}"
    yield from (f"{name} needs only {how}." for name, how in setup.instructions.items())
    if setup.instructions and (deployment := system_named(setup.system).deployment):
        yield f"The other schedulers need {deployment}."
    if any(row.backlog_grows for row in results.shown_rows.values()):
        yield "* The backlog keeps growing: longer sequences would give higher JCTs."


def metric_table(results: Results, metric: str) -> Table:
    rows = [["scheduler", "mean", "change", "difference", "95% interval", ""]]
    for name, row in results.shown_rows.items():
        cells = ["", "", "", ""]
        if against := row.metrics[metric].against_baseline:
            change = "" if against.change is None else f"{against.change:+z.1%}"
            ends = " to ".join(number(end, 3) for end in against.interval or ())
            cells = [change, number(against.difference, 3), ends, ends and _brief(against.verdict)]
        rows.append([name, number(row.metrics[metric].mean), *cells])
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    return Table(list(zip(*columns, strict=True)), title=metric_label(metric))


def applications_table(results: Results, most: int) -> Table:
    """The `most` that take longest."""
    walls_s = {name: row.application_wall_s for name, row in results.shown_rows.items()}
    known = results.setup.labels.applications
    longest = sorted(known, key=lambda key: -next(iter(walls_s.values()))[key])
    rows = [
        [
            shortened(key, _LONGEST_LABEL),
            shortened(known[key].name, _LONGEST_LABEL // 2),
            number(known[key].recorded_wall_s),
            *(number(own[key]) for own in walls_s.values()),
        ]
        for key in longest[:most]
    ]
    headings = ["application", "name", "recorded", *walls_s]
    note = _more(len(known) - most, "applications.csv")
    return Table([headings, *rows], (0, 1), "Wall time of applications (s)", note)


def groups_table(results: Results, field: str, most: int) -> Table:
    """The `most` with the most work."""
    groups = {name: row.by[field] for name, row in results.shown_rows.items()}
    first = next(iter(groups.values()))
    largest = sorted(first, key=lambda label: -first[label]["busy_core_hours"])
    rows = [
        [
            "" if position else shortened(label, _LONGEST_LABEL) or "(none)",
            name,
            f"{own[label]['jobs']:,.1f}".removesuffix(".0"),
            *(number(own[label][key], 3) for key in GROUP_FIGURES),
        ]
        for label in largest[:most]
        for position, (name, own) in enumerate(groups.items())
        if label in own
    ]
    above, below = zip(*GROUP_FIGURES.values(), strict=True)
    rows[:0] = [["", "", "", *above], [field, "scheduler", "jobs", *below]]
    return Table(rows, (0, 1), f"By {field}", _more(len(first) - most, "groups.csv"), 2)


def _more(count: int, file: str) -> str:
    return f"... and {count:,} more in {file}" if count > 0 else ""
