"""A validation for people to read."""

from collections import Counter
from collections.abc import Sequence

from experiments._text import Blocks, Table, number, shortened
from experiments._validation.gain import Gain
from experiments._validation.results import (
    TOLERANCE,
    ApplicationCheck,
    JobCheck,
    Validation,
    relative_error,
    summarise,
)
from workloads.io.errors import counted

_MOST_APPLICATIONS, _MOST_JOBS = 25, 5
_RUNS = ("predicted", "replayed", "autoscaled")


def validation_blocks(validation: Validation) -> Blocks:
    applications = validation.applications
    totals = _totals(applications[0]) if len(applications) == 1 else _applications(applications)
    gains = [_gain(each.name, each.scheduler, each.gain) for each in applications if each.gain]
    tables = [_errors(validation), totals._replace(note=totals.note + _footnotes(applications))]
    return [_verdict(validation), *gains, *tables, _outliers(validation.jobs)]


def _verdict(validation: Validation) -> str:
    summary = validation.summary()
    error = max(summary["replayed_median_error"], summary["replayed_wall_error"] or 0)
    causes = Counter(job.cause for job in validation.jobs if job.cause).most_common(1)
    misses = f"; most misses come from {causes[0][0]}" if causes else ""
    return (
        f"The simulator predicts {summary['jobs_within_10_percent']:,} of "
        f"{counted(summary['jobs'], 'job')} within {TOLERANCE:.0%}, and the median error is "
        f"{summary['median_error']:.1%}{misses}. A what-if, which keeps each job's own delays, is "
        f"off by {error:.1%} on the log's own cluster, "
        "and may be off by more on another. Trust only larger differences in "
        "`sched-sim diagnose`, `compare` and `size`."
    )


def _errors(validation: Validation) -> Table:
    summary = validation.summary()
    within = f"{summary['jobs_within_10_percent']:,} of {summary['jobs']:,}"
    rows = [
        ["Median error per job:", f"{summary['median_error']:.1%}"],
        ["90th percentile:", f"{summary['p90_error']:.1%}"],
        ["Mean, weighted by recorded time:", f"{summary['time_weighted_error']:.1%}"],
        [f"Jobs within {TOLERANCE:.0%}:", within],
    ]
    return Table(rows, heading_rows=0)


def _totals(application: ApplicationCheck) -> Table:
    shown = {title: totals for title in _RUNS if (totals := getattr(application, title))}
    rows = [["", "recorded", *(cell for title in shown for cell in (title, "error"))]]
    labels = {"wall_s": "Wall time (s)", "core_hours": "Core-hours held"}
    for figure, label in (labels | {"busy_core_hours": "Core-hours busy"}).items():
        recorded = getattr(application.recorded, figure)
        rows.append([label, number(recorded)])
        for totals in shown.values():
            ours = getattr(totals, figure)
            rows[-1] += [number(ours), _signed(ours, recorded)]
    return Table(rows)


def _applications(applications: Sequence[ApplicationCheck]) -> Table:
    by_size = sorted(applications, key=lambda application: -application.recorded.core_hours)
    rows = [["application", "jobs", "median", "core-hours", *_RUNS]]
    for each in by_size[:_MOST_APPLICATIONS]:
        held, runs = each.recorded.core_hours, (getattr(each, title) for title in _RUNS)
        rows.append(
            [
                shortened(each.name, 36),
                f"{len(each.jobs):,}",
                f"{summarise([each])['median_error']:.1%}",
                number(held, 3),
                *(_signed(totals.core_hours, held) if totals else "" for totals in runs),
            ]
        )
    if not any(row[-1] for row in rows[1:]):
        rows = [row[:-1] for row in rows]
    more = len(applications) - _MOST_APPLICATIONS
    return Table(
        rows, note=f"... and {more:,} smaller ones in validation.json\n" if more > 0 else ""
    )


def _outliers(jobs: Sequence[JobCheck]) -> Table | str:
    worst = sorted(jobs, key=lambda job: -abs(job.predicted_s - job.recorded_s))
    rows = [
        [
            shortened(job.name, 44),
            number(job.recorded_s),
            number(job.predicted_s),
            f"{job.error:+z.0%}",
            job.cause,
        ]
        for job in worst
        if job.cause
    ]
    heading = ["largest misses", "recorded (s)", "predicted (s)", "error", "mostly from"]
    return Table([heading, *rows[:_MOST_JOBS]], left=(0, 4)) if rows else ""


def _gain(application: str, scheduler: str, gain: Gain) -> Table:
    runs = {
        "Recorded, with the plug-in": gain.recorded,
        f"Replayed with {shortened(scheduler, 40)}": gain.promised,
        f"... with Spark's {gain.baseline}, if users wait": gain.without,
        "... and if queries come as recorded": gain.without_waiting,
    }
    rows = [[shortened(application, 44), "mean JCT (s)", "p99 JCT (s)"]]
    rows += [[title, number(run.mean_s), number(run.p99_s)] for title, run in runs.items()]
    got, promised = (
        " to ".join(dict.fromkeys(f"{-share:+z.0%}" for share in shares))
        for shares in gain.summary().values()
    )
    note = f"The plug-in changed the mean JCT by {got}. The simulator expects {promised}."
    return Table(rows, note=note)


def _footnotes(applications: Sequence[ApplicationCheck]) -> str:
    lines = [
        "predicted: with driver time fitted on other jobs. Errors per job are from this run.",
        "replayed: with each job's own delays, as in a what-if. This is no prediction.",
    ]
    if any(application.autoscaled for application in applications):
        lines.append("autoscaled: replayed, with the built-in autoscaler choosing the executors.")
    lines.append("Task durations and pauses between jobs are the log's, and may differ elsewhere.")
    if unknown := sum(not application.records_executors for application in applications):
        lines.append(f"Applications that name no executors, so their size is a guess: {unknown}")
    return "\n".join(lines)


def _signed(ours: float, recorded: float) -> str:
    error = relative_error(ours, recorded)
    return "" if error is None else f"{error:+z.1%}"
