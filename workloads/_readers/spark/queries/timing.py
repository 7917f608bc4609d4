"""When queries and stages could start, as opposed to when their tasks ran."""

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from statistics import median

from workloads._readers.spark.application import Application
from workloads._readers.spark.queries.chains import Span
from workloads._readers.spark.records import Query, StageRun
from workloads.limits import MAX_SECONDS
from workloads.recorded import RecordedApplication

TaskTimes = Mapping[StageRun, Sequence[tuple[int, int]]]  # launch and finish, in ms


def query_span(query: Query) -> Span:
    """The span of a query that has no name yet. The oldest logs time nothing but tasks."""
    runs = [run for job in query.jobs for run in job.stages.values() if run.successes]
    first = query.jobs[0]
    submitted_ms = first.submitted_ms
    if submitted_ms <= 0:
        submitted_ms = max(min((min(run.successes[3::5]) for run in runs), default=0), 0)
    arrival_ms = query.started_ms if 0 < query.started_ms <= submitted_ms else submitted_ms
    end_ms = max(query.ended_ms, *(job.ended_ms for job in query.jobs))
    if end_ms <= 0 or any(job.succeeded is None for job in query.jobs):
        end_ms = max([end_ms, *(max(run.completed_ms, *run.successes[4::5]) for run in runs)])
    thread = query.root if query.root and query.is_nested else first.pool
    return Span(None, arrival_ms, max(end_ms, arrival_ms), thread)


def closing_time_ms(task_times: TaskTimes, span: Span) -> int:
    last_ms = max(finish for times in task_times.values() for _, finish in times)
    return max(span.end_ms - max(span.arrival_ms, last_ms), 0)


def retries_ms(run: StageRun, times: Sequence[tuple[int, int]]) -> int:
    """How much later a stage ended because tasks had to run again.

    That is the wait for the first attempt that succeeds, or for the last retry while the other
    tasks had ended.
    """
    launch_ms = run.launches.first_ms or times[0][0]
    retried = [each for each in times if each in run.evidence.retried]
    others_ms = max((each[1] for each in times if each not in run.evidence.retried), default=0)
    tail_ms = 0
    if retried and others_ms:
        start_ms, end_ms = max(retried, key=lambda each: each[1])
        tail_ms = min(end_ms - others_ms, start_ms - (run.evidence.first_failed_ms or start_ms))
    return max(times[0][0] - launch_ms, tail_ms, 0)


def driver_delays_s(
    task_times: TaskTimes, parents: Mapping[int, Collection[int]], span: Span
) -> dict[int, float]:
    """The time before each stage in which it got nothing done, other than for want of a slot.

    Roots also get the time after the last task.
    """
    closing_ms = closing_time_ms(task_times, span)
    ends = {run.id: max(finish for _, finish in times) for run, times in task_times.items()}
    delays = {}
    for run, times in task_times.items():
        launches, first_success_ms = run.launches, times[0][0]
        launch_ms = launches.first_ms or first_success_ms
        # Spark ships a stage's code after submitting it. With a slot free, the launch shows when.
        offered_ms = launch_ms if launches.queued is False else min(run.submitted_ms, launch_ms)
        ready_ms = max((ends[parent] for parent in parents[run.id]), default=span.arrival_ms)
        stalled_ms = max(retries_ms(run, times), launches.locality_wait_ms)
        delay_ms = max(offered_ms - ready_ms, 0) + stalled_ms
        delay_ms += 0 if parents[run.id] else closing_ms
        delays[run.id] = min(delay_ms / 1000, MAX_SECONDS)
    return delays


def recorded_application(
    application: Application, name: str, kept: Sequence[Span]
) -> RecordedApplication:
    first_ms, last_ms = min(span.arrival_ms for span in kept), max(span.end_ms for span in kept)
    executors = application.executors
    dynamic = application.settings.dynamic_allocation()
    if dynamic:
        wait_s = _start_up_s(application, dynamic.backlog_timeout_s)
        dynamic = replace(dynamic, start_up_s=wait_s)
    timeline = executors.timeline(first_ms, last_ms)
    timeline = timeline or [(first_ms, max(application.peak_running_tasks, 1))]
    settings, plugin = application.settings, application.deployed
    by_class = executors.class_timelines(first_ms, last_ms)
    return RecordedApplication(
        name,
        executors.peak(),
        _in_seconds(timeline),
        executors.cores_per_slot,
        settings.mode,
        application.adaptive,
        dynamic,
        application.task_ms / 1000,
        settings.default_pool_mode,
        {name: _in_seconds(steps) for name, steps in by_class.items()},
        plugin.scheduler if plugin and not (plugin.watching or plugin.fault) else "",
        memory_mb=settings.executor_memory_mb(),
    )


def _in_seconds(steps: Sequence[tuple[int, int]]) -> list[tuple[float, int]]:
    return [(at_ms / 1000, slots) for at_ms, slots in steps]


def _start_up_s(application: Application, backlog_timeout_s: float) -> float:
    """The median time from a request to its first executor. Requests are not logged.

    One is taken to be due a backlog timeout after a stage began to queue more tasks than there
    were slots, and to be answered by the next executor added.
    """
    changes = application.executors.slot_changes()
    times = [at_ms for at_ms, _ in changes]
    held = [0, *accumulate(change for _, change in changes)]
    added = [at_ms for at_ms, change in changes if change > 0]
    asked: dict[int, float] = {}
    jobs = (job for query in application.queries.values() for job in query.jobs)
    for run in {run for job in jobs for run in job.stages.values() if run.successes}:
        due_ms = run.submitted_ms + 1000 * backlog_timeout_s
        slots = held[bisect_right(times, run.submitted_ms)]
        waiting = run.expected_tasks > slots and max(run.successes[3::5]) > due_ms
        if run.submitted_ms and waiting and (answer := bisect_right(added, due_ms)) < len(added):
            asked[answer] = min(asked.get(answer, due_ms), due_ms)
    waits = [(added[answer] - due_ms) / 1000 for answer, due_ms in asked.items()]
    return min(round(median(waits), 3), MAX_SECONDS) if waits else 0.0
