"""When tasks held slots, and what that shows of the limits and of the scheduler's own delays."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import inf
from statistics import fmean, median

# The name of a limit, and the run whose own it is, or "".
Counted = tuple[str, str]
PARALLELISM = ("parallelism", "")
_USUAL_PARALLELISM = 32
_LEAST_PATIENCE_S = 2.0
_EVIDENCE = 3  # waits that only the peak of running tasks explains


@dataclass(slots=True)
class Try:
    """It held its slots from `queued_s` to `end_s`. It could have run from `ready_s` on.

    `is_resumed` says that it had run before, and had then been deferred or rescheduled.
    """

    scheduled_s: float | None
    queued_s: float
    end_s: float
    is_resumed: bool
    holds: Sequence[tuple[Counted, int]]
    ready_s: float = 0.0
    retry_delay_s: float = 0.0


class Usage:
    """How much of each limit was held over time."""

    def __init__(self, tries: Iterable[Try]) -> None:
        self._steps: dict[Counted, list[tuple[float, int]]] = defaultdict(list)
        for each in tries:
            for counted, amount in (*each.holds, (PARALLELISM, 1)):
                self._steps[counted] += (each.queued_s, amount), (each.end_s, -amount)
        self._held: dict[Counted, list[int]] = {}
        self.peaks: dict[str, int] = defaultdict(int)
        for counted, steps in self._steps.items():
            steps.sort()
            held = self._held[counted] = list(accumulate(amount for _, amount in steps))
            self.peaks[counted[0]] = max(self.peaks[counted[0]], *held)
        self._releases: dict[tuple[Counted, int], list[float]] = {}

    def last_release_s(self, counted: Counted, above: int, until_s: float) -> float:
        """When a task last ended while more than `above` was held."""
        if (counted, above) not in self._releases:
            pairs = zip(self._steps[counted], self._held[counted], strict=True)
            times_s = [at_s for (at_s, step), held in pairs if step < 0 and held - step > above]
            self._releases[counted, above] = [-inf, *times_s]
        times_s = self._releases[counted, above]
        return times_s[bisect_right(times_s, until_s) - 1]


class Waits:
    """Tells the waits for a slot and for the scheduler's next loop from all other ones.

    `reaction_s` is the mean time from when a task could be queued until it was, among the waits
    that are no longer than `patience_s`.
    """

    def __init__(self, tries: Sequence[Try], usage: Usage, capacities: Mapping[str, int]) -> None:
        self._usage, self._capacities = usage, capacities
        self.parallelism = peak = usage.peaks[PARALLELISM[0]]
        plain = [each for each in tries if not (each.is_resumed or each.retry_delay_s)]
        lags_s = [each.queued_s - self._free_s(each) for each in plain]
        self.patience_s = max(3 * median(lags_s or [0]), _LEAST_PATIENCE_S)
        prompt = {at: lag_s for at, lag_s in enumerate(lags_s) if lag_s <= self.patience_s}
        self.reaction_s = round(fmean(prompt.values() or [0]), 3)
        # The API does not tell the parallelism. It is the peak if prompt tasks are late without it.
        self.parallelism = peak + 1
        self.is_parallelism_seen = sum(self._is_late(plain[at]) for at in prompt) >= _EVIDENCE
        self.parallelism = peak if self.is_parallelism_seen else max(peak, _USUAL_PARALLELISM)
        self.unexplained = sum(self._is_late(t) for t in plain if t.scheduled_s is not None)

    def _free_s(self, each: Try) -> float:
        """From when it was ready, and all its limits had room."""
        free_s = each.ready_s
        for counted, amount in each.holds:
            above = self._capacities[counted[0]] - amount
            free_s = max(free_s, self._usage.last_release_s(counted, above, each.queued_s))
        return max(
            free_s, self._usage.last_release_s(PARALLELISM, self.parallelism - 1, each.queued_s)
        )

    def _is_late(self, each: Try) -> bool:
        return each.queued_s - max(self._free_s(each), each.scheduled_s or 0) > self.patience_s

    def away_s(self, each: Try) -> float:
        """The time before a try in which it did not ask for a slot."""
        if each.scheduled_s is not None:
            away_s = each.scheduled_s - each.ready_s
        elif each.is_resumed or self._is_late(each):
            away_s = each.queued_s - each.ready_s
        else:
            away_s = min(each.retry_delay_s, each.queued_s - each.ready_s)
        return away_s if away_s > self.patience_s else 0.0
