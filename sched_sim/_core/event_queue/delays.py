"""The driver's time before a stage, which counts as one more parent until it has passed.

A gang has one too, if only of no time, so that it does not gather while its parents run. So
has a stage that holds limits, which its parents may need.
"""

from sched_sim._core.event_queue.alarms import push_alarm
from sched_sim._core.jobs.stages import refresh, reindex
from sched_sim._core.state import State
from sched_sim.jit.kernels import inlined, kernel

# Such an alarm holds a negative code in place of an executor: its turn, then the stage's slot.
_FIRST_CODE = -(2**62)
_SLOT_BITS = 30


@inlined
def is_delay(code: int) -> bool:
    return code < 0


@inlined
def submit_when_ready(s: State, slot: int) -> None:
    """Call this when a stage arrives, and whenever one of its parents has ended."""
    meta, stage = s.meta, s.stages[slot]
    if stage.unended_parents == 0:
        stage.submitted_at = meta.now
        reindex(s, stage)
    elif stage.unended_parents == 1 and stage.has_delay:
        push_alarm(s, _FIRST_CODE + (meta.delays << _SLOT_BITS) + slot, meta.now + stage.delay)
        meta.delays += 1
        meta.pending_delays += 1


@kernel
def end_delay(s: State, code: int) -> None:
    slot = code & ((1 << _SLOT_BITS) - 1)
    stage = s.stages[slot]
    stage.unstarted_parents = stage.unended_parents = 0
    stage.submitted_at = s.meta.now
    s.meta.pending_delays -= 1
    refresh(s, slot)
