"""From a config and targets to the cheapest cluster, and what to know before trusting it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import fsum

from experiments._compare.compare import (
    build_schedulers,
    parameters_in_use,
    sequence_numbers,
    warn_about_pools,
)
from experiments._config.executor_size import (
    recorded_start_up_s,
    slots_per_executor,
    with_usual_timing,
)
from experiments._config.recorded_cluster import own_setup
from experiments._config.settings import Config
from experiments._sizing.answer import Answer, Scaling, Trial
from experiments._sizing.search import Search, cheapest
from experiments._sizing.targets import Target
from experiments._sizing.trials import Trials, resized
from experiments._text import number
from experiments._validation.replay import validate
from sched_sim import Autoscaler, Scenario
from workloads import InputError, Poisson, Workload
from workloads._internal import counted

_MOST_SLOTS = 100_000
_DRAWN_SEQUENCES = 3
_USUAL_TRIALS = 45
_TINY_S = 1.0
_FAR = 4  # times the recorded size


@dataclass(frozen=True)
class Question:
    """`timing` has the fields of `Scaling` that were given."""

    targets: Sequence[Target]
    timing: dict[str, float]
    executor_cores: int | None = None
    most_executors: int | None = None
    may_autoscale: bool = True


def as_it_ran(config: Config, scenario: Scenario, scheduler: str | None) -> Config:
    """Pin what must not change with the cluster's size, and take Spark's rules for its logs."""
    workload, cluster, arrivals = scenario.workload, config.cluster, config.arrivals
    if len(cluster.classes) > 1 or cluster.capacity:
        raise InputError("size needs one class of executors and no `capacity`; use sweep instead")
    usual = own_setup(workload)[1] if workload.applications else "fair"
    name = scheduler or ("spark-fair" if scenario.cluster.pools else usual)
    if workload.applications and "reclaim" not in cluster.model_fields_set:
        cluster = cluster.model_copy(update={"reclaim": True})
    sequences = config.compare.sequences
    if isinstance(scenario.arrivals, Poisson):
        gap_s = scenario.arrivals.mean_gap_s(workload, scenario.cluster.total_speed)
        arrivals = arrivals.model_copy(update={"load": None, "interarrival_s": gap_s})
        sequences = sequences or _DRAWN_SEQUENCES
    compare = type(config.compare)(schedulers=(name,), sequences=sequences, by=config.compare.by)
    return config.model_copy(update={"cluster": cluster, "arrivals": arrivals, "compare": compare})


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
    trials = Trials(scenario, scheduler, sequences, question.targets, step, scaling)

    def run(minimum: int | None, maximum: int) -> Trial:
        done = len(search.trials())
        progress(done / max(_USUAL_TRIALS, done + 5), f"{counted(done, 'cluster')} tried")
        return trials.run(minimum, maximum)

    most = max(_MOST_SLOTS // step, 1)
    search = Search(run, trials.limits, min(question.most_executors or most, most))
    search.fixed(trials.present.maximum)
    if question.may_autoscale:
        search.autoscaled()
    answer = Answer(
        targets=trials.limits,
        scheduler=names[0],
        slots_per_executor=step,
        cores_per_slot=scenario.cluster.cores_per_slot or 1,
        scaling=scaling,
        pools=scenario.cluster.pools,
        advice=cheapest(search.trials()),
        fixed=cheapest(search.trials("fixed")),
        autoscaled=cheapest(search.trials("autoscaled")),
        present=trials.present,
        trials=tuple(search.trials()),
    )
    notes = [*_doubts(answer, scenario, question, config)]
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
    if question.executor_cores is None:
        own = scenario.cluster.autoscaler
        return own.step if own else slots_per_executor(scenario.workload)
    cores = scenario.cluster.cores_per_slot or 1
    if not cores <= question.executor_cores <= _MOST_SLOTS * cores:
        raise InputError(f"--executor-cores: a task takes {cores:g}, so give at least that many")
    return int(question.executor_cores / cores)


def _scaling(scenario: Scenario, question: Question) -> Scaling:
    given = scenario.cluster.autoscaler or Autoscaler(maximum=1)
    usual = with_usual_timing(given, scenario.workload)
    return Scaling(**usual.model_dump(include=set(Scaling.model_fields)) | question.timing)


def _whole_applications(unfiltered: Workload, kept: Workload) -> Workload | None:
    """The recorded applications that have a job left, with all of their jobs."""
    names = {job.attributes.get("application") for job in kept.jobs}
    names &= {each.name for each in unfiltered.applications if each.timeline}
    jobs = [job for job in unfiltered.jobs if job.attributes.get("application") in names]
    has_times = any("recorded_jct_s" in job.attributes for job in jobs)
    return replace(unfiltered, jobs=jobs) if has_times else None


def _doubts(
    answer: Answer, scenario: Scenario, question: Question, config: Config
) -> Iterator[str]:
    workload, advice = scenario.workload, answer.advice
    for target in question.targets:
        works_s = [job.work_s for job in workload.jobs if target.covers(job)]
        tiny = sum(work_s < _TINY_S for work_s in works_s)
        if target.statistic not in ("max", "wall", "makespan") and 2 * tiny > len(works_s) > tiny:
            yield (
                f"{tiny:,} of {len(works_s):,} jobs have under {_TINY_S:g} s of work and hide the "
                f"others from the {target.name}. Add --min-work {_TINY_S:g} to leave them out."
            )
    if answer.autoscaled:
        own = config.cluster.autoscaler
        is_given = "start_up_s" in {*question.timing, *(own.model_fields_set if own else ())}
        origin = "as in the logs" if recorded_start_up_s(workload) else "an assumption"
        yield (
            f"New executors take {answer.scaling.start_up_s:g} s to start"
            + ("" if is_given else f" ({origin}; see --start-up)")
            + f", and idle ones go after {answer.scaling.idle_timeout_s:g} s. Their start is not "
            "billed, and neither is the driver or any time after the last job."
        )
    if advice and workload.applications:
        ratio = advice.maximum * answer.slots_per_executor / workload.executors
        far = f"This is {ratio:.2g} times the recorded size. " * (not 1 / _FAR < ratio < _FAR)
        yield f"{far}Tasks keep their recorded durations, so extra spills or shuffles are not seen."
    if (count := len(workload.applications)) > 1 and advice:
        yield (
            f"The {count:,} applications share these executors, as jobs of one Spark "
            "application do. Separate drivers pass executors on more slowly."
        )
    if advice and advice.busy_core_hours < 0.01 * advice.provisioned_core_hours:
        yield "The cluster is idle for over 99% of its time. See --since, --until and --overlay."
    if advice and any(pool.cap or pool.weight % 1 for pool in answer.pools):
        yield "Spark's pools have no cap and only whole weights, so its settings differ in those."
