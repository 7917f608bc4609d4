"""What each job of an application waited for: earlier jobs, and the trigger of its stream."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from workloads._model.durations import MAX_SECONDS
from workloads._model.jobs import Job
from workloads._readers.spark.queries.chains import MAX_PREDECESSORS, Span, find_predecessors
from workloads._readers.spark.queries.streams import Batch, dstream_triggers, triggers
from workloads._readers.spark.records import DSTREAM, Query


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
        if stream:
            times = {n: _batch(each, reported.get((stream, n))) for n, each in batches.items()}
            _follow_triggers(by_name, stream, list(batches.values()), times)
    return list(by_name.values())


def _chain(jobs: dict[str, Job], spans: Sequence[Span]) -> None:
    for span, awaited in find_predecessors(spans).items():
        if span.name and awaited:
            gap_s = _seconds(span.arrival_ms - awaited[-1].end_ms)
            jobs[span.name] = replace(jobs[span.name], after=_names(awaited), gap_s=gap_s)


def _batch(members: Sequence[Span], reported: tuple[int, int] | None) -> Batch:
    first_ms, last_ms = members[0].arrival_ms, max(span.end_ms for span in members)
    start_ms, end_ms = reported or (first_ms, last_ms)
    return Batch(min(start_ms, first_ms), max(end_ms, last_ms), first_ms, last_ms)


def _follow_triggers(
    jobs: dict[str, Job], stream: str, batches: Sequence[Sequence[Span]], times: dict[int, Batch]
) -> None:
    found = dstream_triggers(times) if stream == DSTREAM else triggers(list(times.values()))
    for (before, members), trigger in zip(pairwise(batches), found, strict=True):
        after = _names(sorted(before, key=lambda span: span.end_ms)[-MAX_PREDECESSORS:])
        for span in members:
            if span.name and not (job := jobs[span.name]).after:
                marks = {
                    "trigger_interval_s": trigger.interval_ms / 1000,
                    "recorded_late_s": trigger.late_ms / 1000,
                }
                gap_s = _seconds(trigger.gap_ms + span.arrival_ms - members[0].arrival_ms)
                attributes = {**job.attributes, **marks}
                jobs[span.name] = replace(job, after=after, gap_s=gap_s, attributes=attributes)


def _names(spans: Sequence[Span]) -> list[str]:
    return [span.name for span in spans if span.name]


def _seconds(milliseconds: int) -> float:
    return min(milliseconds / 1000, MAX_SECONDS)
