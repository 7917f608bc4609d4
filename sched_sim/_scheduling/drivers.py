"""How a scheduler's answers get to the core: from Python, or from a kernel."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np

from sched_sim._core.engine import Driver
from sched_sim._core.events import Reply, Rule, ask, pass_on
from sched_sim._core.jobs.packed import MICROSECONDS
from sched_sim._core.orders import UNDECIDED, Answer, wait, wait_until
from sched_sim._core.state import NO_LIMIT, NONE, Fault, State, Stop
from sched_sim._scheduling.scheduler import Order, Scheduler, SchedulerError, Wait
from sched_sim._scheduling.views import StageView, View, Viewer, viewer_of
from sched_sim.jit.library import library_of
from workloads.limits import MAX_ARRIVAL_S


class CompiledScheduler(Scheduler):
    """One that can take its decisions without returning to Python."""

    @abstractmethod
    def driver(self, viewer: Viewer) -> Driver | None:
        """Called after `reset`. None has `decide` asked instead."""


class KernelScheduler(CompiledScheduler):
    """`choose` is a kernel, whose second argument is the memory of one run."""

    choose: ClassVar[Callable[..., Answer]]
    compiled_with: ClassVar[tuple[Any, ...]] = ()  # for `rule`, if it is an entry of a library

    @abstractmethod
    def new_memory(self, viewer: Viewer) -> Any:
        """Called after `reset`."""

    def make_room(self, memory: Any, state: State) -> None:
        """Called when the kernel has answered `undecided`."""

    def memory(self, viewer: Viewer) -> Any:
        if id(self) not in viewer.memories:
            viewer.memories[id(self)] = self.new_memory(viewer)
        return viewer.memories[id(self)]

    def rule(self, viewer: Viewer) -> Rule:
        """Return it in the form in which another kernel can ask it."""
        choose = type(self).choose
        rule = Rule(choose=choose, memory=self.memory(viewer))
        library_of(*self.compiled_with or [choose]).link(rule, "choose", choose)
        return rule

    def decide(self, view: View) -> Order | Wait | None:
        viewer, choose = viewer_of(view), type(self).choose
        memory = self.memory(viewer)
        while (answer := ask_rule(viewer, choose, memory, [choose])).stage == UNDECIDED:
            self.make_room(memory, viewer.state)
        return as_order(viewer, answer)

    def driver(self, viewer: Viewer) -> Driver | None:
        if type(self).decide is not KernelScheduler.decide:  # a subclass with ideas of its own
            return None
        memory = self.memory(viewer)
        drive = viewer.engine.driving(type(self).choose, memory, [type(self).choose])

        def drive_with_room(until: int) -> int:
            while (stop := drive(until)) == Stop.DECISION:
                self.make_room(memory, viewer.state)
            return stop

        return drive_with_room


class _AskedInPython(KernelScheduler):
    """Its kernel is undecided until Python has left it an answer."""

    choose = staticmethod(pass_on)

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    def new_memory(self, viewer: Viewer) -> Reply:
        self._viewer, self._replies = viewer, Replies(viewer)
        return self._replies.reply

    def make_room(self, memory: Reply, state: State) -> None:
        if memory.stage == UNDECIDED:
            view, author = self._viewer.offer(), type(self._scheduler).__name__
            self._replies.leave(view, self._scheduler.decide(view), author)


def as_kernel(scheduler: Scheduler) -> KernelScheduler:
    """For one run in which another kernel asks a scheduler that has been reset."""
    if isinstance(scheduler, KernelScheduler) and type(scheduler).decide is KernelScheduler.decide:
        return scheduler
    return _AskedInPython(scheduler)


def driver_of(scheduler: Scheduler, viewer: Viewer, rng: np.random.Generator) -> Driver:
    scheduler.reset(rng)
    if isinstance(scheduler, CompiledScheduler) and (driver := scheduler.driver(viewer)):
        return driver
    return asking_python(scheduler, viewer)


def asking_python(scheduler: Scheduler, viewer: Viewer) -> Driver:
    replies, author = Replies(viewer), type(scheduler).__name__

    def ask_python(until: int) -> int:
        stop = replies.run_until(until)
        while stop == Stop.DECISION:
            view = viewer.offer()
            stop = replies.send_order(view, scheduler.decide(view), until, author)
        return stop

    return ask_python


class Replies:
    """The decision loop for answers that come from Python. `run_until` stops at the next offer."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer, self.reply = viewer, Reply(stage=UNDECIDED)
        self.run_until = viewer.engine.driving(pass_on, self.reply)

    def send(self, answer: Answer, until: int) -> int:
        reply = self.reply
        reply.stage, reply.limit, reply.kind, reply.standing, reply.executor = answer
        return self.run_until(until)

    def asking(self, choose: Any, memory: Any, entries: Iterable[Any]) -> Callable[[], None]:
        """Return a function that has a kernel answer the offer, for the next `run_until`."""
        rule = Rule(choose=choose, memory=memory)
        return partial(self._viewer.engine.with_rule(ask, rule, entries), self.reply)

    def send_order(self, view: View, order: Order | Wait | None, until: int, author: str) -> int:
        """Carry out an order and run on, or raise a SchedulerError that says why it is illegal."""
        self.leave(view, order, author)
        if (stop := self.run_until(until)) == Stop.ILLEGAL:
            problem = _explain(Fault(self._viewer.state.meta.fault), view, order)
            raise SchedulerError(f"{author} at {view.now_s:g} s: {problem}")
        return stop

    def leave(self, view: View, order: Order | Wait | None, author: str) -> None:
        """Leave an order for the next kernel that asks."""
        if problem := self._malformed(view, order):
            raise SchedulerError(f"{author} at {view.now_s:g} s: {problem}")
        reply, answer = self.reply, self._encode(order)
        reply.stage, reply.limit, reply.kind, reply.standing, reply.executor = answer

    def _encode(self, order: Order | Wait | None) -> Answer:
        if order is None:
            return wait()
        if isinstance(order, Wait):
            return wait_until(
                max(round(order.until_s * MICROSECONDS), self._viewer.state.meta.now + 1)
            )
        executor = NONE if order.executor is None else int(order.executor)
        limit = NO_LIMIT if order.limit is None else max(min(int(order.limit), NO_LIMIT), 0)
        kind = NONE if order.executor_class is None else int(order.executor_class)
        return Answer(
            self._viewer.slot_of(order.stage), limit, kind, bool(order.standing), executor
        )

    def _malformed(self, view: View, order: object) -> str:
        if order is None:
            return ""
        if isinstance(order, Wait):
            is_ahead = (
                isinstance(order.until_s, Real) and view.now_s < order.until_s <= MAX_ARRIVAL_S
            )
            return (
                ""
                if is_ahead
                else f"cannot wait until {order.until_s!r}, which must be a later time"
            )
        if not isinstance(order, Order):
            return f"decide must return an Order, a Wait or None, not {order!r}"
        if not isinstance(order.stage, StageView):
            return f"the order's stage must be one of view.open_stages, not {order.stage!r}"
        if self._viewer.slot_of(order.stage) == NONE:
            return f"{order.stage!r} is left over from another run, or from a job that has ended"
        if order.limit is not None and not isinstance(order.limit, int | Integral):
            return f"the limit must be a whole number, not {order.limit!r}"
        kind = order.executor_class
        if kind is not None and kind not in range(len(view.classes)):
            return f"there is no executor class {kind!r}"
        if order.executor is not None and order.executor not in range(
            len(self._viewer.state.executors)
        ):
            return f"there is no executor {order.executor!r}"
        return ""


