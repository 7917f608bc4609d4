"""From the plug-in's account of its queries to an order of stages and a limit for each query."""

from collections import Counter, defaultdict

from msgspec import Struct

from sched_sim import Scheduler
from sched_sim.runs import LiveJob, Mirror
from workloads import Constant, Job, Stage
from workloads.masking import labelled, masked

_SHORTEST_TASK_S = 0.001


class LiveStage(Struct):
    """It has Spark's `id` while it can take slots. Its parents come before it."""

    name: str
    tasks: int
    ended: int
    task_s: float
    id: int | None
    parents: list[int]


class Query(Struct):
    number: int
    pool: str
    query: str
    kind: str
    arrival_s: float
    stages: list[LiveStage]


class Moment(Struct):
    now_s: float
    slots: int
    jobs: list[Query]


class Plan(Struct):
    """`order` has the ids of all stages that can take slots. A query without a limit gets none."""

    order: list[int]
    limits: list[tuple[int, int]]  # by the query's number


class Planner:
    def __init__(self, scheduler: Scheduler, move_delay_s: float = 0.0) -> None:
        self._mirror = Mirror(scheduler, move_delay_s)

    def plan(self, moment: Moment) -> Plan:
        """Spark shares the slots between its pools, so each is planned as if it had them all."""
        pools: dict[str, list[LiveJob]] = defaultdict(list)
        for query in sorted(moment.jobs, key=lambda query: (query.arrival_s, query.number)):
            if live := _live_job(query, moment.now_s):
                pools[query.pool].append(live)
        ids = {
            (query.number, position): stage.id
            for query in moment.jobs
            for position, stage in enumerate(query.stages)
            if stage.id is not None
        }
        order = []
        limits: Counter[int] = Counter()
        for jobs in pools.values():
            if any(any(job.submitted) for job in jobs):
                for number, position, slots in self._mirror.hand_out(
                    jobs, moment.slots, moment.now_s
                ):
                    order.append(ids.pop((number, position)))
                    limits[number] += slots
        return Plan([*order, *ids.values()], sorted(limits.items()))

    def warm_up(self) -> None:
        """Answer a made-up moment, which compiles the kernels and shows a scheduler that fails."""
        tasks = 100_000  # a small run would not wait for the compiler
        stages = [LiveStage("map", 2, 2, 1.0, None, []), LiveStage("reduce", tasks, 1, 1.0, 0, [0])]
        self.plan(Moment(3.0, 2, [Query(0, "", "warm-up", "job", 0.0, stages)]))


def _live_job(query: Query, now_s: float) -> LiveJob | None:
    ended = [stage.ended for stage in query.stages]
    for position, stage in reversed(list(enumerate(query.stages))):
        # Events come late, but a stage that has begun shows that its parents have ended.
        has_begun = stage.id is not None or ended[position]
        for parent in stage.parents:
            if has_begun and query.stages[parent].id is None:
                ended[parent] = query.stages[parent].tasks
    is_over = [count == stage.tasks for count, stage in zip(ended, query.stages, strict=True)]
    if all(is_over):
        return None
    stages = [
        Stage(
            stage.tasks,
            Constant(max(stage.task_s, _SHORTEST_TASK_S)),
            # An edge from an earlier run may not hold in this one.
            [p for p in stage.parents if is_over[p] or (stage.id is None and not count)],
            masked(stage.name),
        )
        for stage, count in zip(query.stages, ended, strict=True)
    ]
    description = masked(query.query)
    attributes = {"query": description, "kind": query.kind, "pool": masked(query.pool)}
    job = Job(
        labelled(f"{query.kind}-{query.number}", description),
        stages,
        min(query.arrival_s, now_s),
        {key: text for key, text in attributes.items() if text},
    )
    submitted = [
        s.id is not None and not over for s, over in zip(query.stages, is_over, strict=True)
    ]
    return LiveJob(query.number, job, ended, submitted)
