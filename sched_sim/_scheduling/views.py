"""What a scheduler sees. Views read the live run: a job's are good until it ends.

Durations, work and paths are estimates, never the draws that the tasks will really get.
"""

from __future__ import annotations

from collections.abc import Mapping
from operator import attrgetter
from types import MappingProxyType
from typing import Any, NamedTuple

from sched_sim._cluster.signal import SignalView
from sched_sim._core.draws import on_class
from sched_sim._core.engine import Engine
from sched_sim._core.executors.idle import idle_list
from sched_sim._core.jobs.limits import room_for
from sched_sim._core.jobs.packed import MICROSECONDS
from sched_sim._core.jobs.stages import unclaimed
from sched_sim._core.network.data import data_wait
from sched_sim._core.orders import may_wait
from sched_sim._core.state import NONE, POOL, State
from sched_sim.jit.tables import array_of
from workloads import Stage

_BY_ARRIVAL = attrgetter("arrival_s", "number")
_NO_OFFER = NONE, 0, -1


class ExecutorView(NamedTuple):
    """Executors and machines are numbered class by class, and then in the order of joining."""

    number: int
    executor_class: int
    machine: int


class Viewer:
    """Makes the views of one run. A job keeps its view, and its stages', while it lasts."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.state = engine, engine.state
        self.offered = _NO_OFFER  # the offer's owner, its size, and the bit mask of its classes
        self.adapters: dict[int, Any] = {}  # of the compiled schedulers that Python asks, by id
        self.columns: dict[str, Any] = {}  # see `arrays`
        self._jobs: dict[int, JobView] = {}  # by slot
        self._first_stages: dict[JobView, int] = {}

    def cluster(self) -> ClusterView:
        self.offered = _NO_OFFER
        return ClusterView(self, self.engine.now())

    def offer(self) -> View:
        meta = self.state.meta
        self.offered = meta.offer_owner, meta.offer_size, meta.offer_classes
        return View(self, meta.now)

    def job(self, slot: int) -> JobView:
        job, row = self._jobs.get(slot), self.state.jobs[slot]
        if job is None or job.number != row.number:
            self._first_stages.pop(job, None)  # type: ignore[arg-type]
            job = self._jobs[slot] = JobView(self, slot)
            self._first_stages[job] = row.first_stage
        return job

    def stage(self, slot: int) -> StageView:
        row = self.state.stages[slot]
        return self.job(row.job).stages[row.position]

    def slot_of(self, stage: StageView) -> int:
        """Return NONE for a stage of another run, or of a job whose slot has been handed on."""
        first = self._first_stages.get(stage.job)
        if first is None or self.job(self.state.stages[first].job) is not stage.job:
            return NONE
        return first + stage.position


def viewer_of(view: ClusterView) -> Viewer:
    return view._viewer  # noqa: SLF001


class ClusterView:
    """The cluster at one instant."""

    __slots__ = ("_state", "_viewer", "classes", "now_s")

    def __init__(self, viewer: Viewer, now: int) -> None:
        self._viewer, self._state = viewer, viewer.state
        self.classes = viewer.engine.cluster.classes
        self.now_s = now / MICROSECONDS

    @property
    def executors(self) -> int:
        """How many are online."""
        return self._state.meta.executors

    @property
    def idle_executors(self) -> int:
        """How many neither run a task nor move."""
        return self.executors - self._state.meta.in_motion

    @property
    def move_delay_s(self) -> float:
        return self._state.rules.move_delay / MICROSECONDS

    @property
    def signal(self) -> SignalView | None:
        course = self._viewer.engine.signal
        return SignalView(course, round(self.now_s * MICROSECONDS)) if course else None

    @property
    def jobs(self) -> list[JobView]:
        """The jobs in the system, earliest first."""
        return self._sorted_jobs("active", self._state.meta.active_jobs)

    @property
    def open_stages(self) -> list[StageView]:
        """The stages that can take an executor (at a decision: an offered one), in job order."""
        stages = []
        for job in self._sorted_jobs("open", self._state.meta.open_jobs):
            stages += job.open_stages
        return stages

    def _sorted_jobs(self, which: str, count: int) -> list[JobView]:
        slots = array_of(self._state.job_lists)[which][:count].tolist()
        return sorted(map(self._viewer.job, slots), key=_BY_ARRIVAL)


class View(ClusterView):
    """The cluster at a decision, with the executors on offer."""

    __slots__ = ()

    @property
    def source(self) -> JobView | None:
        """The job that holds the offered executors, or None for the pool."""
        owner = self._viewer.offered[0]
        return None if owner == POOL else self._viewer.job(owner)

    @property
    def offered(self) -> int:
        """How many offered executors are free now."""
        return self._state.jobs[self._viewer.offered[0]].idle

    @property
    def offered_later(self) -> int:
        """How many more a standing order covers, as they end the last tasks of their stage."""
        return self._viewer.offered[1] - self.offered

    @property
    def offered_by_class(self) -> list[int]:
        first = self._viewer.offered[0] * len(self.classes)
        return [self._state.idle[first + kind].length for kind in range(len(self.classes))]

    @property
    def offered_executors(self) -> list[ExecutorView]:
        """Those that are free now, by number."""
        state, offered = self._state, []
        for kind in range(len(self.classes)):
            idle = idle_list(state, self._viewer.offered[0], kind)
            number = idle.oldest
            for _ in range(idle.length):
                offered.append(ExecutorView(number, kind, state.executors[number].machine))
                number = state.executors[number].previous
        return sorted(offered)

    @property
    def may_wait(self) -> bool:
        """Whether None is a legal answer: a change is sure to come, or another offer follows."""
        return may_wait(self._state)


class JobView:
    """A job in the system. `number` is its position in the sequence."""

    __slots__ = (
        "_job",
        "_slot",
        "_state",
        "_viewer",
        "arrival_s",
        "name",
        "number",
        "stages",
    )

    def __init__(self, viewer: Viewer, slot: int) -> None:
        row = viewer.state.jobs[slot]
        self._viewer, self._state, self._slot = viewer, viewer.state, slot
        self._job = viewer.engine.catalogue[row.spec]
        self.name, self.number = self._job.name, row.number
        self.arrival_s = row.arrival / MICROSECONDS
        slots = enumerate(self._job.stages, row.first_stage)
        self.stages = tuple(StageView(self, stage, viewer.state, slot) for slot, stage in slots)

    def __repr__(self) -> str:
        return f"job {self.number} ({self.name!r})"

    @property
    def attributes(self) -> Mapping[str, float | str]:
        """The job's attributes, without the `recorded_` ones, which would give away its future."""
        known = {k: v for k, v in self._job.attributes.items() if not k.startswith("recorded_")}
        return MappingProxyType(known)

    @property
    def weight(self) -> float:
        return self._state.jobs[self._slot].weight

    @property
    def due_s(self) -> float:
        """The time of its deadline; infinite if it has none."""
        return self._state.jobs[self._slot].deadline / MICROSECONDS

    @property
    def has_turn(self) -> bool:
        """False while it waits under a limit on running jobs."""
        return bool(self._state.jobs[self._slot].has_turn)

    @property
    def executors(self) -> int:
        """What a limit is compared with: its executors and incoming ones, less those on offer."""
        row, (owner, size, _) = self._state.jobs[self._slot], self._viewer.offered
        return row.executors + row.incoming - (size if owner == self._slot else 0)

    @property
    def idle_executors(self) -> int:
        return self._state.jobs[self._slot].idle

    @property
    def work_s(self) -> float:
        """The work of all its tasks. Where durations are not stated, it follows those that end."""
        return self._state.jobs[self._slot].work / MICROSECONDS

    @property
    def remaining_work_s(self) -> float:
        """The work of the tasks that have not ended."""
        return self._state.jobs[self._slot].remaining_work / MICROSECONDS

    @property
    def remaining_tasks(self) -> int:
        return self._state.jobs[self._slot].unfinished_tasks

    @property
    def open_stages(self) -> list[StageView]:
        """Its stages that can take an executor (at a decision: an offered one), by position."""
        state, row = self._state, self._state.jobs[self._slot]
        first, classes = row.first_stage, self._viewer.offered[2]
        slots = sorted([state.stage_lists[first + index].open for index in range(row.open_stages)])
        return [self.stages[slot - first] for slot in slots if state.stages[slot].fits & classes]


