"""Heuristics that give each job a share of the cluster: fair, weighted fair and Graphene.

Fair is weighted fair with alpha 0, and weighted fair is Graphene without troublesome stages.
"""

import math
from types import MappingProxyType

from agents._heuristics.base import Heuristic
from agents._heuristics.picking import next_job, next_stage, plans_ahead, take_all
from agents._heuristics.spark import by_pool
from agents._offers import is_option, largest_class
from sched_sim.jit.kernels import inlined, kernel
from sched_sim.jit.tables import Row, record
from sched_sim.kernel_api import (
    NO_LIMIT,
    NONE,
    POOL,
    Answer,
    JobRow,
    StageOrder,
    State,
    catch_up,
    change_is_coming,
    counted_executors,
    decline_all,
    is_runnable,
    list_best_stages,
    may_wait,
    next_open_job,
    open_stage_slot,
    send,
    wait,
)
from sched_sim.runs import Adapter, Viewer

_NOTHING_IS_TROUBLESOME = 2.0


@record
class Sharing(Row):
    alpha: float
    long_task: float  # troublesome from this share of the job's critical path
    large_request: float  # troublesome from this share of the largest class


@inlined
def _weight(job: JobRow, alpha: float) -> float:
    return float(max(job.work, 1.0) ** alpha) if alpha else 1.0


@inlined
def _total_weight(s: State, alpha: float) -> float:
    if alpha == 0:
        return s.meta.pending_jobs
    total = 0.0
    for index in range(s.meta.active_jobs):
        job = s.jobs[s.job_lists[index].active]
        if job.pending_stages:
            total += _weight(job, alpha)
    return total


@inlined
def _has_thresholds(rule: Sharing) -> bool:
    return min(rule.long_task, rule.large_request) <= 1


@kernel
def _stage_to_serve(s: State, job_slot: int, rule: Sharing) -> tuple[int, int]:
    """Return the job's next stage or NONE, and 1 if that is a troublesome one."""
    job = s.jobs[job_slot]
    best = NONE
    if _has_thresholds(rule):
        most_cpu, most_memory = largest_class(s)
        for index in range(job.open_stages):
            slot = open_stage_slot(s, job, index)
            stage = s.stages[slot]
            troublesome = (
                stage.duration >= rule.long_task * max(job.critical_path, 1.0)
                or max(stage.cpu / most_cpu, stage.memory / most_memory) >= rule.large_request
            )
            usable = troublesome and is_runnable(stage) and is_option(s, stage)
            if usable and (best == NONE or slot < best):
                best = slot
    if best != NONE:
        return best, 1
    return next_stage(s, job_slot, StageOrder.POSITION), 0


@inlined
def _share_by_decima(s: State, rule: Sharing) -> Answer:
    """Executors stay in their job while they can, and else go to the earliest below its share.

    With several classes, a troublesome stage may draw the executors that fit it from other jobs.
    An executor that no job below its share can use waits, if it is like all others and would
    have to move; otherwise it goes to any job.
    """
    meta, has_classes = s.meta, len(s.classes) > 1
    own = NONE
    if meta.offer_owner != POOL:
        own, troublesome = _stage_to_serve(s, meta.offer_owner, rule)
        if own != NONE and (troublesome or not has_classes or not _has_thresholds(rule)):
            return take_all(s, own)
    per_weight = meta.executors / _total_weight(s, rule.alpha)
    holds_back = may_wait(s) and plans_ahead(s) and not has_classes
    is_equal = rule.alpha == 0 and not has_classes
    most = max(math.ceil(per_weight - 1e-9), 1) if is_equal and holds_back else NO_LIMIT
    best, best_limit, best_key = NONE, 0, (0, 0)
    slot = next_job(s, NONE, most)
    while slot != NONE:
        job = s.jobs[slot]
        share = max(math.ceil(per_weight * _weight(job, rule.alpha) - 1e-9), 1)
        if has_classes and slot != meta.offer_owner:
            share += job.idle  # they fit none of its open stages, so they must not fill its share
        counted = counted_executors(s, slot)
        below = int(counted < share)
        if (below or not holds_back) and (best == NONE or (below, 1) > best_key):
            stage, troublesome = _stage_to_serve(s, slot, rule)
            if best == NONE or (below, troublesome) > best_key:
                best, best_limit, best_key = stage, max(share, counted + 1), (below, troublesome)
        if best_key == (1, int(_has_thresholds(rule))):
            break
        slot = next_job(s, slot, most)
    if own != NONE and best_key != (1, 1):
        return take_all(s, own)
    return send(best, best_limit, NONE, plans_ahead(s))


