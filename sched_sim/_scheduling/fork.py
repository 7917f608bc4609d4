"""Trying out a future, from a view."""

from numbers import Integral, Real

import numpy as np

from sched_sim._core.engine import ForkedEngine
from sched_sim._core.jobs.packed import MICROSECONDS
from sched_sim._core.state import NEVER, NONE, Stop
from sched_sim._scheduling.adapters import Replies, adapter_of
from sched_sim._scheduling.naming import AnyScheduler, as_scheduler
from sched_sim._scheduling.scheduler import Order, Wait
from sched_sim._scheduling.views import ClusterView, StageView, View, Viewer, viewer_of
from sched_sim.jit.tables import array_of
from workloads import InputError


class _ForkViewer(Viewer):
    """A stage may also be named by its view in the run that was forked."""

    def __init__(self, engine: ForkedEngine, parent: Viewer) -> None:
        super().__init__(engine)
        self._parent = parent

    def slot_of(self, stage: StageView) -> int:
        slot = super().slot_of(stage)
        if slot != NONE:
            return slot
        slot = self._parent.slot_of(stage)
        is_here = 0 <= slot < self.state.meta.stage_slots
        return slot if is_here and self.stage(slot).job.number == stage.job.number else NONE


class Fork:
    """A copy of the run behind a view, which goes on by itself and never affects that run.

    It knows only what a scheduler may. No job arrives and no executor comes or goes. Durations are
    drawn afresh from the estimates, by `seed`, and a running task's given that it has not ended.
    """

    def __init__(self, view: ClusterView, seed: int = 0) -> None:
        if not isinstance(seed, int | Integral) or not 0 <= int(seed) < 2**63:
            raise InputError(f"a fork's seed must be a whole number from 0, not {seed!r}")
        parent = viewer_of(view)
        now = max(round(view.now_s * MICROSECONDS), parent.state.meta.now)
        self._viewer = _ForkViewer(ForkedEngine(parent.engine, now, int(seed)), parent)
        self._seed = int(seed)
        self._replies: Replies | None = None
        state = self._viewer.state
        slots = array_of(state.job_lists)["active"][: state.meta.active_jobs]
        self._numbers = sorted(array_of(state.jobs)["number"][slots].tolist())

    def view(self) -> ClusterView:
        """The fork as it is now."""
        return self._viewer.cluster()

    def offer(self) -> View | None:
        """Run to the next decision, and return it, or None if there is no other."""
        is_due = self._asking().drive(NEVER) == Stop.DECISION
        return self._viewer.offer() if is_due else None

    def answer(self, order: Order | Wait | None) -> None:
        """Answer the next offer: at first, that of the view that the fork was made from."""
        if (view := self.offer()) is None:
            raise InputError("the fork has no offer left to answer")
        self._asking().send_order(view, order, self._viewer.state.meta.now)

    def run(self, scheduler: AnyScheduler, until_s: float | None = None) -> None:
        """Reset a scheduler, and let it decide until all jobs have ended, or until that time."""
        if until_s is not None and not (isinstance(until_s, float | Real) and until_s >= 0):
            raise InputError(f"until_s must be a time, not {until_s!r}")
        meta = self._viewer.state.meta
        until = NEVER if until_s is None else round(min(until_s * MICROSECONDS, NEVER))
        self._viewer.adapters.clear()
        rng = np.random.default_rng(self._seed)
        adapter_of(as_scheduler(scheduler), self._viewer, rng).drive(until)
        if meta.active_jobs and until < NEVER:
            meta.now = max(meta.now, until)

    @property
    def jct_s(self) -> dict[int, float]:
        """By number, for the jobs that were in the system: the JCT, or the age if it still runs."""
        state = self._viewer.state
        outcomes = ((number, state.outcomes[number]) for number in self._numbers)
        return {
            number: ((state.meta.now if each.end == NONE else each.end) - each.arrival)
            / MICROSECONDS
            for number, each in outcomes
        }

    def _asking(self) -> Replies:
        self._replies = self._replies or Replies(self._viewer, "a fork's answer")
        return self._replies
