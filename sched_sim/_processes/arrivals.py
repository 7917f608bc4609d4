"""The SimPy processes that let a sequence's jobs arrive."""

from collections import defaultdict

import numpy as np
from simpy import Process

from sched_sim._core.engine import Engine, Steps
from sched_sim._core.packed import MICROSECONDS, to_microseconds
from workloads import JobSequence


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
    while len(arriving) < len(unended):
        ended = yield engine.job_end()
        for number in successors[ended]:
            unended[number] -= 1
            if not unended[number]:
                arriving.append(engine.env.process(_after_gap(engine, sequence, number)))
    yield engine.env.all_of(arriving)


def _after_gap(engine: Engine, sequence: JobSequence, number: int) -> Steps:
    gap = round(sequence.job(number).gap_s * MICROSECONDS)
    yield engine.sleep_until(engine.now() + gap)
    engine.admit(int(sequence.picks[number]), number)
