"""The rules of docs/model.md as a slow SimPy model that shares no code with the simulator.

Every executor is a process. Nothing is counted ahead: each question is answered by looking at all
executors. The clock is in whole microseconds.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import simpy

from tests.sched_sim.plain_draws import microseconds, task_duration

WAKE_PRIORITY = 2  # after SimPy's own two
FETCH_PRIORITY = 3
DELAY_PRIORITY = 4
FIRST_EXECUTOR_PRIORITY = 5
DECISION_PRIORITY = 10**9


class Offer(NamedTuple):
    """All that a test's policy sees."""

    now: int
    source: int | None
    by_class: list[int]
    later: int
    may_wait: bool
    executors: list[tuple]  # (number, class, machine)
    stages: list[tuple]  # (job, position, runnable, unclaimed tasks, job's executors, classes)


class Answer(NamedTuple):
    job: int
    position: int
    limit: float
    kind: int | None
    standing: bool
    executor: int | None = None


class Decline(NamedTuple):
    until: float = math.inf
    whole_line: bool = False


class Moment(simpy.Event):
    """A timeout that takes its turn by priority among those of its instant."""

    def __init__(self, env, time, priority):
        super().__init__(env)
        self._ok, self._value = True, None
        env.schedule(self, priority, time - env.now)


@dataclass(eq=False)
class Owner:
    """A job, or the pool."""

    number: int | None = None
    arrival: int = 0
    stages: list = field(default_factory=list)
    idle: list = field(default_factory=list)  # longest idle first
    last_left: object = None
    limit: str = ""
    pool: str = ""
    has_turn: bool = True
    turn_began: int = 0

    @property
    def ended(self):
        return all(stage.ended for stage in self.stages)


class PlainStage:
    def __init__(self, model, job, position, spec):
        self.model, self.job, self.position, self.spec = model, job, position, spec
        self.unstarted = list(range(spec.tasks))
        self.completed = 0
        self.outputs = []  # (machine, end) of each ended task
        self.waiting = []
        self.order = None
        self.has_opened = False
        self.holds = {}  # amounts, by (what is counted together, its capacity)
        for limit in model.cluster.limits:
            if limit.name in spec.holds:
                counted = limit.name, job if limit.per_job else None
                self.holds[counted, limit.capacity] = spec.holds[limit.name]
        for pool in model.cluster.pools:
            if pool.cap and pool.name == job.pool:
                self.holds[pool, pool.cap] = 1
        self.is_delayed = spec.delay_s > 0 or spec.gang > 1 or bool(self.holds)

    def start_delay_if_ready(self):
        if self.delay_is_running:
            env = self.model.env
            end = Moment(env, env.now + microseconds(self.spec.delay_s), DELAY_PRIORITY)
            end.callbacks.append(self.end_delay)

    def end_delay(self, _):
        self.is_delayed = False
        self.model.notice_openings([self])

    @property
    def parents(self):
        return [self.job.stages[position] for position in self.spec.parents]

    @property
    def children(self):
        return [stage for stage in self.job.stages if self.position in stage.spec.parents]

    def executors(self, *states):
        return [e for e in self.model.executors if e.stage is self and e.state in states]

    @property
    def delay_is_running(self):
        return self.is_delayed and self.job.has_turn and all(p.ended for p in self.parents)

    @property
    def ended(self):
        return self.completed == self.spec.tasks

    @property
    def runnable(self):
        return self.parents_started and all(parent.ended for parent in self.parents)

    @property
    def parents_started(self):
        is_held_up = self.is_delayed or not self.job.has_turn
        return not is_held_up and not any(parent.unstarted for parent in self.parents)

    @property
    def unclaimed(self):
        return max(len(self.unstarted) - len(self.claimants), 0)

    @property
    def claimants(self):
        return [e for e in self.executors("moving", "waiting") if not e.released]

    def break_up_gangs(self):
        while self.waiting:
            self.waiting[-1].idle_in(self.job)
        for executor in self.executors("moving"):
            executor.released = True
        if self.holds:
            self.model.change()

    @property
    def ready(self):
        return bool(self.unstarted) and self.parents_started and self.unclaimed > 0

    @property
    def open(self):
        if not self.ready:
            return False
        gang = self.spec.gang
        needed = min(gang - len(self.claimants) % gang, self.unclaimed)
        holders = [
            e.stage
            for e in self.model.executors
            if e.state in ("busy", "moving", "waiting") and not e.released
        ]
        return all(
            sum(stage.holds.get(limit, 0) for stage in holders) + needed * amount <= limit[1]
            for limit, amount in self.holds.items()
        )

    def fits(self, kind):
        size = self.model.cluster.classes[kind]
        cpu, memory = size.cpu or math.inf, size.memory or math.inf
        names = [each.name for each in self.model.cluster.classes]
        if self.spec.runs_on and self.spec.runs_on in names and size.name != self.spec.runs_on:
            return False
        return self.spec.cpu <= cpu and self.spec.memory <= memory


