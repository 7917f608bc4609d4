"""The other half of the plain model: arrivals, outages, and offers to a policy."""

import math

import simpy

from tests.sched_sim.plain_autoscaler import PlainAutoscaler
from tests.sched_sim.plain_draws import microseconds
from tests.sched_sim.plain_model import (
    DECISION_PRIORITY,
    WAKE_PRIORITY,
    Decline,
    Executor,
    Moment,
    Offer,
    Owner,
    PlainStage,
)
from tests.sched_sim.plain_network import PlainNetwork


class PlainCluster:
    """`outages` are (microseconds, executor, whether it breaks or is repaired), in time order."""

    def __init__(self, sequence, cluster, seed, policy, outages=()):
        self.env = simpy.Environment()
        self.cluster, self.seed, self.policy = cluster, seed, policy
        self.pool, self.jobs, self.executors, self.spare = Owner(), {}, [], []
        self.line, self.declined = [], set()
        self.log, self.lost_tasks, self.gathering = [], 0, None
        self.machines, self.network, self.wake_at = [], PlainNetwork(self), None
        self.awake_at = -1
        self.bell, self.next_arrival = self.env.event(), self.env.event()
        for kind, size in enumerate(cluster.classes):
            self.resize(kind, size.count)
        self.env.process(self.arrivals(sequence))
        if cluster.autoscaler:
            PlainAutoscaler(self)
        self.env.process(self.capacity_changes())
        self.env.process(self.failures(outages))
        self.env.process(self.scheduler())
        self.env.run()

    def arrivals(self, sequence):
        for time, number in sorted((microseconds(t), n) for n, t in enumerate(sequence.arrivals_s)):
            if time > self.env.now:
                yield self.env.timeout(time - self.env.now)
            job = self.jobs[number] = Owner(number, time)
            spec = sequence.job(number)
            job.limit, job.pool = spec.limit, spec.attributes.get("pool", "default")
            job.has_turn = False
            job.has_turn, job.turn_began = self.has_room_for(job), time
            specs = enumerate(spec.stages)
            job.stages = [PlainStage(self, job, position, spec) for position, spec in specs]
            for stage in job.stages:
                stage.start_delay_if_ready()
            self.notice_openings(job.stages)
            self.next_arrival.succeed()
            self.next_arrival = self.env.event()

    def capacity_changes(self):
        for change in sorted(self.cluster.capacity, key=lambda change: change.at_s):
            yield self.env.timeout(microseconds(change.at_s) - self.env.now)
            self.resize(change.executor_class, change.executors)

    def failures(self, outages):
        for time, number, breaks in outages:
            if time > self.env.now:
                yield self.env.timeout(time - self.env.now)
            executor = self.executors[number]
            executor.broken = breaks
            executor.switch_off() if breaks else executor.switch_on_if_ready()

    def resize(self, kind, size):
        serving = [e for e in self.executors if e.kind == kind and e.in_service]
        serving.sort(key=lambda e: (e.state == "busy", -e.number))
        for executor in serving[: max(len(serving) - size, 0)]:
            self.remove(executor)
        for _ in range(size - len(serving)):
            self.add(kind)

    def remove(self, executor):
        executor.in_service = False
        self.spare.append(executor)
        if executor.state != "busy":
            executor.switch_off()

    def add(self, kind):
        if spare := [e for e in self.spare if e.kind == kind]:
            self.spare.remove(executor := spare[-1])
        else:
            self.executors.append(executor := Executor(self, len(self.executors), kind))
        executor.in_service = True
        executor.switch_on_if_ready()
        return executor

    def end_job(self, job):
        for executor in list(job.idle):
            executor.idle_in(self.pool)
        for other in self.jobs.values():
            if not other.has_turn and self.has_room_for(other):
                other.has_turn, other.turn_began = True, self.env.now
                for stage in other.stages:
                    stage.start_delay_if_ready()
                self.notice_openings(other.stages)
        self.change()

    def has_room_for(self, job):
        peers = [other for other in self.jobs.values() if other.limit == job.limit]
        running = sum(other.has_turn and not other.ended for other in peers)
        return all(running < k.capacity for k in self.cluster.limits if k.name == job.limit)

    @property
    def in_motion(self):
        return any(executor.state in ("busy", "moving") for executor in self.executors)

    def counted(self, job, offered):
        return sum(e.owner is job and e not in offered for e in self.executors)

    def stage_of(self, answer):
        return self.jobs[answer.job].stages[answer.position]

    def add_idle(self, executor):
        executor.owner.idle.append(executor)
        if executor.owner not in self.line:
            self.send_back(executor.owner)

    def remove_idle(self, executor):
        executor.owner.idle.remove(executor)
        if not executor.owner.idle:
            self.line.remove(executor.owner)

    def call_first(self, owner):
        if owner in self.line:
            self.line = [owner] + [other for other in self.line if other is not owner]
            self.declined.discard(owner)

    def send_back(self, owner):
        self.line = [other for other in self.line if other is not owner] + [owner]
        self.declined.add(owner)
        owner.last_left = None

    def change(self, job=None):
        self.declined.clear()
        self.call_first(self.pool)
        self.call_first(job)
        for executor in self.executors:
            executor.up_to_date = False
        self.wake_scheduler()

    def notice_openings(self, stages):
        for stage in stages:
            if not stage.has_opened and stage.ready:
                stage.has_opened = True
                self.change(stage.job)

    def wake_scheduler(self):
        if not self.bell.triggered:
            self.bell.succeed()

    def scheduler(self):
        while True:
            yield Moment(self.env, self.env.now, DECISION_PRIORITY)
            if self.gathering and self.recruit(self.gathering):
                continue
            is_due = not self.gathering and self.line and self.line[0] not in self.declined
            if not (is_due and (stages := self.open_stages())):
                self.bell = self.env.event()
                yield self.bell
            elif self.cluster.reaction_s and self.awake_at != self.env.now:
                if self.awake_at < self.env.now:
                    self.awake_at = self.env.now + microseconds(self.cluster.reaction_s)
                self.wake_by(self.awake_at)
                self.decline_whole_line()
            else:
                self.offer(self.line[0], stages)

    def recruit(self, stage):
        if not stage.unclaimed or len(stage.claimants) % stage.spec.gang == 0:
            self.gathering = None
            return True
        for owner in self.line:
            for executor in sorted(owner.idle, key=self.size_of):
                if stage.fits(executor.kind):
                    executor.go_to(stage, standing=True)
                    return True
        return False

    def open_stages(self):
        jobs = sorted(self.jobs.values(), key=lambda job: (job.arrival, job.number))
        return [stage for job in jobs for stage in job.stages if stage.open]

    def may_wait(self, open_stages):
        delays = any(stage.delay_is_running for job in self.jobs.values() for stage in job.stages)
        next_offered = [e for o in self.line[1:] if o not in self.declined for e in o.idle]
        offer_follows = any(stage.fits(e.kind) for e in next_offered for stage in open_stages)
        return self.in_motion or delays or self.wake_at is not None or offer_follows

    def wake_by(self, time):
        if time < (math.inf if self.wake_at is None else self.wake_at):
            self.wake_at = time
            self.alarm = Moment(self.env, time, WAKE_PRIORITY)
            self.alarm.callbacks.append(self.wake_up)

    def decline_whole_line(self):
        for owner in list(self.line):
            self.send_back(owner)

    def decline(self, owner, answer):
        self.wake_by(answer.until)
        self.send_back(owner)
        if answer.whole_line:
            self.decline_whole_line()

    def offer(self, owner, stages):
        kinds = range(len(self.cluster.classes))
        by_class = [sum(e.kind == kind for e in owner.idle) for kind in kinds]
        exhausted = owner.last_left if owner.last_left and not owner.last_left.unstarted else None
        later = exhausted.executors("busy") if exhausted else []
        group = owner.idle + later
        choices = [
            (s.job.number, s.position, s.runnable, s.unclaimed, self.counted(s.job, group), usable)
            for s in stages
            if (usable := [kind for kind in kinds if by_class[kind] and s.fits(kind)])
        ]
        if not choices:
            self.send_back(owner)
            return
        may_wait = self.may_wait(stages)
        offered = sorted((e.number, e.kind, e.machine) for e in owner.idle)
        answer = self.policy(
            Offer(self.env.now, owner.number, by_class, len(later), may_wait, offered, choices)
        )
        if exhausted:
            exhausted.order = None
        if answer is None or isinstance(answer, Decline):
            self.decline(owner, answer or Decline())
            return
        target = self.stage_of(answer)
        room = answer.limit - self.counted(target.job, group)
        candidates = owner.idle[::-1] if target.job is owner else owner.idle[:]
        candidates.sort(key=self.size_of)
        if answer.executor is not None:
            candidates, room = [self.executors[answer.executor]], 1
        elif self.network.inputs(target):
            candidates = sorted(
                owner.idle, key=lambda e: (self.network.time_on(target, e), self.size_of(e))
            )
        for executor in candidates:
            wanted = target.fits(executor.kind) and answer.kind in (None, executor.kind)
            if wanted and room and target.open:
                executor.go_to(target, answer.standing)
                executor.pinned = answer.executor is not None
                room -= 1
        if target.spec.gang > 1:
            self.gathering = target
        elif exhausted and answer.standing and room and target.open:
            exhausted.order = answer

    def wake_up(self, alarm):
        if alarm is self.alarm:
            self.wake_at = None
            self.change()

    def size_of(self, executor):
        size = self.cluster.classes[executor.kind]
        return size.memory or math.inf, size.cpu or math.inf, -size.speed, executor.kind
