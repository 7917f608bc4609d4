"""Giving a sure answer again, without scoring.

As a stage runs out of tasks, its executors come free one by one, and each is an offer. Most get
the answer that the one before got. The further that answer led, the longer it is trusted.
"""

import math

from agents._actor.compiled.trace import Trace
from sched_sim.jit.kernels import inlined
from sched_sim.kernel_api import NONE, State, is_open, may_wait

ONLY_CLASS = 0  # answers are repeated only where all executors are alike
_MOST_REPEATS = 6


@inlined
def lead_of(t: Trace, count: int) -> float:
    """How far the best of the scores is above the second best."""
    best = second = -math.inf
    for index in range(count):
        second = max(second, min(t.scores[index], best))
        best = max(best, t.scores[index])
    return best - second


@inlined
def note_answer(s: State, t: Trace, stage: int, lead: float) -> None:
    """`stage` is NONE for waiting. Executors that differ each need a decision of their own."""
    c, last = t.control, t.last_answers[s.meta.offer_owner]
    last.changes, last.stage, last.repeats = s.meta.changes, stage, 0
    if c.lead_per_repeat and not s.rules.is_uneven and _is_plain(s, stage):
        last.repeats = int(min(lead / c.lead_per_repeat, _MOST_REPEATS))


@inlined
def _is_plain(s: State, stage: int) -> bool:
    """An order for several executors also needs a limit."""
    return stage == NONE or s.jobs[s.meta.offer_owner].idle == 1


@inlined
def can_repeat(s: State, t: Trace) -> bool:
    if s.meta.offer_owner >= len(t.last_answers):
        return False
    last = t.last_answers[s.meta.offer_owner]
    if not last.repeats or last.changes != s.meta.changes or not _is_plain(s, last.stage):
        return False
    return may_wait(s) if last.stage == NONE else is_open(s.stages[last.stage])
