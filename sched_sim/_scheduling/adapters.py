"""The one way in which the core runs a scheduler, be it a kernel or Python."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sched_sim._core.engine import ENTRIES
from sched_sim._core.events import Reply, Rule, ask, drive, pass_on
from sched_sim._core.orders import ASK_PYTHON, Answer
from sched_sim._core.state import Fault, Stop
from sched_sim._scheduling.answers import as_answer, as_order, why_illegal, why_malformed
from sched_sim._scheduling.scheduler import Order, Scheduler, SchedulerError, Wait
from sched_sim._scheduling.views import View, Viewer, viewer_of
from sched_sim.jit.library import library_of
from workloads import InputError

# For a scheduler that looks at every job for each decision. A batch of these takes it minutes.
MOST_SCANNED_JOBS = 20_000


class Adapter:
    """A scheduler in one run: the kernel `choose`, and the `memory` that is its second argument.

    A kernel cannot allocate or call Python. So where it cannot answer alone, the core stops, and
    `make_room` or `decide` helps it on. `library` names all kernels that are compiled with it.
    One that `scans` all jobs for each decision refuses a queue that would take it hours.
    """

    scans = False

    def __init__(
        self, viewer: Viewer, choose: Any, memory: Any, library: Sequence[Any] = ()
    ) -> None:
        self.viewer = viewer
        self._rule, self._library = Rule(choose=choose, memory=memory), library or (choose,)
        self._drive = viewer.engine.with_rule(drive, self._rule, self._library)

    def make_room(self) -> None:
        """Called when the kernel has answered `needs_room`."""

    def decide(self) -> bool:
        """Called when the kernel has answered `ask_python`. False leaves that to the caller."""
        return False

    def drive(self, until: int) -> int:
        """Take the decisions before a time in microseconds, and return the Stop that ends that."""
        if self.scans and self.viewer.state.meta.active_jobs > MOST_SCANNED_JOBS:
            raise InputError(
                f"over {MOST_SCANNED_JOBS:,} jobs are in the system at once, and this scheduler "
                "looks at all of them for each decision; take fewer jobs, or a lower load"
            )
        return self.run(self._drive, until)

    def answer(self) -> Answer:
        """Return the answer to the current offer, without carrying it out."""
        reply = Reply()
        self.run(self.viewer.engine.with_rule(ask, self._rule, self._library), reply)
        return Answer(reply.stage, reply.limit, reply.kind, bool(reply.standing), reply.executor)

    def rule(self) -> Rule:
        """Return the form in which another kernel can ask it, as the actor asks its teacher."""
        library_of(*self._library).link(self._rule, "choose", self._rule.choose)
        return self._rule

    def run(self, kernel: Callable[..., int], *arguments: Any) -> int:
        """Call a kernel that asks `choose`, and again after each stop for help."""
        while True:
            stop = kernel(*arguments)
            if stop == Stop.NO_ROOM:
                self.make_room()
            elif stop == Stop.ILLEGAL:
                raise self.refusal(Fault(self.viewer.state.meta.fault))
            elif stop != Stop.DECISION or not self.decide():
                return stop

    def refusal(self, fault: Fault) -> SchedulerError:
        return SchedulerError(f"illegal answer at {self.viewer.offer().now_s:g} s: {fault.name}")


class Replies(Adapter):
    """For orders that come from Python. `drive` returns at each offer that has none yet."""

    def __init__(self, viewer: Viewer, author: str) -> None:
        self._reply, self._author = Reply(stage=ASK_PYTHON), author
        self._order: Order | Wait | None = None
        super().__init__(viewer, pass_on, self._reply, ENTRIES)

    def leave(self, view: View, order: Order | Wait | None) -> None:
        """Leave an order for the kernel to pass on."""
        if problem := why_malformed(view, order):
            raise SchedulerError(f"{self._author} at {view.now_s:g} s: {problem}")
        self._order, reply = order, self._reply
        answer = as_answer(self.viewer, order)
        reply.stage, reply.limit, reply.kind, reply.standing, reply.executor = answer

    def send_order(self, view: View, order: Order | Wait | None, until: int) -> None:
        self.leave(view, order)
        self.drive(until)

    def refusal(self, fault: Fault) -> SchedulerError:
        view = self.viewer.offer()
        problem = why_illegal(fault, view, self._order)
        return SchedulerError(f"{self._author} at {view.now_s:g} s: {problem}")


class PythonAdapter(Replies):
    def __init__(self, scheduler: Scheduler, viewer: Viewer) -> None:
        super().__init__(viewer, type(scheduler).__name__)
        self._scheduler = scheduler

    def decide(self) -> bool:
        view = self.viewer.offer()
        self.leave(view, self._scheduler.decide(view))
        return True


class CompiledScheduler(Scheduler):
    """A scheduler with a kernel of its own, which spares it the way through Python."""

    @abstractmethod
    def adapter(self, viewer: Viewer) -> Adapter:
        """Return a new one for a run. This is called after `reset`."""

    def decide(self, view: View) -> Order | Wait | None:
        viewer = viewer_of(view)
        if id(self) not in viewer.adapters:
            viewer.adapters[id(self)] = self.adapter(viewer)
        return as_order(viewer, viewer.adapters[id(self)].answer())


def adapter_of(scheduler: Scheduler, viewer: Viewer, rng: np.random.Generator) -> Adapter:
    """Reset a scheduler, and return it ready for a run."""
    scheduler.reset(rng)
    has_own_decide = type(scheduler).decide is not CompiledScheduler.decide
    if isinstance(scheduler, CompiledScheduler) and not has_own_decide:
        return scheduler.adapter(viewer)
    return PythonAdapter(scheduler, viewer)
