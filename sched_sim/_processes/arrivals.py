"""The SimPy processes that let a sequence's jobs arrive."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np
from simpy import Process

from sched_sim._processes.executors import Steps
from workloads import JobSequence
from workloads._internal import MICROSECONDS, to_microseconds

if TYPE_CHECKING:
    from sched_sim._simulation import Simulation


def timed_arrivals(simulation: Simulation, sequence: JobSequence) -> Steps:
    times = to_microseconds(sequence.arrivals_s)
    for number in map(int, np.argsort(times, kind="stable")):
        if number not in sequence.predecessors:
            if (time := int(times[number])) > simulation._now():
                yield simulation._sleep_until(time)
            simulation._admit(int(sequence.picks[number]), number)


def dependent_arrivals(simulation: Simulation, sequence: JobSequence) -> Steps:
    unended = {number: len(earlier) for number, earlier in sequence.predecessors.items()}
    successors = defaultdict(list)
    for number, earlier in sequence.predecessors.items():
        for predecessor in earlier:
            successors[predecessor].append(number)
    arriving: list[Process] = []
    while len(arriving) < len(unended):
        ended = yield simulation.job_end()
        for number in successors[ended]:
            unended[number] -= 1
            if not unended[number]:
                arriving.append(simulation.env.process(_after_gap(simulation, sequence, number)))
    yield simulation.env.all_of(arriving)


def _after_gap(simulation: Simulation, sequence: JobSequence, number: int) -> Steps:
    gap = round(sequence.job(number).gap_s * MICROSECONDS)
    yield simulation._sleep_until(simulation._now() + gap)
    simulation._admit(int(sequence.picks[number]), number)
