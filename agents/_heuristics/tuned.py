"""The `tuned` heuristic: serve the most urgent job that is below its cap.

Every term is a logarithm or a share, so the formula does not depend on the unit of time or the
size of the cluster. It is asked again for every executor that comes free.
"""

import math
from collections.abc import Mapping
from importlib.resources import files
from types import MappingProxyType

from agents._heuristics.base import Heuristic
from agents._heuristics.picking import plans_ahead
from agents._offers import (
    backlog,
    expected_wait,
    is_option,
    joining_time,
    lateness,
    surprise,
    unstarted_work,
    wasted_memory,
)
from agents.tuning.parameters import read_parameters
from sched_sim.jit.kernels import inlined, kernel
from sched_sim.jit.tables import Row, fields_of, record
from sched_sim.kernel_api import (
    NONE,
    POOL,
    WIDE,
    Answer,
    JobKey,
    JobRow,
    StageOrder,
    StageRow,
    State,
    counted_executors,
    erase_pencil,
    idle_list,
    is_runnable,
    leave_key,
    list_best_stages,
    may_wait,
    next_contender,
    open_stage_slot,
    pencil_in,
    seen_load,
    send,
    survey,
    typical_time,
    unclaimed,
    use_keys,
    wait,
    weigh,
)

# Of a longer queue, a later job is weighed only if it has executors or is the smallest so far.
_OLDEST_JOBS = 128


@record
class Formula(Row):
    # Urgency is -log(remaining work / weight), plus these for each property of the stage:
    own_job: float  # the offered executors are in its job already
    own_job_free: float  # and moving them would cost nothing
    runnable: float
    critical: float  # the share of the job's remaining work on the heaviest path from it
    path_bound: float  # the log of how much its critical path exceeds the job's work per executor
    crowded: float  # the log of the job's executors
    waited: float  # the log of the job's age
    overdue: float  # its age against that of the typical job, were all served alike
    late: float  # the log of its cost per second, if that grows with the square of its age
    unstarted: float  # the log of the share of its remaining work that has not started
    wasted_memory: float  # the share of the executor's memory that it would leave unused
    upward_rank: float  # with a network: against the job's highest, in mean tasks
    regret: float
    # Where executors differ, a stage's regret on an offered one adds up these, in mean tasks:
    later: float  # than on any other executor
    later_onward: float  # the same for the end of the paths from it
    obstruction: float  # of stages of higher rank
    data_wait: float
    patience: float  # it waits for another executor if this times the regret is over 1
    snug_class: float  # the share of a class's memory that it uses, against the regret there
    # A job's cap is the cluster's size times exp of this sum:
    cap: float
    cap_work: float  # log of its remaining work
    cap_jobs: float  # log of the number of jobs in the system
    cap_backlog: float  # log of the work in the system
    cap_load: float
    cap_slowdown: float  # how its tasks slow down with parallelism
    cap_executors: float  # log of the cluster's size
    cap_own: float
    cap_free: float  # moving costs nothing, and its tasks do not slow down
    cap_blocked: float  # the stage cannot run yet
    cap_keep: float  # it cannot run yet, and the executors would stay in their job for it
    cap_early: float  # log of how long the executors would have to wait for it
    cap_wasted_memory: float
    cap_fetching: float  # the time to fetch data against a task's, where jobs compete
    # A job keeps this much of an equal share, for each task's time that it takes:
    keep_moving: float  # to move
    keep_fetching: float  # to fetch a task's data
    # A stage's width is exp of this sum:
    width: float
    width_payoff: float  # log of its unstarted work over the time that joining it costs
    width_own: float
    width_blocked: float
    width_job: float  # log of the job's cap
    width_surprise: float  # without estimates: the log of how much longer tasks took than assumed
    width_uneven: float  # executors differ


@inlined
def _next_job(s: State, after: int, size_below: float) -> int:
    """The next by arrival that has executors, or is that small."""
    slot = next_contender(s, after, size_below, not plans_ahead(s))
    while slot != NONE:
        job = s.jobs[slot]
        if job.executors + job.incoming or job.remaining_work / job.weight < size_below:
            break
        leave_key(s, job, job.remaining_work / job.weight)
        slot = next_contender(s, slot, size_below, not plans_ahead(s))
    return slot


