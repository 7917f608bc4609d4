"""One run: the built-in processes around the core, and the scheduler's own process."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf
from time import perf_counter

import numpy as np
import simpy

from sched_sim._cluster.cluster import Cluster
from sched_sim._cluster.feasibility import check_feasible
from sched_sim._cluster.signal import SignalCourse
from sched_sim._core.engine import Driver, Engine, Steps
from sched_sim._core.jobs.packed import MICROSECONDS, packed
from sched_sim._core.state import NEVER, NONE, Stop
from sched_sim._processes.arrivals import dependent_arrivals, timed_arrivals
from sched_sim._processes.autoscaling import Autoscaling
from sched_sim._processes.executors import Executors
from sched_sim._processes.failures import RandomFailures
from sched_sim._results.power import power_of
from sched_sim._results.result import Result, collect_result, ideal_times_s
from sched_sim._scheduling.views import View, Viewer
from sched_sim.jit.tables import array_of
from sched_sim.objectives import Stays
from workloads import InputError, JobSequence


class Run:
    def __init__(
        self, sequence: JobSequence, cluster: Cluster, seed: int, task_log: bool = False
    ) -> None:
        workload = sequence.workload
        cluster = cluster.resolved(workload)
        check_feasible(cluster, workload.jobs, packed(workload), sequence.picks)
        if seed < 0:
            raise InputError(f"the seed must be 0 or more, not {seed}")
        draws, outages, choices, phase = np.random.SeedSequence(seed).spawn(4)
        self.scheduler_rng = np.random.default_rng(choices)
        self._returns_log = task_log
        self._stated_s = {n: float(sequence.arrivals_s[n]) for n in sequence.predecessors}
        tracks_shuffles = cluster.autoscaler and cluster.autoscaler.shuffle_tracking
        keep_log = task_log or bool(
            tracks_shuffles or cluster.signal or workload.has_stage_deadlines
        )
        self.engine = engine = Engine(sequence, cluster, int(draws.generate_state(1)[0]), keep_log)
        if cluster.signal:
            engine.signal = SignalCourse(cluster.signal, np.random.default_rng(phase))
        self.viewer = Viewer(engine)
        self.executors = Executors(engine)
        self._awaited_answer: simpy.Event | None = None
        self._scheduling_time_s = 0.0
        env = engine.env
        for kind, executor_class in enumerate(cluster.classes):
            self.executors.resize(kind, executor_class.count)
        self.sources = [env.process(timed_arrivals(engine, sequence))]
        if sequence.predecessors:
            self.sources.append(env.process(dependent_arrivals(engine, sequence)))
        if cluster.autoscaler:
            env.process(Autoscaling(engine, self.executors, cluster.autoscaler).run())
        if cluster.capacity:
            env.process(self.executors.follow_schedule(env, cluster.capacity))
        if cluster.failures:
            rng = np.random.default_rng(outages)
            env.process(RandomFailures(engine, self.executors, cluster.failures).run(rng))

    def finish(self, drive: Driver, until_s: float | None = None) -> None:
        """Run to the end, or to that time if it comes first."""
        self.engine.env.run(until=self._end(drive, until_s))

    def offers(self, drive: Driver, until_s: float | None = None) -> Iterator[View]:
        """Run, and pause at each decision, which the caller answers before it asks for the next."""
        end = self._end(drive, until_s)
        while not end.processed:
            self.engine.env.step()
            if self._awaited_answer:
                yield self.viewer.offer()
                self._awaited_answer.succeed()
                self._awaited_answer = None

    def result(self) -> Result:
        result = collect_result(
            self.engine,
            self.executors.kinds,
            self.executors.sizes,
            self._scheduling_time_s,
            self._stated_s,
        )
        return result if self._returns_log else replace(result, task_log=None)

    def stays(self, numbers: Sequence[int] | None = None, first_task: int = 0) -> Stays:
        """Those of some jobs or of all so far, with the power drawn from a row of the log on."""
        engine, state = self.engine, self.engine.state
        outcomes = array_of(state.outcomes)
        outcomes = outcomes[outcomes["admitted"] > 0 if numbers is None else list(numbers)]
        is_over = not state.meta.active_jobs and not any(each.is_alive for each in self.sources)
        return Stays(
            jobs=[engine.catalogue[spec] for spec in outcomes["spec"].tolist()],
            arrival_s=outcomes["arrival"] / MICROSECONDS,
            end_s=np.where(outcomes["end"] == NONE, inf, outcomes["end"] / MICROSECONDS),
            ideal_s=ideal_times_s(array_of(state.job_specs)[outcomes["spec"]], engine.cluster),
            power=power_of(engine, self.executors.sizes, is_over, first_task),
        )

    def _end(self, drive: Driver, until_s: float | None) -> simpy.Event:
        env = self.engine.env
        scheduling = env.process(self._scheduling(drive))
        return scheduling if until_s is None else scheduling | env.timeout(until_s)

    def _scheduling(self, drive: Driver) -> Steps:
        """The scheduler's process. It runs the core ahead, then sleeps until SimPy catches up."""
        engine, env, meta = self.engine, self.engine.env, self.engine.state.meta
        while True:
            next_event_s = env.peek()
            until = NEVER if next_event_s == inf else round(next_event_s * MICROSECONDS)
            if until > engine.now():
                meta.stop_at_job_end = bool(engine.job_end_events)
                started = perf_counter()
                stop = drive(until)
                self._scheduling_time_s += perf_counter() - started
                if stop != Stop.TIME:
                    yield engine.sleep_until(meta.now)
                    if stop == Stop.JOB_ENDED:
                        engine.announce_job_end(meta.last_ended_job)
                    else:
                        self._awaited_answer = env.event()
                        yield self._awaited_answer
                    continue
                if not meta.active_jobs and not any(source.is_alive for source in self.sources):
                    return
                if until == NEVER:
                    raise InputError(self._describe_standstill())
            yield env.timeout(env.peek() - env.now)

    def _describe_standstill(self) -> str:
        now_s = self.engine.env.now
        stages = self.viewer.cluster().open_stages
        if not stages:
            return f"at {now_s:g} s a source waits for an event that can no longer happen"
        online = array_of(self.engine.state.classes)["online"]
        if any(count and stages[0].fits(kind) for kind, count in enumerate(online)):
            return (
                f"at {now_s:g} s the scheduler leaves {stages[0]!r} waiting for a change that "
                "never comes, such as the return of an executor that has left the cluster"
            )
        return f"at {now_s:g} s no executor is left that fits {stages[0]!r}"