@inlined
def _usage(job: JobRow, rule: Sharing) -> float:
    """Other jobs' idle executors are not in use, and will be offered in their turn."""
    return (job.executors + job.incoming - job.idle) / _weight(job, rule.alpha)


@inlined
def _share_by_spark(s: State, rule: Sharing) -> Answer:
    """Each executor goes to the job with the fewest for its weight, runnable stages first."""
    owner, runnable_only = s.meta.offer_owner, True
    best = slot = next_open_job(s, NONE, NO_LIMIT, True)
    if best == NONE and plans_ahead(s):
        runnable_only = False
        best = slot = next_open_job(s, NONE, NO_LIMIT, False)
    if best == NONE:
        return wait()
    # Only jobs that hold executors come before the first that has none, however long the queue.
    while slot != NONE and _usage(s.jobs[best], rule):
        if _usage(s.jobs[slot], rule) < _usage(s.jobs[best], rule):
            best = slot
        slot = next_open_job(s, slot, NO_LIMIT, runnable_only)
    saves_move = plans_ahead(s) and _usage(s.jobs[owner], rule) == _usage(s.jobs[best], rule)
    if saves_move and list_best_stages(s, s.jobs[owner], StageOrder.POSITION, runnable_only, 1):
        best = owner
    stage, _ = _stage_to_serve(s, best, rule)
    return send(stage, counted_executors(s, best) + 1, NONE, False)


@inlined
def _no_job_can_use_its_idle(s: State) -> bool:
    catch_up(s)
    return s.meta.open_jobs_with_idle == 0


@kernel
def _choose_by_share(s: State, rule: Sharing) -> Answer:
    if s.rules.reclaim:
        return _share_by_spark(s, rule)
    answer = _share_by_decima(s, rule)
    # No job lacks its share, so the other offers would be declined too, and there may be hundreds.
    is_settled = answer.stage == NONE and len(s.classes) == 1 and change_is_coming(s)
    if is_settled and _no_job_can_use_its_idle(s):
        return decline_all()
    return answer


@kernel
def _choose_fairly(s: State, rule: Sharing) -> Answer:
    return by_pool(s) if s.rules.has_pools else _choose_by_share(s, rule)


class _ByShare(Heuristic):
    choose = staticmethod(_choose_by_share)

    def adapter(self, viewer: Viewer) -> Adapter:
        adapter, rule = super().adapter(viewer), self.as_row()
        adapter.scans = bool(rule.alpha or _has_thresholds(rule) or viewer.state.rules.has_pools)
        return adapter

    def as_row(self) -> Sharing:
        thresholds = dict.fromkeys(("long_task", "large_request"), _NOTHING_IS_TROUBLESOME)
        return Sharing(**(thresholds | self.parameters))


class Fair(_ByShare):
    """Equal shares: by Decima's rule, or under `reclaim` by Spark's. It obeys the pools."""

    choose = staticmethod(_choose_fairly)


class WeightedFair(_ByShare):
    """Shares in proportion to total work to the power `alpha`."""

    ranges = MappingProxyType({"alpha": (-2.0, 2.0)})

    def __init__(self, alpha: float = 0.0) -> None:
        super().__init__(alpha=alpha)


class Graphene(_ByShare):
    """Weighted fair, with troublesome stages first.

    A stage is troublesome if one task takes `long_task` of its job's critical path, or asks for
    `large_request` of the largest executor class. A threshold above 1 is never met.
    """

    ranges = MappingProxyType(
        {"alpha": (-2.0, 2.0), "long_task": (0.0, 1.1), "large_request": (0.0, 1.1)}
    )

    def __init__(
        self, alpha: float = 0.0, long_task: float = 0.5, large_request: float = 0.75
    ) -> None:
        super().__init__(alpha=alpha, long_task=long_task, large_request=large_request)
