"""What a stage's time on the critical path is put down to, for a source without other evidence."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from experiments._diagnose.diagnosis import Step
from experiments._text import duration
from sched_sim import Result, Scenario
from sched_sim.runs import peak_counts
from workloads import Job, Stage
from workloads.edit.stretch import evened, stretched
from workloads.io.errors import counted


class Cause(NamedTuple):
    """`remedy` names the change that is simulated, and may hold `{stages}`. That change is the
    leads' edits and then `change`. `advice` says how users make it."""

    kind: str
    title: str
    remedy: str = ""
    advice: str = ""
    change: Callable[[Scenario], Scenario] | None = None
    is_work: bool = False  # time that a task would mostly take anyway


class Lead(NamedTuple):
    """Time that is put down to a cause, the figures that show it, and the stage without it.

    `evidence` follows the name of the stage, or that of its job. The stages that share a `trait`
    are counted.
    """

    cause: Cause
    seconds: float
    evidence: str = ""
    edit: Callable[[Stage], Stage] | None = None
    trait: str = ""
    is_of_the_job: bool = False


class Usage:
    """How many slots a run had, and how many of them worked."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.peak = sum(peak_counts(result.cluster))

    def held(self, start_s: float, end_s: float, most: float = np.inf) -> float:
        """The mean over that time, counting no more than `most`."""
        times_s, sizes = self.result.capacity["at_s"], self.result.capacity["executors"]
        spans_s = np.diff(np.append(times_s, np.inf).clip(start_s, end_s))
        return float(spans_s @ np.minimum(sizes, most)) / max(end_s - start_s, 1e-9)

    def busy(self, start_s: float, end_s: float) -> float:
        before_s, after_s = np.interp([start_s, end_s], *self._task_time_so_far)
        return float(after_s - before_s) / max(end_s - start_s, 1e-9)

    @cached_property
    def _task_time_so_far(self) -> tuple[np.ndarray, np.ndarray]:
        log = self.result.task_log
        assert log is not None
        times_s = np.concatenate([log["start_s"], log["end_s"]])
        order = np.argsort(times_s, kind="stable")
        running = np.cumsum(np.where(order < len(log), 1, -1))
        return times_s[order], np.append(0, np.cumsum(np.diff(times_s[order]) * running[:-1]))


@dataclass(frozen=True)
class Seen:
    """A step of a job's critical path, which ends at `end_s`, in the run of `scenario`."""

    scenario: Scenario
    usage: Usage
    job: Job
    step: Step
    end_s: float

    @property
    def stage(self) -> Stage:
        return self.job.stages[self.step.position]

    @property
    def ready_s(self) -> float:
        return self.end_s - self.step.seconds + self.step.driver_s


def _with_less_delay(stage: Stage, seconds: float) -> Stage:
    return replace(stage, delay_s=max(stage.delay_s - seconds, 0))


def sooner(seconds: float) -> Callable[[Stage], Stage]:
    return partial(_with_less_delay, seconds=seconds)


def slots_cause(slot: str, advice: str) -> Cause:
    """Its remedy is the larger cluster, which is always tried."""
    return Cause("slots", f"too few {slot}s", advice=advice)


DRIVER = Cause("driver", "the driver", "the driver twice as fast", "Look at the delays of stages")
TRANSFERS = Cause("network", "waiting for data")
STRAGGLERS = Cause("skew", "uneven tasks", "{stages} without skew", "Spread its work more evenly")
WORK = Cause(
    "faster stage",
    "ordinary work",
    "{stages} twice as fast",
    "Look at that stage's code and input",
    is_work=True,
)


def slot_leads(seen: Seen, cause: Cause, queueing_s: float, work_s: float) -> Iterator[Lead]:
    """Waves after the first count as a lack of slots, and the first as work."""
    tasks, slots = seen.stage.tasks, seen.usage.peak
    waves_s = work_s * max(1 - slots / tasks, 0)
    facts = []
    if waves_s:
        facts.append(f"runs {tasks:,} tasks, {slots:,} at a time")
    if queueing_s > waves_s / 10:
        facts.append(f"waits {duration(queueing_s)} while other stages run")
    yield Lead(cause, queueing_s + waves_s, " and ".join(facts))
    evidence = f"has {counted(tasks, 'task')} of {duration(seen.stage.duration.nominal_s)}"
    if tasks == 1:
        evidence = f"runs for {duration(work_s)}"
    yield Lead(WORK, work_s - waves_s, evidence, partial(stretched, factor=0.5))


def plain_leads(seen: Seen, slots: Cause) -> Iterator[Lead]:
    """All but the stage's delay, which means something else in each system."""
    step = seen.step
    yield Lead(TRANSFERS, step.transfers_s, f"waits {duration(step.transfers_s)} for its input")
    evidence = f"waits {duration(step.stragglers_s)} for its slowest tasks"
    yield Lead(STRAGGLERS, step.stragglers_s, evidence, evened)
    yield from slot_leads(seen, slots, step.queueing_s, step.work_s)
