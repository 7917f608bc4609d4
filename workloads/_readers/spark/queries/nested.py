"""SQL executions that wait for others which they run inside themselves, such as a MERGE."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from workloads._readers.spark.queries.chains import Span
from workloads._readers.spark.queries.timing import query_span
from workloads._readers.spark.records import Query

# Before Spark 3.4 a log names no root execution, and a short overlap may be chance.
_SHORTEST_UNSTATED_WAIT_MS = 1000


def split_at_nested(queries: Sequence[Query]) -> list[Query]:
    """Cut out of each query the times at which it only waited for nested ones.

    What is left of it before, between and after them become queries that run in turn.
    """
    spans = {query: query_span(query) for query in queries}
    families: dict[str, list[Query]] = defaultdict(list)
    for query in sorted(queries, key=lambda query: spans[query].arrival_ms):
        families[query.root].append(query)
    return [part for query in queries for part in _parts(query, families[query.root], spans)]


def _parts(query: Query, family: Sequence[Query], spans: Mapping[Query, Span]) -> list[Query]:
    if not query.started_ms or not all(job.ended_ms > 0 for job in query.jobs):
        return [query]
    parts = [replace(query, jobs=[])]
    idle_from_ms = spans[query].arrival_ms
    for job in query.jobs:
        if wait := _wait(query, idle_from_ms, job.submitted_ms, family, spans):
            if parts[-1].jobs:
                parts[-1].ended_ms = wait[0]
                parts.append(replace(query, key=f"{query.key}.{len(parts) + 1}", jobs=[]))
            parts[-1].started_ms, parts[-1].is_nested = wait[1], True
        parts[-1].jobs.append(job)
        idle_from_ms = max(idle_from_ms, job.ended_ms)
    if wait := _wait(query, idle_from_ms, spans[query].end_ms, family, spans):
        parts[-1].ended_ms = wait[0]
    return parts


def _wait(
    query: Query, from_ms: int, to_ms: int, family: Sequence[Query], spans: Mapping[Query, Span]
) -> tuple[int, int] | None:
    """The first start and last end of the nested queries in a time when `query` ran no job."""
    if not query.root and to_ms - from_ms < _SHORTEST_UNSTATED_WAIT_MS:
        return None
    first, last = (
        bisect_left(family, at_ms, key=lambda other: spans[other].arrival_ms)
        for at_ms in (from_ms, to_ms)
    )
    nested = [
        spans[other]
        for other in family[first:last]
        if other is not query and spans[other].end_ms <= to_ms
        # A nested execution inherits its thread's description, to which Delta Lake adds its own.
        if query.root or (query.description and query.description in other.description)
    ]
    if not nested:
        return None
    start_ms, end_ms = nested[0].arrival_ms, max(span.end_ms for span in nested)
    return (start_ms, end_ms) if query.root or 2 * (end_ms - start_ms) > to_ms - from_ms else None