class Executor:
    def __init__(self, model, number, kind):
        self.model, self.env, self.number, self.kind = model, model.env, number, kind
        self.state, self.owner, self.stage = "offline", None, None
        self.until, self.last_task, self.used_until = None, None, 0
        self.in_service = self.broken = self.told_to_stand = self.up_to_date = False
        self.released = self.pinned = False
        peers = sum(other.kind == kind for other in model.executors)
        if peers % model.cluster.classes[kind].slots_per_machine == 0:
            model.machines.append(kind)
        self.machine = max(m for m, its_kind in enumerate(model.machines) if its_kind == kind)
        self.process = self.env.process(self.live())

    def live(self):
        while True:
            try:
                if self.state not in ("busy", "moving") or self.until is None:
                    yield self.env.event()
                yield Moment(self.env, self.until, FIRST_EXECUTOR_PRIORITY + self.number)
            except simpy.Interrupt:
                continue
            self.finish_task() if self.state == "busy" else self.arrive()
            if not self.model.in_motion:
                self.model.change(self.owner or self.stage.job)  # it may have left the cluster
            self.model.wake_scheduler()

    def become(self, state):
        if self.state == "idle":
            self.model.remove_idle(self)
        if self.state == "waiting":
            self.stage.waiting.remove(self)
        self.state = state
        if self.env.active_process is not self.process:
            self.process.interrupt()

    def idle_in(self, owner):
        self.become("idle")
        self.owner = owner
        self.model.add_idle(self)

    def go_to(self, stage, standing):
        self.become("placed")
        self.released = self.pinned = False
        self.stage, self.told_to_stand, self.up_to_date = stage, standing, True
        if self.owner is not stage.job:
            self.state, self.owner, self.last_task = "moving", stage.job, None
            self.until = self.env.now + microseconds(self.model.cluster.move_delay_s)
        elif stage.spec.gang > 1:
            self.join_gang()
        elif stage.runnable:
            self.start_task()
        else:
            self.wait_at_stage()

    def wait_at_stage(self):
        self.become("waiting")
        self.stage.waiting.append(self)

    def join_gang(self):
        stage = self.stage
        self.wait_at_stage()
        if len(stage.waiting) == min(stage.spec.gang, len(stage.unstarted)):
            while stage.waiting:
                stage.waiting[-1].start_task()

    def arrive(self):
        stage = self.stage
        if stage.job.ended or not stage.unstarted or not stage.parents_started or self.released:
            self.idle_in(self.model.pool if stage.job.ended else stage.job)
            self.model.call_first(self.owner)
        elif stage.spec.gang > 1:
            self.join_gang()
        elif stage.runnable:
            self.start_task()
        elif self.told_to_stand:
            self.wait_at_stage()
        else:
            self.idle_in(stage.job)

    def start_task(self):
        model, stage, now = self.model, self.stage, self.env.now
        self.become("busy")
        self.task, self.since = stage.unstarted.pop(0), now
        wave = "fresh"
        if self.last_task and self.last_task[1] == now:
            wave = "rest" if self.last_task[0] is stage else "first"
        held = sum(e.owner is stage.job and e.state != "moving" for e in model.executors)
        name = model.seed, stage.job.number, stage.position, self.task
        duration = task_duration(name, stage.spec, wave, held, model.cluster, self.kind)
        model.network.begin(self, duration)
        model.notice_openings(stage.children)

    def finish_task(self):
        model, stage, now = self.model, self.stage, self.env.now
        model.log.append(
            (stage.job.number, stage.position, self.task, self.number, self.since, now)
        )
        stage.completed += 1
        stage.outputs.append((self.machine, now))
        self.last_task = stage, now
        called_back = model.cluster.reclaim and not self.up_to_date and stage.open
        called_back |= model.cluster.reclaim and model.gathering is not None
        if (
            stage.unstarted
            and self.in_service
            and not called_back
            and stage.spec.gang == 1
            and not self.pinned
            and not (stage.holds or model.cluster.reaction_s)
        ):
            self.start_task()
            return
        self.state, self.used_until = "free", now
        if stage.holds:
            model.change()
        if stage.ended:
            for child in stage.children:
                child.start_delay_if_ready()
                while child.runnable and child.waiting:
                    child.waiting[-1].start_task()
            model.change(stage.job)
        if not self.in_service:
            self.switch_off()
        elif self.order_holds(stage):
            self.go_to(model.stage_of(stage.order), standing=True)
        else:
            stage.order = None
            self.idle_in(stage.job)
            model.call_first(stage.job)
            stage.job.last_left = stage
        if stage.job.ended:
            model.end_job(stage.job)

    def order_holds(self, source):
        if source.order is None or self.model.gathering or self.model.cluster.reaction_s:
            return False
        target = self.model.stage_of(source.order)
        group = [self, *source.job.idle, *source.executors("busy")]
        return (
            target.open
            and target.fits(self.kind)
            and source.order.kind in (None, self.kind)
            and self.model.counted(target.job, group) < source.order.limit
        )

    def switch_on_if_ready(self):
        if self.state == "offline" and self.in_service and not self.broken:
            self.last_task, self.used_until = None, self.env.now
            self.idle_in(self.model.pool)
            self.model.change()

    def switch_off(self):
        if self.state == "offline":
            return
        if self.state == "busy":
            self.model.lost_tasks += 1
            self.model.network.cancel(self)
            self.stage.unstarted.insert(0, self.task)
            for child in self.stage.children:
                while child.waiting:
                    child.waiting[-1].idle_in(child.job)
        had_stage = self.state not in ("idle", "free") and not self.released
        self.become("offline")
        self.owner = None
        self.model.change()
        if had_stage and self.stage.spec.gang > 1:
            self.stage.break_up_gangs()