def _explain(fault: Fault, view: View, order: Order | Wait | None) -> str:
    if not isinstance(order, Order):
        return "waiting is not allowed while no task runs and no executor moves"
    stage = order.stage
    if fault == Fault.STAGE_NOT_OPEN and stage.unclaimed_tasks:
        return f"{stage!r} is not open: a parent still has tasks that have not started"
    if fault == Fault.STAGE_NOT_OPEN:
        return f"{stage!r} is not open: it has no unclaimed task"
    if fault == Fault.NOT_OFFERED:
        return f"executor {order.executor} is not on offer"
    if fault == Fault.NOTHING_FITS and order.executor is not None:
        return f"executor {order.executor} does not fit {stage!r}"
    if fault == Fault.NOTHING_FITS:
        which = "" if order.executor_class is None else f" of class {order.executor_class}"
        return f"no offered executor{which} fits {stage!r} (offered: {view.offered_by_class})"
    held = stage.job.executors
    return f"a limit of {order.limit} places no executor, as {stage.job!r} already has {held}"


def as_order(viewer: Viewer, answer: Answer) -> Order | Wait | None:
    """Turn a kernel's answer into the form that Python code gives."""
    if answer.stage < 0:
        return Wait(answer.limit / MICROSECONDS) if answer.limit else None
    executor = None if answer.executor == NONE else answer.executor
    limit = None if answer.limit >= NO_LIMIT else answer.limit
    kind = None if answer.kind == NONE else answer.kind
    return Order(viewer.stage(answer.stage), limit, kind, bool(answer.standing), executor)


def ask_rule(viewer: Viewer, choose: Any, memory: Any, entries: Iterable[Any]) -> Answer:
    """Return what a kernel would answer to the current offer."""
    rule, reply = Rule(choose=choose, memory=memory), Reply()
    viewer.engine.with_rule(ask, rule, entries)(reply)
    return Answer(reply.stage, reply.limit, reply.kind, bool(reply.standing), reply.executor)
