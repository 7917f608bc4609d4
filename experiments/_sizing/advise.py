"""From a config and targets to the cheapest cluster, and what to know before trusting it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import fsum
from typing import Any

from experiments._compare.compare import (
    build_schedulers,
    parameters_in_use,
    sequence_numbers,
    warn_about_pools,
)
from experiments._compare.descriptions import estimates_of
from experiments._config.settings import Config
from experiments._config.spark_rules import has_other_pools, own_scheduler
from experiments._sizing.answer import Answer, Billing, Scaling, Trial
from experiments._sizing.doubts import doubts, thread_doubts
from experiments._sizing.search import Search, cheapest, smallest
from experiments._sizing.targets import Target
from experiments._sizing.trials import Trials, resized
from experiments._systems.recorded_cluster import (
    own_autoscaler,
    own_setup,
    slots_per_executor,
    with_usual_timing,
)
from experiments._text import number
from experiments._validation.replay import validate
from sched_sim import Autoscaler, Scenario
from workloads import InputError, Poisson, Replay, Workload
from workloads.edit.selectors import label_of
from workloads.io.errors import counted

_MOST_SLOTS = 100_000
_DRAWN_SEQUENCES = 3
_USUAL_TRIALS = 45


@dataclass(frozen=True)
class Question:
    """`timing` has the fields of `Scaling` that were given."""

    targets: Sequence[Target]
    timing: dict[str, float]
    executor_cores: int | None = None
    most_executors: int | None = None
    may_autoscale: bool = True
    is_standing: bool = False


def as_it_ran(config: Config, scenario: Scenario, scheduler: str | None) -> Config:
    """Pin what must not change with the cluster's size, and choose the scheduler."""
    workload, cluster, arrivals = scenario.workload, scenario.cluster, config.arrivals
    if len(cluster.classes) > 1 or cluster.capacity:
        raise InputError("size needs one class of executors and no `capacity`; use sweep instead")
    usual = own_setup(workload)[1] if workload.applications else own_scheduler(scenario) or "fair"
    name = scheduler or ("spark-fair" if has_other_pools(scenario) else usual)
    sequences = config.compare.sequences
    if isinstance(scenario.arrivals, Poisson):
        gap_s = scenario.arrivals.mean_gap_s(workload, scenario.cluster.total_speed)
        arrivals = arrivals.model_copy(update={"load": None, "interarrival_s": gap_s})
        sequences = sequences or _DRAWN_SEQUENCES
    compare = type(config.compare)(schedulers=(name,), sequences=sequences, by=config.compare.by)
    return config.model_copy(update={"arrivals": arrivals, "compare": compare})


def on_the_advised_cluster(config: Config, answer: Answer, advice: Trial) -> Config:
    step = answer.slots_per_executor
    cluster = resized(config.cluster, advice.minimum, advice.maximum, step, answer.scaling)
    return config.model_copy(update={"cluster": cluster})


