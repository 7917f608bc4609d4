"""Turning the orders of Python code into kernels' answers and back, and saying what is wrong."""

from math import inf
from numbers import Integral, Real

from sched_sim._core.jobs.packed import MICROSECONDS
from sched_sim._core.orders import DECLINE_ALL, Answer, send, wait
from sched_sim._core.state import NEVER, NO_LIMIT, NONE, Fault
from sched_sim._scheduling.scheduler import Order, Wait
from sched_sim._scheduling.views import StageView, View, Viewer, viewer_of
from workloads.limits import MAX_ARRIVAL_S


def as_answer(viewer: Viewer, order: Order | Wait | None) -> Answer:
    if order is None:
        return wait()
    if isinstance(order, Wait):
        until = NEVER if order.until_s == inf else round(order.until_s * MICROSECONDS)
        code = DECLINE_ALL if order.decline_all else NONE
        return send(code, max(until, viewer.state.meta.now + 1), NONE, False)
    executor = NONE if order.executor is None else int(order.executor)
    limit = NO_LIMIT if order.limit is None else max(min(int(order.limit), NO_LIMIT), 0)
    kind = NONE if order.executor_class is None else int(order.executor_class)
    return Answer(viewer.slot_of(order.stage), limit, kind, bool(order.standing), executor)


def as_order(viewer: Viewer, answer: Answer) -> Order | Wait | None:
    if answer.stage < 0:
        until_s = inf if answer.limit == NEVER else answer.limit / MICROSECONDS
        return Wait(until_s, answer.stage == DECLINE_ALL) if answer.limit else None
    executor = None if answer.executor == NONE else answer.executor
    limit = None if answer.limit >= NO_LIMIT else answer.limit
    kind = None if answer.kind == NONE else answer.kind
    return Order(viewer.stage(answer.stage), limit, kind, bool(answer.standing), executor)


def why_malformed(view: View, order: object) -> str:
    """Return what keeps an order from being passed to the core, or an empty text."""
    if order is None:
        return ""
    if isinstance(order, Wait):
        until_s = order.until_s
        if until_s == inf or (isinstance(until_s, Real) and view.now_s < until_s <= MAX_ARRIVAL_S):
            return ""
        return f"cannot wait until {until_s!r}, which must be a later time"
    if not isinstance(order, Order):
        return f"decide must return an Order, a Wait or None, not {order!r}"
    if not isinstance(order.stage, StageView):
        return f"the order's stage must be one of view.open_stages, not {order.stage!r}"
    viewer = viewer_of(view)
    if viewer.slot_of(order.stage) == NONE:
        return f"{order.stage!r} is left over from another run, or from a job that has ended"
    if order.limit is not None and not isinstance(order.limit, int | Integral):
        return f"the limit must be a whole number, not {order.limit!r}"
    if order.executor_class is not None and order.executor_class not in range(len(view.classes)):
        return f"there is no executor class {order.executor_class!r}"
    if order.executor is not None and order.executor not in range(len(viewer.state.executors)):
        return f"there is no executor {order.executor!r}"
    return ""


def why_illegal(fault: Fault, view: View, order: Order | Wait | None) -> str:
    """Put the fault that the core found in an order into words."""
    if not isinstance(order, Order):
        return "waiting is not allowed at the last offer while nothing runs; see view.may_wait"
    stage = order.stage
    if fault == Fault.STAGE_NOT_OPEN and not stage.job.has_turn:
        return f"{stage!r} is not open: its job waits for its turn"
    if fault == Fault.STAGE_NOT_OPEN and stage.admitted_tasks < stage.unclaimed_tasks:
        return f"{stage!r} is not open: a limit that its tasks hold is full"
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
