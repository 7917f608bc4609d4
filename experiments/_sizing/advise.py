"""From a config and targets to the cheapest cluster, and what to know before trusting it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from math import inf
from pathlib import Path
from typing import Any

from experiments._compare.compare import (
    sequence_numbers,
    warn_about_pools,
)
from experiments._compare.descriptions import estimates_of
from experiments._compare.one_scheduler import scheduled
from experiments._config.scenarios import is_size_given, runs_apart
from experiments._config.settings import Config
from experiments._sizing.answer import Answer, Billing, Scaling, Trial
from experiments._sizing.obstacles import forbidding_chain, missed_deadline
from experiments._sizing.search import MOST_SLOTS, Search, cheapest, largest_gang, smallest
from experiments._sizing.targets import Question
from experiments._sizing.trials import Trials, resized
from experiments._systems.apart import parts_of, with_parts
from experiments._systems.lookup import system_named, system_of
from experiments._systems.recorded_cluster import (
    own_autoscaler,
    with_usual_timing,
)
from sched_sim import Autoscaler, Scenario, Scheduler
from workloads import InputError, Poisson, Replay, Workload
from workloads.edit.selectors import label_of
from workloads.io.errors import counted

_DRAWN_SEQUENCES = 3
_USUAL_TRIALS = 45
_WORTH_A_CHANGE = 0.98  # times the present cost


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
    if advice.is_as_logged:
        return config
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
    (name,) = config.compare.schedulers or ()
    warn_about_pools(scenario, [name])
    scenario, scheduler = scheduled(scenario, config, name)
    own = config.cluster.autoscaler
    if "start_up_s" in question.timing or (own and "start_up_s" in own.model_fields_set):
        question = replace(question, is_start_up_given=True)
    system, parts = system_of(scenario.workload), parts_of(scenario)
    alone = parts if system.sizing.sizes_each_application and len(parts) > 1 else ()
    tried = count(1)

    def answered(scenario: Scenario, question: Question) -> Answer:
        def on_trial() -> None:
            done = next(tried)
            share = done / max(_USUAL_TRIALS * (1 + len(alone)), done + 5)
            progress(share, f"{counted(done, 'cluster')} tried")

        answer = _answer(config, scenario, scheduler, question, on_trial)
        return system.sizing.review(answer, scenario, unfiltered, question)

    whole, applications = answered(scenario, question), {}
    for part in alone:
        workload = part.scenario.workload
        if targets := [t for t in question.targets if any(map(t.covers, workload.jobs))]:
            steady = part.scenario.cluster.model_copy(update={"capacity": (), "classes": ()})
            single = with_parts(replace(part.scenario, cluster=steady), [part])
            key = label_of(workload.jobs[0], "application")
            applications[key] = answered(single, replace(question, targets=targets))
    return whole.model_copy(update={"applications": applications})


def with_settings(answer: Answer, folder: Path) -> Answer:
    """Add the system's settings, which may name files in the folder."""
    settings = system_named(answer.system).sizing.settings(answer, folder)
    own = {name: with_settings(each, folder) for name, each in answer.applications.items()}
    return answer.model_copy(update={"spark_settings": settings, "applications": own})


def _answer(
    config: Config,
    scenario: Scenario,
    scheduler: Scheduler,
    question: Question,
    on_trial: Callable[[], None],
) -> Answer:
    workload, system = scenario.workload, system_of(scenario.workload)
    step, scaling = system.sizing.slots_per_unit(scenario, question), _scaling(scenario, question)
    sequences = sequence_numbers(scenario, config.compare.sequences)
    billing, is_given = _billing(config, scenario, question), is_size_given(config.cluster)
    has_present = is_given or system.has_a_size(workload)
    if not has_present and any(target.is_relative for target in question.targets):
        raise InputError(
            f"--target: a share needs the present size, and {workload.name} states none; give it "
            "with --executors"
        )
    sizes = {part.cluster.executors for part, _ in parts_of(scenario)}
    as_logged = (
        billing == "separate" and not is_given and bool(workload.applications or len(sizes) > 1)
    )
    trials = Trials(scenario, scheduler, sequences, question, step, scaling, billing, as_logged)

    def run(minimum: int | None, maximum: int) -> Trial:
        on_trial()
        return trials.run(minimum, maximum)

    most = max(MOST_SLOTS // step, 1)
    most = min(question.most_executors or most, most)
    barrier = largest_gang(workload)
    if barrier > most * step:
        raise InputError(f"--max-executors: a barrier stage needs {barrier:,} task slots at once")
    search = Search(run, trials.limits, -(-barrier // step), most)
    system.sizing.search(search, scenario, question, trials.present.maximum)
    best = cheapest if system.sizing.is_billed else smallest
    advice, present = best(search.trials()), trials.present if has_present else None
    if system.sizing.is_billed and present and present.meets:
        cost = advice.provisioned_core_hours if advice else inf
        advice = advice if cost < _WORTH_A_CHANGE * present.provisioned_core_hours else present
    return Answer(
        targets=trials.limits,
        scheduler=(config.compare.schedulers or ())[0],
        estimates=estimates_of(scenario),
        billing=billing,
        system=system.name,
        slots_per_executor=step,
        cores_per_slot=scenario.cluster.cores_per_slot or 1,
        scaling=scaling,
        pools=scenario.cluster.pools,
        advice=advice,
        fixed=best(search.trials("fixed")),
        autoscaled=cheapest(search.trials("autoscaled")),
        present=present,
        trials=tuple(search.trials()),
        runs=len(parts_of(scenario)),
        obstacles=tuple(_obstacles(advice, search, trials, question)),
    )


def _obstacles(
    advice: Trial | None, search: Search, trials: Trials, question: Question
) -> Iterator[str]:
    if advice and advice.lateness_s:
        missed = missed_deadline(trials.results_of(advice))
        in_time = smallest(trial for trial in search.trials("fixed") if not trial.lateness_s)
        remedy = f"{in_time.size} would meet it too. " if in_time else ""
        yield f"But that misses {missed}. {remedy}Add `--target deadline` to require it."
    elif not advice:
        largest = search.trials("fixed")[-1]
        for target, limit, value_s in zip(
            question.targets, trials.limits, largest.values_s, strict=True
        ):
            if value_s > limit.limit_s and not target.of_wait:
                results = trials.results_of(largest)
                late = target.statistic == "deadline"
                missed = f" That misses {missed_deadline(results)}." if late else ""
                yield f"Even with {largest.size}, {forbidding_chain(target, results)}.{missed}"
                return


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
    has_applications = system_of(scenario.workload).applications(scenario.workload)
    if question.is_standing or not (has_applications and isinstance(scenario.arrivals, Replay)):
        return "standing"
    return "separate" if runs_apart(config, scenario) else "shared"