@inlined
def _list_options(s: State, job: JobRow) -> int:
    """Of very many, only those with the heaviest paths are weighed."""
    if s.rules.has_network and job.open_stages <= WIDE:
        return list_best_stages(s, job, StageOrder.RANK, False, WIDE)
    if job.open_stages > WIDE:
        return list_best_stages(s, job, StageOrder.PATH_AS_LISTED, s.rules.move_delay == 0, WIDE)
    listed = 0
    for index in range(job.open_stages):
        s.shortlist[listed] = open_stage_slot(s, job, index)
        listed += is_option(s, s.stages[s.shortlist[listed]])
    return listed


@inlined
def _in_tasks(time: float, job: JobRow) -> float:
    return math.asinh(time / (job.mean_task + 1)) if time else 0.0


@kernel
def _place(s: State, f: Formula, stage: StageRow) -> tuple[int, float]:
    """Return the best offered class for the stage, and the regret there."""
    o, best, best_cost, best_regret = s.outlook, NONE, math.inf, 0.0
    survey(s, stage)
    for rank in range(len(s.classes)):
        kind = s.classes[rank].by_size
        if (stage.fits & s.meta.offer_classes) >> kind & 1:
            weigh(s, stage, kind)
            lost = f.later * o.regret + f.later_onward * o.onward_regret
            lost += f.obstruction * o.obstruction + f.data_wait * o.data_wait
            regret = _in_tasks(lost, s.jobs[stage.job])
            cost = regret - math.exp(f.snug_class) * stage.memory / s.classes[kind].memory
            if cost < best_cost:
                best, best_cost, best_regret = kind, cost, regret
    pencil_in(s, stage)
    return best, best_regret


@inlined
def _idle_that_fit(s: State, stage: StageRow) -> int:
    count = 0
    for kind in range(len(s.classes)):
        count += idle_list(s, stage.job, kind).length * (stage.fits >> kind & 1)
    return count


@inlined
def _spare(s: State, f: Formula) -> int:
    """How many executors the offer's job can let go. Those that it needs again would lose time."""
    job = s.jobs[s.meta.offer_owner]
    lost = f.keep_moving * s.rules.move_delay + f.keep_fetching * job.mean_transfer * s.rules.fetch
    share = s.meta.executors / s.meta.active_jobs * min(_in_tasks(max(lost, 0.0), job), 1.0)
    share /= len(s.classes) ** 2  # its next stage may have no use for this class
    return job.executors - int(min(share + 0.5, job.unstarted_work / (job.mean_task + 1) + 0.5))


@inlined
def _common_cap(s: State, f: Formula, typical_work: float) -> float:
    meta = s.meta
    return (
        f.cap
        + f.cap_jobs * math.log(meta.active_jobs)
        + f.cap_backlog * math.log1p(backlog(s) / typical_work)
        + f.cap_load * min(seen_load(s), 1.0)
        + f.cap_executors * math.log(meta.executors / 50)
    )


@inlined
def _room(s: State, f: Formula, stage: StageRow, log_cap: float, waste: float) -> int:
    """How many more executors the stage should get."""
    meta, job = s.meta, s.jobs[stage.job]
    own, blocked = stage.job == meta.offer_owner, not is_runnable(stage)
    log_cap += f.cap_own * own + f.cap_wasted_memory * waste
    log_cap += (f.cap_keep if own else f.cap_blocked) * blocked
    log_cap += f.cap_early * math.log1p(expected_wait(s, stage) / typical_time(s) * 10)
    cap = meta.executors * math.exp(min(log_cap, 1.0))
    idle = 0 if own else _idle_that_fit(s, stage)
    held = job.executors + job.incoming - job.idle + idle
    payoff = math.log((unstarted_work(stage) + 1) / (joining_time(s, stage) + 1))
    log_width = f.width + f.width_payoff * payoff + f.width_job * log_cap
    log_width += f.width_surprise * surprise(s) if s.rules.hidden else 0.0
    log_width += f.width_uneven * s.rules.is_uneven
    width = math.exp(min(log_width + f.width_own * own + f.width_blocked * blocked, 20.0))
    # Executors that idle in another job will be offered to its stages before long.
    promised = stage.claims + idle
    room = min(cap - held, width - stage.running - promised)
    return int(min(math.ceil(room), unclaimed(stage) + stage.claims - promised))


