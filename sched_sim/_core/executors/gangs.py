"""Stages whose tasks start several at a time. One gang gathers at once, so none blocks another."""

from sched_sim._core.executors.idle import end_idleness, idle_list
from sched_sim._core.executors.tasks import place
from sched_sim._core.jobs.stages import unclaimed
from sched_sim._core.rows import StageRow
from sched_sim._core.state import NONE, State
from sched_sim.jit.kernels import inlined, kernel


@inlined
def missing_from_gang(stage: StageRow) -> int:
    """How many more executors must claim the stage before all its claimants can start."""
    return min(-stage.claims % stage.gang, unclaimed(stage))


@kernel
def recruit(s: State) -> bool:
    """Send an idle executor to the gathering gang, or end the gathering. False if it must wait."""
    slot, owner = s.meta.gathering, s.meta.first_owner
    if not missing_from_gang(s.stages[slot]):
        s.meta.gathering = NONE
        return True
    while owner != NONE:
        for rank in range(len(s.classes)):
            kind = s.classes[rank].by_size
            if s.stages[slot].fits >> kind & 1 and idle_list(s, owner, kind).length:
                number = idle_list(s, owner, kind).oldest
                end_idleness(s, number)
                place(s, number, slot, True)
                return True
        owner = s.jobs[owner].next_owner
    return False
