"""Allocating and growing the core's arrays. Kernels assume that there is room."""

import numpy as np

from sched_sim._cluster.cluster import Cluster, class_sizes, machine_counts
from sched_sim._cluster.network import FASTEST, link_matrices, typical_link
from sched_sim._core.event_queue.heap import CHILDREN
from sched_sim._core.jobs.best_stages import WIDE
from sched_sim._core.jobs.packed import (
    MICROSECONDS,
    Input,
    JobSpec,
    PackedJobs,
    StageSpec,
    name_code,
    to_microseconds,
)
from sched_sim._core.rows import (
    ClassRow,
    ExecutorRow,
    FairPool,
    Fetch,
    JobRow,
    LimitRow,
    LoggedTask,
    LoggedTransfer,
    Meta,
    Outcome,
    Rules,
    StageRow,
)
from sched_sim._core.state import (
    HOLDS_PER_STAGE,
    NEVER,
    NONE,
    SIZE_CLASSES,
    Alarm,
    Booking,
    Hold,
    IdleList,
    JobLists,
    JobNode,
    LinkRow,
    LostTask,
    Machine,
    Outlook,
    Output,
    StageLists,
    StageNode,
    State,
)
from sched_sim.jit.tables import Table, array_of, as_rows, rows

SPECS = ("job_specs", "stage_specs", "children", "tables", "inputs", "edge_bytes")


class Storage:
    """Owns a run's `state`."""

    def __init__(self, cluster: Cluster, jobs: PackedJobs, seed: int, keep_log: bool) -> None:
        metas = rows(Meta, 1)
        metas[0] = Meta(
            timer=NEVER,
            wake_at=NEVER,
            awake_at=NONE,
            next_fetch_end=NEVER,
            free_output=NONE,
            job_slots=1,
            first_owner=NONE,
            last_owner=NONE,
            all_declined_at=NONE,
            gathering=NONE,
        )
        limits = _limits(cluster)
        self.state = State(
            rules=_rules(cluster, seed, keep_log),
            meta=metas[0],
            metas=metas,
            job_specs=as_rows(JobSpec, jobs.jobs),
            stage_specs=as_rows(StageSpec, jobs.stages),
            children=jobs.children,
            tables=jobs.tables,
            inputs=as_rows(Input, jobs.inputs),
            edge_bytes=jobs.edge_bytes,
            jobs=rows(JobRow, 1),  # the pool
            job_lists=rows(JobLists, 1),
            arrival_order=rows(JobNode, 2),
            fair_pools=rows(FairPool, 1),
            limits=limits,
            usage=np.zeros(len(limits), np.int64),
            holds=rows(Hold),
            contenders=np.zeros(0, np.int64),
            free_jobs=np.full(SIZE_CLASSES, NONE),
            stages=rows(StageRow),
            stage_lists=rows(StageLists),
            stage_trees=rows(StageNode),
            shortlist=np.zeros(WIDE + 1, np.int64),
            search_stack=np.zeros(2 * SIZE_CLASSES, np.int64),
            executors=rows(ExecutorRow),
            classes=_classes(cluster),
            idle=rows(IdleList, len(cluster.classes)),
            alarms=rows(Alarm),
            move_alarms=rows(Alarm),
            virtual_ends=rows(Alarm),
            lost=rows(LostTask),
            outcomes=rows(Outcome),
            log=rows(LoggedTask),
            machines=rows(Machine),
            links=_links(cluster),
            outputs=rows(Output),
            fetches=rows(Fetch),
            transfer_log=rows(LoggedTransfer),
            outlook=Outlook(),
            bookings=rows(Booking),
        )
        self._reserve_alarms()
        self._admitted_tasks = 0
        self._has_limits_per_job = any(limit.per_job for limit in cluster.limits)
        self._spec_sizes = [len(array) for array in jobs]

    def reserve_for_job(self, spec_index: int, number: int) -> None:
        s = self.state
        spec = s.job_specs[spec_index]
        self._admitted_tasks += spec.tasks
        job_slots, stage_slots = s.meta.job_slots + 1, s.meta.stage_slots + 2 * spec.stages
        if job_slots > len(s.jobs):
            s.reserve(jobs=job_slots, job_lists=job_slots, idle=job_slots * len(s.classes))
        if stage_slots > len(s.stages):
            s.reserve(stages=stage_slots, stage_lists=stage_slots)
            self._reserve_alarms()
        if len(s.limits):
            s.reserve(holds=stage_slots * HOLDS_PER_STAGE, contenders=stage_slots)
        if self._has_limits_per_job:
            s.reserve(usage=job_slots * len(s.limits))
        if s.meta.sharing_jobs + CHILDREN >= len(s.virtual_ends):
            self._reserve_heap("virtual_ends", s.meta.sharing_jobs + 16)
        if spec.stages > WIDE:
            s.reserve(stage_trees=2 * stage_slots)
        if number >= len(s.outcomes):
            s.reserve(outcomes=number + 1)
        if s.rules.keep_log:
            s.reserve(log=self._admitted_tasks)
        if s.rules.has_network:
            s.reserve(outputs=s.meta.unended_tasks + spec.tasks, transfer_log=len(s.log))
        if len(s.arrival_order) <= 2 * s.meta.arrived_jobs:
            s.arrival_order = _doubled_tree(s.arrival_order)

    def reserve_for_outage(self) -> None:
        self.state.reserve(lost=self.state.meta.lost_tasks + 1)
        self._reserve_alarms()

    def _reserve_alarms(self) -> None:
        # Every executor and stage may yet set one, beside the stale ones that outages leave behind.
        s = self.state
        self._reserve_heap("alarms", s.meta.alarms + len(s.executors) + len(s.stages))
        self._reserve_heap("move_alarms", s.meta.move_alarms + len(s.executors) + len(s.stages))

    def _reserve_heap(self, name: str, entries: int) -> None:
        if (before := len(getattr(self.state, name))) < entries + CHILDREN:
            self.state.reserve(**{name: entries + CHILDREN})
            array_of(getattr(self.state, name))["time"][before:] = NEVER

    def add_spec(self, addition: PackedJobs) -> int:
        """Append one packed job to those that can arrive, and return its index."""
        index, *firsts, _ = self._spec_sizes
        job = addition.jobs
        job["first_stage"], job["first_child"], job["first_table"], job["first_input"] = firsts
        for which, (name, array) in enumerate(zip(SPECS, addition, strict=True)):
            start = self._spec_sizes[which]
            end = self._spec_sizes[which] = start + len(array)
            # The workload's own arrays are full, so the first addition goes into a copy.
            self.state.reserve(**{name: end})
            array_of(getattr(self.state, name))[start:end] = array
        return index


