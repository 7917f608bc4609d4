"""From a config and targets to the cheapest cluster, and what to know before trusting it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from experiments._compare.compare import (
    configured_schedulers,
    sequence_numbers,
    warn_about_pools,
)
from experiments._compare.descriptions import estimates_of
from experiments._config.settings import Config
from experiments._sizing.answer import Answer, Billing, Scaling, Trial
from experiments._sizing.search import MOST_SLOTS, Search, cheapest, largest_gang, smallest
from experiments._sizing.targets import Question
from experiments._sizing.trials import Trials, resized
from experiments._systems.lookup import system_of
from experiments._systems.recorded_cluster import (
    own_autoscaler,
    with_usual_timing,
)
from sched_sim import Autoscaler, Scenario
from workloads import InputError, Poisson, Replay, Workload
from workloads.edit.selectors import label_of
from workloads.io.errors import counted

_DRAWN_SEQUENCES = 3
_USUAL_TRIALS = 45


def as_it_ran(config: Config, scenario: Scenario, scheduler: str | None) -> Config:
    """Pin what must not change with the cluster's size, and choose the scheduler."""
    workload, cluster, arrivals = scenario.workload, scenario.cluster, config.arrivals
    if len(cluster.classes) > 1 or cluster.capacity:
        raise InputError("size needs one class of executors and no `capacity`; use sweep instead")
    name = scheduler or system_of(workload).usual_scheduler(scenario)
    sequences = config.compare.sequences
    if isinstance(scenario.arrivals, Poisson):
        gap_s = scenario.arrivals.mean_gap_s(workload, scenario.cluster.total_speed)
        arrivals = arrivals.model_copy(update={"load": None, "interarrival_s": gap_s})
        sequences = sequences or _DRAWN_SEQUENCES
    compare = type(config.compare)(schedulers=(name,), sequences=sequences, by=config.compare.by)
    return config.model_copy(update={"arrivals": arrivals, "compare": compare})


def on_the_advised_cluster(config: Config, answer: Answer) -> Config | None:
    if not (advice := answer.advice):
        return None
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
    (scheduler,) = configured_schedulers(scenario, config, names).values()
    system = system_of(scenario.workload)
    step, scaling = system.sizing.slots_per_unit(scenario, question), _scaling(scenario, question)
    sequences = sequence_numbers(scenario, config.compare.sequences)
    billing, own = _billing(config, scenario, question), config.cluster.autoscaler
    if "start_up_s" in question.timing or (own and "start_up_s" in own.model_fields_set):
        question = replace(question, is_start_up_given=True)
    is_size_given = own or config.cluster.executors or config.cluster.classes
    as_logged = billing == "separate" and not is_size_given and _has_timelines(scenario.workload)
    trials = Trials(scenario, scheduler, sequences, question, step, scaling, billing, as_logged)

    def run(minimum: int | None, maximum: int) -> Trial:
        done = len(search.trials())
        progress(done / max(_USUAL_TRIALS, done + 5), f"{counted(done, 'cluster')} tried")
        return trials.run(minimum, maximum)

    most = max(MOST_SLOTS // step, 1)
    most = min(question.most_executors or most, most)
    barrier = largest_gang(scenario.workload)
    if barrier > most * step:
        raise InputError(f"--max-executors: a barrier stage needs {barrier:,} task slots at once")
    search = Search(run, trials.limits, -(-barrier // step), most)
    system.sizing.search(search, scenario, question, trials.present.maximum)
    best = cheapest if system.sizing.is_billed else smallest
    answer = Answer(
        targets=trials.limits,
        scheduler=names[0],
        estimates=estimates_of(scenario),
        billing=billing,
        system=system.name,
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
    return system.sizing.review(answer, scenario, unfiltered, question)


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
    has_pools = system_of(scenario.workload).pool_schedulers(scenario)
    are_together = config.workload.overlay or config.workload.start or has_pools
    return "shared" if are_together else "separate"


def _has_timelines(workload: Workload) -> bool:
    names = {application.name for application in workload.applications if application.timeline}
    return all(
        label_of(job, "application") in names and "recorded_jct_s" in job.attributes
        for job in workload.jobs
    )