class StageView:
    """One stage of `job`."""

    __slots__ = (
        "_slot",
        "_state",
        "cpu",
        "holds",
        "input_bytes",
        "job",
        "memory",
        "name",
        "parents",
        "position",
        "priority",
        "tasks",
    )

    def __init__(self, job: JobView, stage: Stage, state: State, slot: int) -> None:
        self._state, self._slot = state, slot
        self.job, self.position = job, state.stages[slot].position
        self.name, self.parents, self.tasks = stage.name, stage.parents, stage.tasks
        self.cpu, self.memory, self.input_bytes = stage.cpu, stage.memory, stage.input_bytes
        self.holds, self.priority = stage.holds, stage.priority

    def __repr__(self) -> str:
        return f"stage {self.position} of {self.job!r}"

    @property
    def task_s(self) -> float:
        return self._state.stages[self._slot].duration / MICROSECONDS

    @property
    def critical_path_s(self) -> float:
        """From its start to the end of the job, with unlimited executors."""
        return self._state.stages[self._slot].critical_path / MICROSECONDS

    @property
    def running_tasks(self) -> int:
        return self._state.stages[self._slot].running

    @property
    def ended_tasks(self) -> int:
        return self._state.stages[self._slot].ended

    @property
    def unclaimed_tasks(self) -> int:
        """Tasks that have not started, and that no executor moves to or waits for."""
        return unclaimed(self._state.stages[self._slot])

    @property
    def admitted_tasks(self) -> int:
        """How many of the unclaimed tasks its limits have room for."""
        row = self._state.stages[self._slot]
        return int(min(unclaimed(row), room_for(self._state, row)))

    @property
    def is_open(self) -> bool:
        return bool(self._state.stages[self._slot].open_index != NONE)

    @property
    def is_runnable(self) -> bool:
        """Whether all its parents have ended. An executor sent earlier has to wait."""
        return not self._state.stages[self._slot].unended_parents

    @property
    def remaining_work_s(self) -> float:
        return (self.tasks - self.ended_tasks) * self.task_s

    def fits(self, executor_class: int) -> bool:
        return bool(self._state.stages[self._slot].fits >> executor_class & 1)

    def task_s_on(self, executor_class: int) -> float:
        row = self._state.stages[self._slot]
        return on_class(self._state, row, executor_class, row.duration) / MICROSECONDS

    def data_wait_s(self, machine: int) -> float:
        """How long a task put there now would wait for the output so far, on idle links."""
        return data_wait(self._state, self._state.stages[self._slot], machine) / MICROSECONDS

    @property
    def ended_by_machine(self) -> dict[int, int]:
        """Where its output lies: its ended tasks on each machine. Empty without a network."""
        counts, row = {}, self._state.stages[self._slot].first_output
        while row != NONE:
            output = self._state.outputs[row]
            counts[output.machine], row = output.tasks, output.next
        return counts