def _doubled_tree(tree: Table[JobNode]) -> Table[JobNode]:
    """Return a tree with twice the leaves, whose left half is the old one."""
    larger = rows(JobNode, 2 * len(tree))
    larger[1] = tree[1]
    old, new, width = array_of(tree), array_of(larger), 1
    while width < len(tree):
        new[2 * width : 3 * width] = old[width : 2 * width]
        width *= 2
    return larger


def _rules(cluster: Cluster, seed: int, keep_log: bool) -> Rules:
    rules = Rules(seed=seed, keep_log=keep_log, has_pools=bool(cluster.pools))
    rules.move_delay = round((cluster.move_delay_s or 0) * MICROSECONDS)
    rules.reaction = round((cluster.reaction_s or 0) * MICROSECONDS)
    rules.named_limits = len(cluster.limits)
    rules.reclaim, rules.farther_level = cluster.reclaim, cluster.farther_level
    if cluster.stragglers:
        rules.straggler_chance = cluster.stragglers.chance
        rules.straggler_factor = cluster.stragglers.factor
    if cluster.network:
        rules.has_network, rules.fetch = True, cluster.network.fetch
        latency_s, seconds_per_byte = typical_link(cluster.network, *_machines(cluster))
        rules.mean_latency = latency_s * MICROSECONDS
        rules.mean_time_per_byte = seconds_per_byte * MICROSECONDS
    counts, speeds = np.array([(kind.count, kind.speed) for kind in cluster.classes]).T
    rules.mean_speed = counts @ speeds / counts.sum()
    rules.is_uneven = len(cluster.classes) > 1 or rules.has_network
    rules.estimate_noise = cluster.estimates.noise
    rules.hidden, rules.hindsight = cluster.estimates.hidden, cluster.estimates.hindsight
    rules.assumed_duration = round(cluster.estimates.assumed_task_s * MICROSECONDS)
    return rules


def _machines(cluster: Cluster) -> tuple[list[str], list[int]]:
    counts = machine_counts(cluster, [kind.count for kind in cluster.classes])
    return [kind.name for kind in cluster.classes], counts


def _classes(cluster: Cluster) -> Table[ClassRow]:
    table = rows(ClassRow, len(cluster.classes))
    classes = array_of(table)
    classes["cpu"], classes["memory"] = class_sizes(cluster).T
    classes["speed"] = [kind.speed for kind in cluster.classes]
    classes["name"] = [name_code(kind.name) for kind in cluster.classes]
    classes["by_size"] = np.lexsort((-classes["speed"], classes["cpu"], classes["memory"]))
    return table


def _limits(cluster: Cluster) -> Table[LimitRow]:
    named = sorted((name_code(k.name), k.capacity, bool(k.per_job)) for k in cluster.limits)
    caps = [(0, pool.cap, False) for pool in cluster.pools if pool.cap]
    table = rows(LimitRow, len(named) + len(caps))
    for row, (name, capacity, per_job) in enumerate(named + caps):
        table[row] = LimitRow(name=name, capacity=capacity, per_job=per_job, first_in_line=NONE)
    return table


def _links(cluster: Cluster) -> Table[LinkRow]:
    if not cluster.network:
        return rows(LinkRow)
    bandwidths, latencies_s = link_matrices(cluster.network, [k.name for k in cluster.classes])
    table = rows(LinkRow, bandwidths.size)
    array_of(table)["bandwidth"] = np.fmin(bandwidths.ravel(), FASTEST) / MICROSECONDS
    array_of(table)["latency"] = to_microseconds(latencies_s.ravel())
    return table
