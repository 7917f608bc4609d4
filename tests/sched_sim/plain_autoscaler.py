"""The plain model's autoscaler. While there is a job it looks every period, needed or not."""

import math

from tests.sched_sim.plain_draws import microseconds


class PlainAutoscaler:
    def __init__(self, model):
        self.model, self.env, self.settings = model, model.env, model.cluster.autoscaler
        step = self.settings.step
        self.machines = [
            model.executors[k : k + step] for k in range(0, len(model.executors), step)
        ]
        self.deliveries, self.next_request, self.request_size = [], math.inf, 1
        self.period = microseconds(self.settings.backlog_timeout_s)
        self.added_at = {}  # by executor, how many tasks had ended by then
        self.env.process(self.live())

    def live(self):
        env = self.env
        while True:
            need = self.need()
            self.request(need)
            self.deliver()
            due = min(self.release(need), self.next_request, *self.deliveries)
            if not all(job.ended for job in self.model.jobs.values()):
                yield env.timeout(min(due - env.now, self.period))
            elif due < math.inf:
                yield self.model.next_arrival | env.timeout(due - env.now)
            else:
                yield self.model.next_arrival

    def backlog(self):
        stages = [stage for job in self.model.jobs.values() for stage in job.stages]
        return [stage for stage in stages if stage.ready and stage.runnable]

    def need(self):
        settings, gathering = self.settings, self.model.gathering
        tasks = sum(stage.unclaimed for stage in self.backlog())
        tasks += sum(e.state in ("busy", "moving") for e in self.model.executors)
        tasks += len(gathering.waiting) if gathering else 0
        gangs = [min(stage.spec.gang, len(stage.unstarted)) for stage in self.backlog()]
        slots = max(tasks * settings.allocation_ratio, settings.minimum, *gangs)
        return math.ceil(min(slots, settings.maximum) / settings.step)

    def request(self, need):
        now, settings = self.env.now, self.settings
        missing = need - len(self.machines) - len(self.deliveries)
        if missing <= 0:
            del self.deliveries[max(need - len(self.machines), 0) :]
            self.next_request, self.request_size = math.inf, 1
            return
        if self.next_request == math.inf:
            waiting_since = min(map(runnable_since, self.backlog()), default=now)
            self.next_request = waiting_since + self.period
        if now >= self.next_request:
            asked = min(self.request_size, missing)
            self.deliveries += [now + microseconds(settings.start_up_s)] * asked
            self.request_size = 2 * asked if asked < missing else 1
            between_s = settings.sustained_backlog_timeout_s or settings.backlog_timeout_s
            self.next_request = now + microseconds(between_s)

    def deliver(self):
        while self.deliveries and self.deliveries[0] <= self.env.now:
            self.deliveries.pop(0)
            self.machines.append([self.model.add(0) for _ in range(self.settings.step)])
            self.added_at |= dict.fromkeys(self.machines[-1], len(self.model.log))

    def release(self, need):
        """Return when the next machine could leave."""
        for machine in sorted(self.machines, key=self.expiry):
            if len(self.machines) <= need:
                break
            if (expiry := self.expiry(machine)) > self.env.now:
                return expiry
            self.machines.remove(machine)
            for executor in machine:
                self.model.remove(executor)
        return math.inf

    def expiry(self, machine):
        settings = self.settings
        if any(executor.state not in ("idle", "offline") for executor in machine):
            return math.inf
        timeout_s = settings.idle_timeout_s
        if settings.shuffle_tracking and (jobs := self.jobs_with_data_on(machine)):
            if settings.shuffle_timeout_s is None or not all(job.ended for job in jobs):
                return math.inf
            timeout_s = max(timeout_s, settings.shuffle_timeout_s)
        return max(executor.used_until for executor in machine) + microseconds(timeout_s)

    def jobs_with_data_on(self, machine):
        jobs = self.model.jobs
        return [
            jobs[job]
            for executor in machine
            for job, position, _, number, *_ in self.model.log[self.added_at.get(executor, 0) :]
            if number == executor.number and jobs[job].stages[position].children
        ]


def runnable_since(stage):
    ends = [end for parent in stage.parents for _, end in parent.outputs]
    return max(ends, default=stage.job.turn_began) + microseconds(stage.spec.delay_s)
