"""Replaying each application of a Spark log on its own cluster, as docs/validation.md says."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from agents import make_scheduler
from experiments._systems.recorded_cluster import (
    as_recorded,
    autoscaled_cluster,
    own_autoscaler,
    own_setup,
)
from experiments._validation.gain import Gain, Times, replayable
from experiments._validation.results import LOSSES, ApplicationCheck, JobCheck, Totals, Validation
from sched_sim import Cluster, Result, Scenario
from workloads import InputError, Job, Replay, Workload
from workloads.edit.driver_time import DriverTime
from workloads.io.errors import located
from workloads.recorded import RecordedApplication

FOLDS = 10
_HOUR_S = 3600


def validate(
    workload: Workload,
    progress: Callable[[float], None] | None = None,
    scheduler: str | None = None,
) -> Validation:
    """Predict every job with driver time that was fitted on other jobs.

    `scheduler` takes the place of the one that a log made with the plug-in names.
    """
    jobs_of: dict[object, list[Job]] = defaultdict(list)
    for job in workload.jobs:
        if job.arrival_s is not None and _number(job, "recorded_jct_s") >= 0:
            jobs_of[job.attributes.get("application")].append(job)
    applications = [each for each in workload.applications if each.timeline and jobs_of[each.name]]
    if not applications:
        raise InputError(
            f"{workload.name}: has no recorded completion times to compare with; give a Spark "
            "event log, a folder of them, or a file converted from those"
        )
    groups = [jobs_of[application.name] for application in applications]
    priors = _fitted_on_others(groups, DriverTime())
    checks = []
    for application, jobs, prior in zip(applications, groups, priors, strict=True):
        with located(f"{workload.name}: application {application.name!r}"):
            checks.append(_check(application, jobs, prior, scheduler))
        if progress:
            progress(len(checks) / len(groups))
    return Validation(workload.name, checks)


def _fitted_on_others(groups: Sequence[Sequence[Job]], prior: DriverTime) -> list[DriverTime]:
    """Return a model for each group of jobs that has seen none of them."""
    models = []
    for fold in range(min(FOLDS, len(groups))):
        others = (group for index, group in enumerate(groups) if index % FOLDS != fold)
        models.append(DriverTime.fit((job for group in others for job in group), prior))
    return [models[index % FOLDS] for index in range(len(groups))]


def _check(
    application: RecordedApplication, jobs: Sequence[Job], prior: DriverTime, chosen: str | None
) -> ApplicationCheck:
    as_logged = Workload(jobs, applications=(application,))
    models = _fitted_on_others([[job] for job in jobs], prior)
    modelled = replace(as_logged, jobs=list(map(DriverTime.apply, models, jobs)))
    cluster, wall_s, held_s = as_recorded(application, jobs)
    _, sparks = own_setup(as_logged)
    scheduler = (chosen or replayable(application.deployed)) if application.deployed else sparks

    def run(workload: Workload, cluster: Cluster) -> Result:
        return Scenario(workload, cluster=cluster).run(make_scheduler(scheduler))

    def totals(wall_s: float, held_s: float, busy_s: float) -> Totals:
        hours = application.cores_per_slot / _HOUR_S
        return Totals(wall_s, held_s * hours, busy_s * hours)

    def totals_of(result: Result) -> Totals:
        return totals(result.makespan_s, result.provisioned_s, float(result.busy_s.sum()))

    predicted, replayed = run(modelled, cluster), run(as_logged, cluster)
    autoscaler = own_autoscaler(as_logged)
    scaling = autoscaler and autoscaled_cluster(application, autoscaler, cluster.executors or 1)
    times = zip(jobs, predicted.jct_s.tolist(), replayed.jct_s.tolist(), strict=True)
    gain = None
    if application.deployed:
        recorded_s = [_number(job, "recorded_jct_s") for job in jobs]
        without = (
            Times.of(Scenario(as_logged, Replay(waits), cluster).run(make_scheduler(sparks)).jct_s)
            for waits in (True, False)
        )
        gain = Gain(sparks, Times.of(recorded_s), Times.of(replayed.jct_s), *without)
    return ApplicationCheck(
        name=application.name,
        records_executors=application.cluster is not None,
        peak_slots=max(slots for _, slots in application.timeline),
        scheduler=scheduler,
        driver_time=DriverTime.fit(jobs, prior),
        recorded=totals(wall_s, held_s, application.task_s),
        predicted=totals_of(predicted),
        replayed=totals_of(replayed),
        autoscaled=totals_of(run(as_logged, scaling)) if scaling else None,
        jobs=[
            JobCheck(
                job.name,
                _number(job, "recorded_jct_s"),
                predicted_s,
                replayed_s,
                *(max(_number(job, f"recorded_{loss}"), 0) for loss in LOSSES),
            )
            for job, predicted_s, replayed_s in times
        ],
        gain=gain,
    )


def _number(job: Job, attribute: str) -> float:
    """A recorded attribute, or -1 if it is missing."""
    value = job.attributes.get(attribute, -1)
    return -1 if isinstance(value, str) else value
