"""The rule that the plug-in runs inside the JVM, for the simulator."""

from collections.abc import Mapping
from math import inf
from types import MappingProxyType
from typing import ClassVar

import numpy as np

from sched_sim.jit.kernels import inlined, kernel
from sched_sim.jit.tables import Row, Table, Tables, array_of, record
from sched_sim.kernel_api import (
    NO_LIMIT,
    NONE,
    Answer,
    JobKey,
    JobRow,
    StageOrder,
    State,
    is_runnable,
    leave_key,
    list_best_stages,
    needs_room,
    next_contender,
    send,
    use_keys,
    wait,
)
from sched_sim.runs import Adapter, CompiledScheduler, Viewer
from workloads import InputError, Job


@record
class _Settings(Row):
    ageing: float


class _Memory(Tables):
    settings: _Settings
    is_first_run: Table[int]  # by the job's place in the workload


@inlined
def _known_work(s: State, job: JobRow, memory: _Memory) -> float:
    """In the first run of a SQL query, Spark shows each stage only when it submits it."""
    if not memory.is_first_run[job.spec]:
        return job.remaining_work
    work = 0.0
    for slot in range(job.first_stage, job.first_stage + job.stages):
        stage = s.stages[slot]
        if is_runnable(stage):
            work += (stage.tasks - stage.ended) * stage.duration
    return work


@kernel
def _choose_least_work(s: State, memory: _Memory) -> Answer:
    best, least = NONE, inf
    age_in_work = memory.settings.ageing * max(s.meta.executors, 1)
    use_keys(s, JobKey.AGED_KNOWN_WORK, age_in_work)
    slot = next_contender(s, NONE, least, True)
    while slot != NONE:
        job = s.jobs[slot]
        if job.spec >= len(memory.is_first_run):
            return needs_room()
        key = _known_work(s, job, memory) + age_in_work * job.arrival
        leave_key(s, job, key)
        if key < least:
            best, least = slot, key
        slot = next_contender(s, slot, least, True)
    if best == NONE:
        return wait()
    list_best_stages(s, s.jobs[best], StageOrder.POSITION, True, 1)
    return send(s.shortlist[0], NO_LIMIT, NONE, False)


def _is_first_run(job: Job) -> bool:
    return job.attributes.get("kind") == "sql" and job.attributes.get("earlier_runs") == 0


class _LeastWorkAdapter(Adapter):
    def __init__(self, viewer: Viewer, ageing: float) -> None:
        self._memory = _Memory(settings=_Settings(ageing=ageing), is_first_run=np.zeros(0, int))
        super().__init__(viewer, _choose_least_work, self._memory)

    def make_room(self) -> None:
        known = array_of(self._memory.is_first_run)
        new = [_is_first_run(job) for job in self.viewer.engine.catalogue[len(known) :]]
        self._memory.is_first_run = np.append(known, np.array(new, int))


class LeastWork(CompiledScheduler):
    """Least remaining work first, where each second of a job's age counts as `ageing` seconds
    of the whole cluster's work. So a job that needs T seconds alone goes before all that arrive
    over T / ageing seconds after it."""

    ranges: ClassVar[Mapping[str, tuple[float, float]]] = MappingProxyType({"ageing": (0.01, 1.0)})

    def __init__(self, ageing: float = 0.1) -> None:
        if not (isinstance(ageing, int | float) and 0 < ageing < inf):
            raise InputError(f"ageing must be a number above 0, not {ageing!r}")
        self.ageing = ageing

    def adapter(self, viewer: Viewer) -> Adapter:
        return _LeastWorkAdapter(viewer, self.ageing)
