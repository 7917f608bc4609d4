"""The SimPy processes that let a sequence's jobs arrive."""

from collections import defaultdict

import numpy as np
from simpy import Process

from sched_sim._core.engine import Engine, Steps
from sched_sim._core.jobs.packed import MICROSECONDS, to_microseconds
from workloads import JobSequence

_JITTER = MICROSECONDS // 4  # of the recorded ticks


def timed_arrivals(engine: Engine, sequence: JobSequence) -> Steps:
    times = to_microseconds(sequence.arrivals_s)
    for number in map(int, np.argsort(times, kind="stable")):
        if number not in sequence.predecessors:
            if (time := int(times[number])) > engine.now():
                yield engine.sleep_until(time)
            engine.admit(int(sequence.picks[number]), number)


def dependent_arrivals(engine: Engine, sequence: JobSequence) -> Steps:
    unended = {number: len(earlier) for number, earlier in sequence.predecessors.items()}
    successors = defaultdict(list)
    for number, earlier in sequence.predecessors.items():
        for predecessor in earlier:
            successors[predecessor].append(number)
    arriving: list[Process] = []
    triggers = _Triggers(sequence)
    while len(arriving) < len(unended):
        ended = yield engine.job_end()
        for number in successors[ended]:
            unended[number] -= 1
            if not unended[number]:
                gap = round(sequence.job(number).gap_s * MICROSECONDS)
                time = triggers.arrival(number, earliest=engine.now() + gap)
                arriving.append(engine.env.process(_arrive(engine, sequence, number, time)))
    yield engine.env.all_of(arriving)


def _arrive(engine: Engine, sequence: JobSequence, number: int, time: int) -> Steps:
    yield engine.sleep_until(time)
    engine.admit(int(sequence.picks[number]), number)


class _Triggers:
    """A streaming batch begins when it is due, and on a later tick than the batch before it."""

    def __init__(self, sequence: JobSequence) -> None:
        self._sequence = sequence
        self._began: dict[int, int] = {}  # the batch that a job belongs to

    def arrival(self, number: int, earliest: int) -> int:
        before = max(map(self._began_at, self._sequence.predecessors[number]))
        if "trigger_lead_s" not in self._sequence.job(number).attributes:
            self._began[number] = before
            return earliest
        due = self._began_at(number) - self._time(number, "recorded_late_s")
        if interval := self._time(number, "trigger_interval_s"):
            ticks = (before + min(_JITTER, interval // 10) - due) // interval + 1
            due += max(ticks, 0) * interval
        lead = self._time(number, "trigger_lead_s")
        self._began[number] = max(earliest - lead, due)
        return self._began[number] + lead

    def _began_at(self, number: int) -> int:
        if number in self._began:
            return self._began[number]
        recorded = round(self._sequence.arrivals_s[number] * MICROSECONDS)
        return int(recorded - self._time(number, "trigger_lead_s"))

    def _time(self, number: int, attribute: str) -> int:
        seconds = self._sequence.job(number).attributes.get(attribute, 0)
        return 0 if isinstance(seconds, str) else round(seconds * MICROSECONDS)
