"""The report of `validate`: each DAG run's replay against its record."""

from collections import defaultdict
from statistics import fmean

import numpy as np
from pydantic import Field

from agents import make_scheduler
from experiments._report.page import Page
from experiments._report.report import Files, JsonReport
from experiments._text import Blocks, Table, csv_of, duration, number, shortened
from sched_sim import Scenario
from sched_sim.settings import Settings
from workloads import InputError, Workload
from workloads.io.errors import counted

TOLERANCE = 0.1
_MOST_DAGS = 12


class RunCheck(Settings):
    name: str
    dag: str
    recorded_s: float
    replayed_s: float


class ReplayCheck(Settings):
    """The document `replay.json`. An error is a share of the recorded figure."""

    format: str = "dag-sched-sim replay"
    version: int = 1
    command: str = ""
    warnings: tuple[str, ...] = ()
    workload: str
    scheduler: str
    reaction_s: float
    jobs: int
    recorded_mean_s: float
    replayed_mean_s: float
    mean_error: float
    median_error: float
    p90_error: float
    jobs_within_10_percent: int
    per_job: list[RunCheck] = Field(min_length=1)


def _error(replayed_s: float, recorded_s: float) -> float:
    return (replayed_s - recorded_s) / max(recorded_s, 0.001)


def check_replay(workload: Workload, scheduler: str) -> ReplayCheck:
    if not all(isinstance(j.attributes.get("recorded_jct_s"), int | float) for j in workload.jobs):
        raise InputError(f"{workload.name}: has runs without a recorded duration to compare with")
    scenario = Scenario(workload)
    result = scenario.run(make_scheduler(scheduler, scenario))
    runs = [
        RunCheck(
            name=job.name,
            dag=str(job.attributes["dag"]),
            recorded_s=float(job.attributes["recorded_jct_s"]),
            replayed_s=round(jct_s, 6),
        )
        for job, jct_s in zip(result.jobs, result.jct_s.tolist(), strict=True)
    ]
    errors = np.abs([_error(run.replayed_s, run.recorded_s) for run in runs])
    recorded_s = fmean(run.recorded_s for run in runs)
    return ReplayCheck(
        workload=workload.name,
        scheduler=scheduler,
        reaction_s=workload.reaction_s,
        jobs=len(runs),
        recorded_mean_s=recorded_s,
        replayed_mean_s=result.mean_jct_s,
        mean_error=_error(result.mean_jct_s, recorded_s),
        median_error=np.median(errors),
        p90_error=np.percentile(errors, 90),
        jobs_within_10_percent=int((errors <= TOLERANCE).sum()),
        per_job=runs,
    )


class ReplayReport(JsonReport[ReplayCheck]):
    marker, model = "replay.json", ReplayCheck

    def blocks(self, is_full: bool = False) -> Blocks:
        check = self.value
        verdict = (
            f"The replay's mean run takes {duration(check.replayed_mean_s)}, and the real one "
            f"{duration(check.recorded_mean_s)} ({check.mean_error:+.1%}). It has "
            f"{check.jobs_within_10_percent:,} of {counted(check.jobs, 'run')} within "
            f"{TOLERANCE:.0%}, and the median error is {check.median_error:.1%}. Trust only larger "
            "differences in `sched-sim diagnose`, `size` and `deploy`."
        )
        return [verdict, self._by_dag(check.jobs if is_full else _MOST_DAGS)]

    def _by_dag(self, most: int) -> Table:
        runs = defaultdict(list)
        for run in self.value.per_job:
            runs[run.dag].append((run.recorded_s, run.replayed_s))
        means = {dag: np.mean(own, axis=0).tolist() for dag, own in runs.items()}
        rows = [["DAG", "runs", "real (s)", "replayed (s)", "error"]]
        for dag in sorted(means, key=lambda dag: -abs(means[dag][1] - means[dag][0]))[:most]:
            figures = *map(number, means[dag]), f"{_error(*reversed(means[dag])):+.1%}"
            rows.append([shortened(dag, 44), f"{len(runs[dag]):,}", *figures])
        more = f"... and {len(means) - most:,} more in replay.csv.\n" if len(means) > most else ""
        note = (
            f"{more}Tasks keep their recorded times and their waits outside a slot. Their order, "
            "and the waits for pools and limits, are simulated with today's settings and a "
            f"scheduler that reacts in {self.value.reaction_s:.2g} s."
        )
        return Table(rows, note=note)

    def exports(self) -> Files:
        return {"replay.csv": csv_of([run.model_dump() for run in self.value.per_job])}

    def page(self) -> Page:
        from experiments._airflow.figures import replay_chart

        check = self.value
        times_s = np.array([(run.recorded_s, run.replayed_s) for run in check.per_job])
        chart = replay_chart(times_s, TOLERANCE, check.workload)
        return Page("Validation", [chart], check.command, check.warnings)
