"""Naming the causes that a Spark log's task metrics and failures show, and no others."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import median_low

import numpy as np

from experiments._diagnose.causes import Cause, Lead, Seen, slot_leads, slots_cause, sooner
from experiments._text import duration, number
from sched_sim import Result, Scenario
from sched_sim.runs import peak_counts
from workloads import Constant, Job, Recorded, Stage
from workloads.edit.selectors import label_of
from workloads.edit.stretch import evened, stretched
from workloads.io.errors import counted
from workloads.recorded import RecordedApplication, RecordedStage

_SLOW = 1.5  # times the median task, as in Spark's speculation
_EXPLAINS = 0.5  # of a straggler's extra time
_NOTABLE = 0.1  # of a stage's task time, from which Spark's UI marks garbage collection
_SHORTEST_TO_SPLIT_S = 1.0
_TINY_S, _FEW_RECORDS = 0.1, 1000  # such a task costs mostly its launch
# The names that Spark gives to applications which wait for a person between their jobs.
_INTERACTIVE = re.compile(r"Spark shell|PySparkShell|SparkSQL::|Thrift JDBC|Zeppelin")


def _steady(scenario: Scenario) -> Scenario:
    cluster = scenario.cluster
    counts = zip(cluster.classes, peak_counts(cluster), strict=True)
    classes = tuple(kind.model_copy(update={"count": count}) for kind, count in counts)
    update = {"classes": classes, "executors": None, "capacity": (), "autoscaler": None}
    return replace(scenario, cluster=cluster.model_copy(update=update))


def _without_losses(scenario: Scenario) -> Scenario:
    if not any(application.lost_executors for application in scenario.workload.applications):
        return scenario
    kept, most = [], Counter[int]()
    for change in scenario.cluster.capacity:
        kind = change.executor_class
        most[kind] = max(most[kind], scenario.cluster.classes[kind].count, change.executors)
        kept.append(change.model_copy(update={"executors": most[kind]}))
    return replace(scenario, cluster=scenario.cluster.model_copy(update={"capacity": tuple(kept)}))


def _with_half_the_gaps(scenario: Scenario) -> Scenario:
    jobs = [replace(job, gap_s=job.gap_s / 2) for job in scenario.workload.jobs]
    return replace(scenario, workload=replace(scenario.workload, jobs=jobs))


SLOTS = slots_cause(
    "task slot",
    "Raise spark.executor.instances, or the autoscaler's maximum; `sched-sim size` says how far",
)
_PLANNING = Cause(
    "driver",
    "the driver, before stages",
    "the driver twice as fast before stages",
    "Look at planning, file listing and broadcasts in the driver's log",
)
_CLOSING = Cause(
    "closing",
    "the driver, after the last task",
    "half the time after the last task",
    "Look at what the driver does with the output: committing files, or collecting results",
)
_BETWEEN = Cause(
    "between jobs",
    "the driver, between jobs",
    "half the time between jobs",
    "The driver runs your own code there or waits for its user, so more executors will not help",
    _with_half_the_gaps,
)
_LOCALITY = Cause(
    "locality", "waits for data locality", "no wait for locality", "Lower spark.locality.wait"
)
_STARTING = Cause(
    "executors",
    "waiting for executors",
    "all executors from the start",
    "Ask for them sooner and keep them: raise spark.dynamicAllocation.minExecutors, or without "
    "dynamic allocation look at the cluster manager's queue",
    _steady,
)
_FAILURES = Cause(
    "failures",
    "failures",
    "no failures",
    "Find the cause in the logs of the executors",
    _without_losses,
)
_SKEW = Cause(
    "skew",
    "skewed data",
    "{stages} without skew",
    "Spread the data more evenly: salt the key, or for a join tune spark.sql.adaptive.skewJoin",
)
_UNEVEN_INPUT = _SKEW._replace(
    advice="Spread the input more evenly: split large files, or repartition after reading"
)
_STRAGGLERS = Cause(
    "stragglers",
    "stragglers",
    "{stages} without stragglers",
    "Look at that task's executor and rows; spark.speculation helps if the machine is at fault",
)
_PARTITIONS = Cause(
    "partitions",
    "too few partitions",
    "{stages} with a task for each slot",
    "Raise spark.sql.shuffle.partitions or repartition, and look for a coalesce, a window without "
    "a partition, or adaptive execution's merging of partitions",
)
_FEW_SPLITS = _PARTITIONS._replace(
    advice="Lower spark.sql.files.maxPartitionBytes or ask the source for more partitions; a gzip "
    "file or a coalesce cannot be split"
)
_SPILLS = Cause(
    "spills",
    "work that spills to disk",
    advice="Use more partitions, or raise spark.executor.memory",
    is_work=True,
)
_TINY_TASKS = Cause(
    "tiny tasks",
    "too many partitions",
    advice="Lower spark.sql.shuffle.partitions, or let adaptive execution merge them",
)
# By the field of TaskFigures that times each, with what a task does meanwhile.
_OVERHEADS = {
    "deserialising_s": (
        "deserialising",
        Cause(
            "deserialising",
            "deserialising tasks",
            "{stages} without the deserialising",
            "A new executor first fetches jars and broadcasts, so keep executors longer, and make "
            "jars, closures and broadcasts smaller",
        ),
    ),
    "collecting_garbage_s": (
        "collecting garbage",
        Cause(
            "garbage collection",
            "garbage collection",
            "{stages} without garbage collection",
            "Raise spark.executor.memory, or cache less",
        ),
    ),
    "awaiting_shuffles_s": (
        "waiting for shuffle data",
        Cause(
            "shuffle waits",
            "waits for shuffle data",
            "{stages} without waits for shuffle data",
            "Shuffle less, or look at the network and at the executors that serve the data",
        ),
    ),
}


def recorded_stage(seen: Seen) -> tuple[RecordedApplication, RecordedStage] | None:
    """None for a log that was converted before its metrics were read."""
    name, number = label_of(seen.job, "application"), re.match(r"stage-(\d{1,18})", seen.stage.name)
    for application in seen.scenario.workload.applications:
        if application.name == name and number and int(number[1]) in application.stages:
            return application, application.stages[int(number[1])]
    return None


def stage_leads(
    seen: Seen, application: RecordedApplication, recorded: RecordedStage
) -> Iterator[Lead]:
    yield from _delay_leads(seen, application, recorded)
    if seen.step.stragglers_s:
        yield _straggler_lead(seen.step.stragglers_s, recorded)
    usage, span_s = seen.usage, seen.end_s - seen.ready_s
    wanted, held = min(seen.stage.tasks, usage.peak), usage.held(seen.ready_s, seen.end_s)
    absent_s = span_s * (1 - usage.held(seen.ready_s, seen.end_s, wanted) / wanted)
    # With all its own slots there, it may still wait behind stages that lack theirs.
    absent_s = min(
        max(absent_s, seen.step.queueing_s * (1 - held / usage.peak)), seen.step.queueing_s
    )
    evidence = f"runs while {held:.1f} of the {usage.peak:,} task slots are there, on average"
    end_s = _seconds(seen.job, "recorded_at_s") + _seconds(seen.job, "recorded_jct_s")
    if any(lost.recorded_at_s < end_s for lost in application.lost_executors):
        yield Lead(_failures(application), absent_s, f"{evidence}; {_losses(application)}")
    else:
        yield Lead(_STARTING, absent_s, evidence)
    yield from _work_leads(seen, recorded, seen.step.queueing_s - absent_s)


def idle_leads(
    application: RecordedApplication, result: Result, numbers: Sequence[int]
) -> Iterator[Lead]:
    """The time in which none of its jobs ran, and its losses, even if they cost no time."""
    if application.lost_executors:
        yield Lead(_failures(application), 0, _losses(application))
    order = np.array(numbers)[np.argsort(result.arrival_s[list(numbers)])]
    gaps_s = result.arrival_s[order[1:]] - np.maximum.accumulate(result.end_s[order])[:-1]
    pauses = [
        (gap_s, job)
        for gap_s, job in zip(gaps_s.tolist(), (result.jobs[n] for n in order[1:]), strict=True)
        if gap_s > 0 and "trigger_lead_s" not in job.attributes  # a stream waits for its trigger
    ]
    if not pauses:
        return
    idle_s = sum(gap_s for gap_s, _ in pauses)
    if failed_s := min(application.failed_jobs_s, idle_s):
        yield Lead(
            _failures(application), failed_s, f"jobs that failed ran for {duration(failed_s)}"
        )
    longest_s, job = max(pauses, key=lambda pause: pause[0])
    name = job.name.removeprefix(f"{application.name}/")
    evidence = f"no job runs for {duration(longest_s)} before {name}"
    if not _INTERACTIVE.match(label_of(job, "application_name")):
        yield Lead(_BETWEEN, idle_s - failed_s, evidence)


def _delay_leads(
    seen: Seen, application: RecordedApplication, recorded: RecordedStage
) -> Iterator[Lead]:
    left_s = seen.step.driver_s
    if recorded.failed_tasks or recorded.attempts > 1:
        left_s -= (lost_s := min(recorded.retries_s, left_s))
        facts = []
        if recorded.failed_tasks:
            failed = counted(recorded.failed_tasks, "failed task")
            facts.append(f"has {failed}, mostly from {recorded.failure}")
        if recorded.attempts > 1:
            facts.append(f"runs {recorded.attempts} times")
        evidence = "; ".join(filter(None, [" and ".join(facts), _losses(application)]))
        yield Lead(_failures(application), lost_s, evidence, sooner(lost_s))
    elif recorded.copies:  # the first attempts were slow, and lost to their copies
        left_s -= (lost_s := min(recorded.retries_s, left_s))
        yield Lead(_STRAGGLERS, lost_s, "waits for speculative copies", sooner(lost_s))
    left_s -= (waited_s := min(recorded.locality_s, left_s))
    evidence = f"leaves slots free for {duration(waited_s)}, to run tasks near their data"
    yield Lead(_LOCALITY, waited_s, evidence, sooner(waited_s))
    if not seen.stage.parents:  # the reader adds the time after a job's last task to its roots
        left_s -= (closing_s := min(_seconds(seen.job, "recorded_closing_s"), left_s))
        evidence = f"goes on for {duration(closing_s)} after its last task"
        yield Lead(_CLOSING, closing_s, evidence, sooner(closing_s / 2), is_of_the_job=True)
    evidence = f"is not launched for {duration(left_s)}, though its input is ready"
    yield Lead(_PLANNING, left_s, evidence, sooner(left_s / 2))


def _straggler_lead(seconds: float, recorded: RecordedStage) -> Lead:
    slowest, usual = recorded.slowest, recorded.usual
    task = (
        f"has a task of {duration(slowest.seconds)}, against a median of {duration(usual.seconds)}"
    )
    extra_s = slowest.seconds - usual.seconds
    extras_s = {key: getattr(slowest, key) - getattr(usual, key) for key in _OVERHEADS}
    key = max(extras_s, key=extras_s.__getitem__)
    own_work = max(extra_s - sum(extras_s.values()), 0) / max(usual.seconds, 0.001)
    reads = [
        (
            slowest.records,
            usual.records,
            f"{slowest.records:,.0f} records against {usual.records:,.0f}",
        ),
        (
            slowest.input_bytes,
            usual.input_bytes,
            f"{_size(slowest.input_bytes)} against {_size(usual.input_bytes)}",
        ),
    ]
    for own, others, figures in reads:
        # More data explains the time only if it could account for a good part of the extra.
        is_more = own >= _SLOW * others and own - others > others * own_work * _EXPLAINS / 2
        if is_more and extras_s["deserialising_s"] < _EXPLAINS / 2 * extra_s:
            cause = _SKEW if recorded.reads_a_shuffle else _UNEVEN_INPUT
            return Lead(cause, seconds, f"{task}, which reads {figures}", evened)
    is_warming_up = recorded.is_slowest_on_a_new_executor and key == "deserialising_s"
    if extras_s[key] >= (_EXPLAINS / 2 if is_warming_up else _EXPLAINS) * extra_s:
        doing, cause = _OVERHEADS[key]
        where = " on a new executor" if is_warming_up else ""
        evidence = f"{task}, which spends {duration(getattr(slowest, key))} {doing}{where}"
        return Lead(cause, seconds, evidence, partial(_with_slow_tasks_less, seconds=extras_s[key]))
    read = next((figures for own, _, figures in reads if own), "")
    evidence = f"{task}, which reads {read}, so skew does not explain it"
    if not read:
        evidence = f"{task}, and the log counts no input for it, so it shows no skew"
    cause = _STRAGGLERS
    if recorded.copies:
        evidence += f", and {counted(recorded.copies, 'speculative attempt')} did not save it"
        cause = cause._replace(advice="Look at what that task computes")
    return Lead(cause, seconds, evidence, partial(_with_slow_tasks_less, seconds=extra_s))


def _work_leads(seen: Seen, recorded: RecordedStage, queueing_s: float) -> Iterator[Lead]:
    total, usual, stage, work_s = recorded.total, recorded.usual, seen.stage, seen.step.work_s
    for key, (doing, cause) in _OVERHEADS.items():
        share = min(getattr(usual, key) / max(usual.seconds, 0.001), 0.99)
        if share >= _NOTABLE:
            work_s -= (spent_s := min(share * seen.step.work_s, work_s))
            evidence = f"has tasks that spend {share:.0%} of their time {doing}, at the median"
            yield Lead(cause, spent_s, evidence, partial(stretched, factor=1 - share))
    usage, slots = seen.usage, seen.usage.peak
    free = usage.held(seen.ready_s, seen.end_s) - usage.busy(seen.ready_s, seen.end_s)
    has_rows = not 0 < total.records < slots
    is_long = usual.seconds - usual.deserialising_s >= _SHORTEST_TO_SPLIT_S
    if 2 * stage.tasks <= slots and free >= 1 and has_rows and is_long and stage.gang == 1:
        work_s -= (narrow_s := work_s * min(free / (free + stage.tasks), 1 - stage.tasks / slots))
        read = f", for {total.records:,.0f} records" if total.records else ""
        evidence = f"has {counted(stage.tasks, 'task')} on {slots:,} task slots{read}"
        trait = "have a single task" if stage.tasks == 1 else ""
        cause = _PARTITIONS if recorded.reads_a_shuffle else _FEW_SPLITS
        yield Lead(cause, narrow_s, evidence, partial(_split, tasks=slots), trait)
    if total.spilled_bytes > _NOTABLE * total.input_bytes:
        yield Lead(SLOTS, queueing_s, f"waits {duration(queueing_s)} while other stages run")
        spilled = (
            f"spills {_size(total.spilled_bytes)} for {_size(total.input_bytes)} that it reads"
        )
        yield Lead(_SPILLS, work_s, f"{spilled}, though the log does not say how long that takes")
    elif (
        stage.tasks > 2 * slots
        and recorded.reads_a_shuffle
        and usual.seconds < _TINY_S
        and usual.records < _FEW_RECORDS
    ):
        median = f"{duration(usual.seconds)} for {counted(int(usual.records), 'record')}"
        evidence = f"has {stage.tasks:,} tasks, of which the median takes {median}"
        yield Lead(_TINY_TASKS, queueing_s + work_s, evidence)
    else:
        yield from slot_leads(seen, SLOTS, queueing_s, work_s)


def _split(stage: Stage, tasks: int) -> Stage:
    return replace(stage, tasks=tasks, duration=Constant(stage.work_s / tasks))


def _with_slow_tasks_less(stage: Stage, seconds: float) -> Stage:
    if not isinstance(stage.duration, Recorded):
        return stage
    usual_s = median_low(stage.duration.seconds)
    times_s = [
        max(each - seconds, usual_s) if each > _SLOW * usual_s else each
        for each in stage.duration.seconds
    ]
    return replace(stage, duration=Recorded(times_s))


def _failures(application: RecordedApplication) -> Cause:
    reasons = {lost.reason for lost in application.lost_executors}
    cause = _FAILURES._replace(title="lost executors") if reasons else _FAILURES
    if "out of memory" in reasons:
        return cause._replace(advice="Raise spark.executor.memoryOverhead or spark.executor.memory")
    return cause


def _losses(application: RecordedApplication) -> str:
    if not (lost := application.lost_executors):
        return ""
    reasons = Counter(each.reason for each in lost if each.reason)
    why = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items())
    return f"the application lost {counted(len(lost), 'executor')}" + (f" ({why})" if why else "")


def _seconds(job: Job, attribute: str) -> float:
    value = job.attributes.get(attribute, 0)
    return 0 if isinstance(value, str) else value


def _size(count: float) -> str:
    for unit, size in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{number(count / size, 3)} {unit}"
    return f"{count:.0f} bytes"