@kernel
def follow_formula(s: State, f: Formula) -> Answer:
    meta = s.meta
    unit = typical_time(s)
    common_cap = math.nan  # until there is a use for it
    best, best_kind, best_room, best_urgency = NONE, NONE, 0, -math.inf
    kept, kept_urgency = 0, -math.inf  # for a stage of their own job that cannot run yet
    use_keys(s, JobKey.WEIGHTED_REMAINING_WORK, 1.0)
    weighed, least_size = 0, math.inf
    job_slot = _next_job(s, NONE, math.inf)
    while job_slot != NONE:
        job = s.jobs[job_slot]
        options = _list_options(s, job)
        if math.isnan(common_cap):
            common_cap = _common_cap(s, f, unit * meta.executors)
        erase_pencil(s)
        top = s.stages[s.shortlist[0]].upward_rank
        own = job_slot == meta.offer_owner
        work = job.remaining_work + 1e-3 * unit
        log_work = math.log(work / (unit * meta.executors))
        log_cap = common_cap + f.cap_work * log_work + f.cap_slowdown * job.slowdown
        moves_are_free = s.rules.move_delay == 0 and job.warm_up == 0 and not s.rules.has_network
        log_cap += f.cap_free * (moves_are_free and job.slowdown == 0)
        fetching = _in_tasks(job.mean_transfer * s.rules.fetch, job)
        log_cap += f.cap_fetching * fetching * (1 - 1 / meta.active_jobs)
        job_urgency = (
            math.log(job.weight)
            - log_work
            + (f.own_job + f.own_job_free * moves_are_free) * own
            + f.late * lateness(s, job)
            + f.unstarted * math.log((max(job.unstarted_work, 0.0) + 1e-3 * unit) / work)
            + f.crowded * math.log1p(job.executors + job.incoming - job.idle * own)
            + f.waited * math.log1p((meta.now - job.arrival) / unit)
            + f.overdue * (meta.now - job.arrival) / (unit * meta.active_jobs)
        )
        for index in range(options):
            slot = s.shortlist[index]
            stage = s.stages[slot]
            kind, regret = _place(s, f, stage) if s.rules.is_uneven else (0, 0.0)
            waste = wasted_memory(s, stage, kind)
            urgency = (
                job_urgency
                + f.runnable * is_runnable(stage)
                + f.critical * min((stage.path_work - stage.duration * stage.ended) / work, 1.0)
                + f.path_bound * math.log1p(stage.critical_path * meta.executors / work)
                + f.wasted_memory * waste
                + f.upward_rank
                * s.rules.has_network
                * (stage.upward_rank - top)
                / (job.mean_task + 1)
                + f.regret * regret
            )
            if urgency <= best_urgency or not is_option(s, stage):
                continue
            is_patient = max(f.patience, 0.0) * regret > 1
            room = max(
                0 if is_patient else _room(s, f, stage, log_cap, waste), int(not may_wait(s))
            )
            if room > 0 and own and not is_runnable(stage):
                kept, kept_urgency = max(kept, room), max(kept_urgency, urgency)
            elif room > 0:
                best, best_kind, best_room, best_urgency = slot, kind, room, urgency
        weighed, least_size = weighed + 1, min(least_size, job.remaining_work / job.weight)
        job_slot = _next_job(s, job_slot, least_size if weighed >= _OLDEST_JOBS else math.inf)
    if best != NONE and kept_urgency > best_urgency and s.stages[best].job != meta.offer_owner:
        best_room = min(best_room, s.jobs[meta.offer_owner].idle - kept)
    if best != NONE and meta.offer_owner not in (POOL, s.stages[best].job) and may_wait(s):
        best_room = min(best_room, _spare(s, f))
    if best_room <= 0:
        return wait()
    stage = s.stages[best]
    limit = counted_executors(s, stage.job) + best_room
    return send(best, limit, best_kind, False)


def _formula_ranges() -> Mapping[str, tuple[float, float]]:
    slopes = "crowded waited overdue late unstarted cap_work cap_jobs cap_backlog cap_executors"
    slopes += " width_payoff width_job"
    return MappingProxyType(
        {
            name: (-2.0, 2.0) if name in slopes.split() else (-6.0, 6.0)
            for name in fields_of(Formula)
        }
    )


class Tuned(Heuristic):
    """A size-aware formula. Parameters that are left out come from a fit to varied workloads."""

    choose = staticmethod(follow_formula)
    ranges = _formula_ranges()

    def __init__(self, **parameters: float) -> None:
        general = read_parameters(files("agents") / "shipped" / "tuned.json").parameters
        super().__init__(**(general | parameters))
