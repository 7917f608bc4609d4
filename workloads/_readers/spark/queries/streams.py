"""When the batches of a streaming query were due, as opposed to when they began.

A log does not state a trigger's interval, so it follows from the times at which batches began.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

_GRID_MS = 50  # intervals are taken to be multiples of this
_MOST_DELAY_MS = 250  # from a tick to the start of its batch
_MOST_EMPTY_TICKS = 12  # between the two nearest batches


@dataclass(frozen=True, slots=True)
class Batch:
    """From its trigger to its commit. Its last job ended at `last_ms`."""

    start_ms: int
    end_ms: int
    last_ms: int


@dataclass(frozen=True, slots=True)
class Trigger:
    """A batch began `late_ms` after it was due, and could have begun `gap_ms` after the last job
    of the batch before. `interval_ms` is 0 if batches keep to none."""

    gap_ms: int = 0
    late_ms: int = 0
    interval_ms: int = 0


def triggers(batches: Sequence[Batch]) -> list[Trigger]:
    waited = [now.start_ms - before.end_ms > _GRID_MS for before, now in pairwise(batches)]
    ticks = [batch.start_ms for batch, did in zip(batches[1:], waited, strict=True) if did]
    interval = _interval_ms(ticks, batches)
    found = [Trigger()]
    due = batches[0].start_ms
    for (before, now), did_wait in zip(pairwise(batches), waited, strict=True):
        if did_wait:
            due = now.start_ms
        elif interval:
            due = min(ticks[0] + interval * (_tick(due, ticks[0], interval) + 1), now.start_ms)
        gap = (before.end_ms if did_wait else now.start_ms) - before.last_ms
        found.append(Trigger(max(gap, 0), now.start_ms - due, interval))
    return found


def _interval_ms(ticks: Sequence[int], batches: Sequence[Batch]) -> int:
    """The longest interval that nearly all ticks keep to, and in which no two batches begin."""
    nearest = min((later - earlier for earlier, later in pairwise(ticks)), default=0)
    for parts in range(1, _MOST_EMPTY_TICKS + 1):
        exact = nearest / parts
        for grid in (1000, _GRID_MS):
            if (interval := grid * round(exact / grid)) <= 0:
                continue
            slack = _slack_ms(interval)
            kept = sum((tick - ticks[0] + slack) % interval <= 2 * slack for tick in ticks)
            numbers = {_tick(batch.start_ms, ticks[0], interval) for batch in batches}
            if kept >= 0.9 * len(ticks) and len(numbers) == len(batches):
                return interval
    return 0


def _tick(at_ms: int, origin_ms: int, interval_ms: int) -> int:
    return (at_ms - origin_ms + _slack_ms(interval_ms)) // interval_ms


def _slack_ms(interval_ms: int) -> int:
    return min(_MOST_DELAY_MS, interval_ms // 10)
