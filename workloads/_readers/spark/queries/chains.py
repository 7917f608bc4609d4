"""Which queries of an application the driver waited for before it submitted the next.

A log names no threads, so this follows from the times. docs/spark-logs.md states the rules.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import heappop, heappush

# While other queries run, a longer pause is no sign that one query waited for another.
MAX_PAUSE_OF_A_THREAD_MS = 5000
MAX_PREDECESSORS = 64


@dataclass(frozen=True, slots=True, eq=False)
class Span:
    """When a query ran. `name` is its job's, or None if it is left out.

    `thread` is a mark that Spark keeps for each thread, such as its pool, or else empty.
    """

    name: str | None
    arrival_ms: int
    end_ms: int
    thread: str = ""


def find_predecessors(spans: Sequence[Span]) -> dict[Span, list[Span]]:
    """For each query, the kept queries that it waited for, in the order of their ends."""
    found: dict[Span, list[Span]] = {}
    running: list[tuple[int, int, Span]] = []
    loose = _LooseEnds()
    previous: list[Span] = []
    for order, span in enumerate(sorted(spans, key=lambda span: span.arrival_ms)):
        while running and running[0][0] <= span.arrival_ms:
            loose.add(heappop(running)[2])
        if awaited := loose.take(span, others_run=bool(running)):
            # A query that is left out hands on what it waited for, and its time joins the gap.
            kept = {each: None for one in awaited for each in ([one] if one.name else found[one])}
            previous = sorted(kept, key=lambda one: one.end_ms)[-MAX_PREDECESSORS:]
        found[span] = previous  # with nothing awaited, it was started alongside the one before
        heappush(running, (span.end_ms, order, span))
    return found


class _LooseEnds:
    """Queries that have ended, and that none has waited for yet, in the order of their ends."""

    def __init__(self) -> None:
        self._all: dict[Span, None] = {}
        self._by_thread: dict[str, dict[Span, None]] = defaultdict(dict)

    def add(self, span: Span) -> None:
        self._all[span] = self._by_thread[span.thread][span] = None

    def take(self, span: Span, others_run: bool) -> list[Span]:
        own = self._by_thread[span.thread] if span.thread else {}
        ends = own or self._all
        if not others_run:
            taken = list(ends)
        elif (last := next(reversed(ends), None)) and (
            own or span.arrival_ms - last.end_ms <= MAX_PAUSE_OF_A_THREAD_MS
        ):
            taken = [last]
        else:
            taken = []
        for one in taken:
            del self._all[one], self._by_thread[one.thread][one]
        return taken
