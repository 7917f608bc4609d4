"""The plain model's transfers."""

import math
from collections import Counter
from dataclasses import dataclass

from tests.sched_sim.plain_draws import microseconds
from tests.sched_sim.plain_model import FETCH_PRIORITY, Moment


@dataclass
class Fetch:
    parts: list  # [source machine, bytes left], the one in progress first
    latency: int
    duration: int
    rate: float = 0.0
    end: int = 0


class PlainNetwork:
    def __init__(self, model):
        self.model, self.env, self.settings = model, model.env, model.cluster.network
        self.fetches, self.shared_at, self.alarm = {}, 0, None

    def link(self, machine, other):
        """Return bytes per microsecond, and the latency."""
        names = sorted(
            self.model.cluster.classes[self.model.machines[m]].name for m in (machine, other)
        )
        bandwidth, latency_s = self.settings.bandwidth, self.settings.latency_s
        for link in self.settings.links:
            if sorted(link.between) == names:
                bandwidth, latency_s = link.bandwidth, link.latency_s
        return bandwidth / 1e6, microseconds(latency_s)

    def inputs(self, stage):
        """Return each parent that sends data, and the bytes from one of its tasks to one task."""
        edges = zip(stage.parents, stage.spec.input_bytes if self.settings else (), strict=False)
        return [(p, size / (p.spec.tasks * stage.spec.tasks)) for p, size in edges if size]

    def arrival(self, stage, machine):
        times = [self.env.now]
        for parent, size in self.inputs(stage):
            for source, end in parent.outputs:
                if source != machine:
                    bandwidth, latency = self.link(source, machine)
                    times.append(end + latency + math.floor(size / bandwidth + 0.5))
        return max(times)

    def fetch_for(self, stage, machine, duration=0):
        parts = [
            [source, tasks * size]
            for parent, size in self.inputs(stage)
            for source, tasks in reversed(Counter(m for m, _ in parent.outputs).items())
            if source != machine
        ]
        return Fetch(parts, max((self.link(s, machine)[1] for s, _ in parts), default=0), duration)

    def time_on(self, stage, executor):
        wait, machine = self.arrival(stage, executor.machine) - self.env.now, executor.machine
        if self.settings.fetch:
            fetch = self.fetch_for(stage, machine)
            time = sum(size / self.link(source, machine)[0] for source, size in fetch.parts)
            wait = math.floor(time + 0.5) + fetch.latency
        kind, nominal = (
            self.model.cluster.classes[executor.kind],
            stage.spec.duration.nominal_s * 1e6,
        )
        estimate = math.floor(nominal + 0.5)
        if (own_s := stage.spec.seconds_by_class.get(kind.name)) is not None:
            return wait + microseconds(own_s) * (estimate / nominal if nominal else 1)
        return wait + estimate / kind.speed

    def begin(self, executor, duration):
        if self.settings and not self.settings.fetch:
            executor.since = self.arrival(executor.stage, executor.machine)
        elif (fetch := self.fetch_for(executor.stage, executor.machine, duration)).parts:
            self.fetches[executor], executor.until = fetch, None
            self.share()
            return
        executor.until = executor.since + duration

    def cancel(self, executor):
        if self.fetches.pop(executor, None):
            self.share()

    def share(self):
        now = self.env.now
        for executor, fetch in self.fetches.items():
            part = fetch.parts[0]
            part[1] -= fetch.rate * (now - self.shared_at)
            sending = sum(other.parts[0][0] == part[0] for other in self.fetches.values())
            receiving = sum(other.machine == executor.machine for other in self.fetches)
            fetch.rate = self.link(part[0], executor.machine)[0] / max(sending, receiving)
            fetch.end = now + max(math.ceil(part[1] / fetch.rate - 1e-3), 0)
        self.shared_at, self.alarm = now, None
        if self.fetches:
            self.alarm = Moment(self.env, min(f.end for f in self.fetches.values()), FETCH_PRIORITY)
            self.alarm.callbacks.append(self.ring)

    def ring(self, alarm):
        if alarm is not self.alarm:
            return
        for executor, fetch in list(self.fetches.items()):
            if fetch.end == self.env.now:
                fetch.parts, fetch.rate = fetch.parts[1:], 0.0
            if not fetch.parts:
                del self.fetches[executor]
                executor.since = self.env.now + fetch.latency
                executor.until = executor.since + fetch.duration
                executor.process.interrupt()
        self.share()
