"""What each job of an application waited for: earlier jobs, and the trigger of its stream."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from workloads._model.jobs import Job
from workloads._readers.spark.queries.chains import MAX_PREDECESSORS, Span, find_predecessors
from workloads._readers.spark.queries.streams import Batch, Trigger, triggers
from workloads._readers.spark.records import DSTREAM, Query
from workloads.limits import MAX_SECONDS


def with_waits(
    jobs: Sequence[Job],
    spans: Mapping[Query, Span],
    reported: Mapping[tuple[str, int], tuple[int, int]],
) -> list[Job]:
    """`reported` has the start and end of each batch, by its stream and number."""
    by_name = {job.name: job for job in jobs}
    streams: dict[str, dict[int, list[Span]]] = defaultdict(lambda: defaultdict(list))
    for query, span in sorted(spans.items(), key=lambda pair: pair[1].arrival_ms):
        if span.name or not query.stream:
            streams[query.stream][query.batch].append(span)
    for stream, batches in streams.items():
        for members in batches.values():
            _chain(by_name, members)
        if stream == DSTREAM:
            _follow_triggers(by_name, list(batches.values()), *_queued_ticks(batches))
        elif stream:
            times = [_batch(each, reported.get((stream, n))) for n, each in batches.items()]
            starts_ms = [batch.start_ms for batch in times]
            _follow_triggers(by_name, list(batches.values()), starts_ms, triggers(times))
    return list(by_name.values())


def _chain(jobs: dict[str, Job], spans: Sequence[Span]) -> None:
    for span, awaited in find_predecessors(spans).items():
        if span.name and awaited:
            gap_s = _seconds(span.arrival_ms - awaited[-1].end_ms)
            jobs[span.name] = replace(jobs[span.name], after=_names(awaited), gap_s=gap_s)


def _batch(members: Sequence[Span], reported: tuple[int, int] | None) -> Batch:
    first_ms, last_ms = members[0].arrival_ms, max(span.end_ms for span in members)
    start_ms, end_ms = reported or (first_ms, last_ms)
    return Batch(min(start_ms, first_ms), max(end_ms, last_ms), last_ms)


def _queued_ticks(batches: Mapping[int, Sequence[Span]]) -> tuple[list[int], list[Trigger]]:
    """The older API names each batch by its tick, and skips no tick however late it is."""
    starts_ms, found, free_ms = [], [], 0
    for tick_ms, members in batches.items():
        starts_ms.append(min(max(tick_ms, free_ms), members[0].arrival_ms))
        found.append(Trigger(late_ms=max(starts_ms[-1] - tick_ms, 0)))
        free_ms = max(span.end_ms for span in members)
    return starts_ms, found


def _follow_triggers(
    jobs: dict[str, Job],
    batches: Sequence[Sequence[Span]],
    starts_ms: Sequence[int],
    found: Sequence[Trigger],
) -> None:
    after: list[str] = []
    for members, start_ms, trigger in zip(batches, starts_ms, found, strict=True):
        for span in members:
            if span.name and not (job := jobs[span.name]).after:
                lead_ms = span.arrival_ms - start_ms
                attributes = {
                    **job.attributes,
                    "trigger_interval_s": _seconds(trigger.interval_ms),
                    "trigger_lead_s": _seconds(lead_ms),
                    "recorded_late_s": _seconds(trigger.late_ms),
                }
                gap_s = _seconds(trigger.gap_ms + lead_ms) if after else 0.0
                jobs[span.name] = replace(job, after=after, gap_s=gap_s, attributes=attributes)
        after = _names(sorted(members, key=lambda span: span.end_ms)[-MAX_PREDECESSORS:])


def _names(spans: Sequence[Span]) -> list[str]:
    return [span.name for span in spans if span.name]


def _seconds(milliseconds: int) -> float:
    return min(milliseconds / 1000, MAX_SECONDS)
