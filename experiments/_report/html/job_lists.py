"""The report's lists of the jobs that fared worst."""

from experiments._compare.outcome import SUBMITTED, jct_s
from experiments._compare.results import Results
from experiments._compare.slow_jobs import SlowJob, losing_jobs, shown_runs, slowest_jobs, stay_of
from experiments._report.html.timeline import charted_periods
from experiments._report.page import JobList
from experiments._text import Table, number

_UNLINKED = "A job without a link has no task log here: `sched-sim compare --sequence K` keeps one."


def job_lists(results: Results) -> list[JobList]:
    baseline = results.setup.baseline
    if len(results.pooled_jobs(baseline)) == 1:
        return []
    titled = {
        "The slowest jobs": slowest_jobs(results),
        f"The jobs that lose most against {baseline}": losing_jobs(results),
    }
    return [_job_list(results, title, jobs) for title, jobs in titled.items() if jobs]


def _job_list(results: Results, title: str, jobs: list[SlowJob]) -> JobList:
    setup = results.setup
    rows = [["job", "under", "JCT (s)", f"under {setup.baseline}", "work (s)", "sequence"]]
    links: list[dict[str, int] | None] = []
    for job in jobs:
        runs, sequence = shown_runs(results, job.position), setup.sequences[job.position]
        own, theirs = (runs[name].jobs[job.job :][:1] for name in (job.scheduler, setup.baseline))
        is_paired = len(results.methods) > 1 and own["pick"][0] != SUBMITTED
        times = [number(jct_s(own)[0]), number(jct_s(theirs)[0]) if is_paired else ""]
        name = f"{job.job}: {setup.labels.titles_of(own)[0]}"
        where = str(sequence) if len(setup.sequences) > 1 else ""
        rows.append([name, job.scheduler, *times, number(own["work_s"][0]), where])
        arrival_s, periods = stay_of(results, job)[0], charted_periods(results, job.position)
        place = {"sequence": sequence, "scheduler": results.methods.index(job.scheduler)}
        is_charted = any(start_s <= arrival_s < end_s for start_s, end_s in periods)
        links.append(place | {"job": job.job} if is_charted else None)
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    note = "" if all(links) else _UNLINKED
    return JobList(Table(list(zip(*columns, strict=True)), (0, 1), title, note), links)