def advise(
    config: Config,
    scenario: Scenario,
    unfiltered: Workload,
    question: Question,
    progress: Callable[[float, str], None],
) -> Answer:
    """`config` comes from `as_it_ran`, and `scenario` is built from it."""
    names = config.compare.schedulers or ()
    warn_about_pools(scenario, names)
    (scheduler,) = build_schedulers(scenario, names, parameters_in_use(config, names), 1).values()
    step, scaling = _step(scenario, question), _scaling(scenario, question)
    sequences = sequence_numbers(scenario, config.compare.sequences)
    billing, own = _billing(config, scenario, question), config.cluster.autoscaler
    is_start_up_given = "start_up_s" in {*question.timing, *(own.model_fields_set if own else ())}
    is_size_given = own or config.cluster.executors or config.cluster.classes
    as_logged = billing == "separate" and not is_size_given and _has_timelines(scenario.workload)
    first_start_up_s = scaling.start_up_s * is_start_up_given
    trials = Trials(
        scenario,
        scheduler,
        sequences,
        question.targets,
        step,
        scaling,
        billing,
        as_logged,
        first_start_up_s,
    )

    def run(minimum: int | None, maximum: int) -> Trial:
        done = len(search.trials())
        progress(done / max(_USUAL_TRIALS, done + 5), f"{counted(done, 'cluster')} tried")
        return trials.run(minimum, maximum)

    most = max(_MOST_SLOTS // step, 1)
    most = min(question.most_executors or most, most)
    stages = (stage for job in scenario.workload.jobs for stage in job.stages)
    barrier = max(stage.gang for stage in stages)
    if barrier > most * step:
        raise InputError(f"--max-executors: a barrier stage needs {barrier:,} task slots at once")
    jobs, counts_threads = scenario.workload.jobs, scenario.workload.format == "dbt"
    if counts_threads:
        most = min(most, sum(job.tasks for job in jobs))
    search = Search(run, trials.limits, -(-barrier // step), most)
    if counts_threads:
        search.fewest(trials.present.maximum, max(job.critical_path_s for job in jobs))
    else:
        search.fixed(trials.present.maximum)
        if question.may_autoscale and barrier == 1:  # Spark refuses the two together
            search.autoscaled()
    best = smallest if counts_threads else cheapest
    answer = Answer(
        targets=trials.limits,
        scheduler=names[0],
        estimates=estimates_of(scenario),
        billing=billing,
        counts_threads=counts_threads,
        slots_per_executor=step,
        cores_per_slot=scenario.cluster.cores_per_slot or 1,
        scaling=scaling,
        pools=scenario.cluster.pools,
        advice=best(search.trials()),
        fixed=best(search.trials("fixed")),
        autoscaled=cheapest(search.trials("autoscaled")),
        present=trials.present,
        trials=tuple(search.trials()),
    )
    if counts_threads:
        said = thread_doubts(answer, scenario.workload, question.targets)
        return answer.model_copy(update={"notes": (*said,)})
    notes = [*doubts(answer, scenario.workload, question.targets, is_start_up_given, barrier)]
    more: dict[str, object] = {}
    if recorded := _whole_applications(unfiltered, scenario.workload):
        validation = validate(recorded)
        held = fsum(each.recorded.core_hours for each in validation.applications)
        more["validation"] = validation.summary() | {"recorded_core_hours": held}
        checked = f"{validation.headline()} In the logs, they held {number(held, 3)} core-hours."
    else:
        checked = "The workload records no completion times, so this advice cannot be validated."
    return answer.model_copy(update=more | {"notes": (checked, *notes)})


def _step(scenario: Scenario, question: Question) -> int:
    if scenario.workload.format == "dbt" and (
        question.executor_cores or scenario.cluster.autoscaler
    ):
        raise InputError("dbt has a fixed number of threads; drop --executor-cores and --autoscale")
    if question.executor_cores is None:
        own = scenario.cluster.autoscaler
        return own.step if own else slots_per_executor(scenario.workload)
    cores = scenario.cluster.cores_per_slot or 1
    if not cores <= question.executor_cores <= _MOST_SLOTS * cores:
        raise InputError(f"--executor-cores: a task takes {cores:g}, so give at least that many")
    return int(question.executor_cores / cores)


def _scaling(scenario: Scenario, question: Question) -> Scaling:
    """Without a shuffle service, Spark needs shuffle tracking, whose timeout the advice sets."""
    given = scenario.cluster.autoscaler or Autoscaler(maximum=1)
    usual = with_usual_timing(given, scenario.workload)
    values: dict[str, Any] = usual.model_dump(include=set(Scaling.model_fields)) | question.timing
    if not own_autoscaler(scenario.workload) and "shuffle_tracking" not in given.model_fields_set:
        values["shuffle_tracking"] = bool(scenario.workload.applications)
    if values["shuffle_tracking"] and "shuffle_timeout_s" not in given.model_fields_set:
        values["shuffle_timeout_s"] = values["idle_timeout_s"]
    return Scaling(**values)


def _billing(config: Config, scenario: Scenario, question: Question) -> Billing:
    is_replay = scenario.workload.applications and isinstance(scenario.arrivals, Replay)
    if question.is_standing or not is_replay:
        return "standing"
    are_together = config.workload.overlay or config.workload.start or has_other_pools(scenario)
    return "shared" if are_together else "separate"


def _has_timelines(workload: Workload) -> bool:
    names = {application.name for application in workload.applications if application.timeline}
    return all(
        label_of(job, "application") in names and "recorded_jct_s" in job.attributes
        for job in workload.jobs
    )


def _whole_applications(unfiltered: Workload, kept: Workload) -> Workload | None:
    """The recorded applications that have a job left, with all of their jobs."""
    names = {job.attributes.get("application") for job in kept.jobs}
    names &= {each.name for each in unfiltered.applications if each.timeline}
    jobs = [job for job in unfiltered.jobs if job.attributes.get("application") in names]
    has_times = any("recorded_jct_s" in job.attributes for job in jobs)
    return replace(unfiltered, jobs=jobs) if has_times else None
