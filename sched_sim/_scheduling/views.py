"""What a scheduler sees. Views read the live run: a job's are good until it ends.

Durations, work and paths are estimates, never the draws that the tasks will really get.
"""

from __future__ import annotations

from collections.abc import Mapping
from operator import attrgetter
from types import MappingProxyType

from sched_sim._cluster.cluster import ExecutorClass
from sched_sim._core.state import NONE, POOL
from sched_sim._scheduling.columns import NO_OFFER, Lens
from workloads._internal import MICROSECONDS

_BY_ARRIVAL = attrgetter("arrival_s", "number")


class ClusterView:
    """The cluster at one instant."""

    __slots__ = ("_lens", "_state", "classes", "now_s")

    def __init__(self, lens: Lens, classes: tuple[ExecutorClass, ...], now: int) -> None:
        self._lens = lens
        self._state = lens.current_state()
        self.classes = classes
        self.now_s = now / MICROSECONDS
        lens.offer = NO_OFFER

    @property
    def executors(self) -> int:
        """How many are online."""
        return int(self._lens.meta["executors"][0])

    @property
    def idle_executors(self) -> int:
        """How many neither run a task nor move."""
        return self.executors - int(self._lens.meta["in_motion"][0])

    @property
    def move_delay_s(self) -> float:
        return int(self._state.rules[0]["move_delay"]) / MICROSECONDS

    @property
    def jobs(self) -> list[JobView]:
        """The jobs in the system, earliest first."""
        return self._sorted_jobs("active", self._lens.meta["active_jobs"][0])

    @property
    def open_stages(self) -> list[StageView]:
        """The stages that can take an executor (at a decision: an offered one), in job order."""
        stages = []
        for job in self._sorted_jobs("open", self._lens.meta["open_jobs"][0]):
            stages += job.open_stages
        return stages

    def _job(self, slot: int) -> JobView:
        lens = self._lens
        job = lens.job_views.get(slot)
        if job is None or job.number != lens.jobs["number"][slot]:
            job = lens.job_views[slot] = JobView(lens, slot)
        return job

    def _sorted_jobs(self, which: str, count: int) -> list[JobView]:
        return sorted(map(self._job, self._lens.job_lists[which][:count]), key=_BY_ARRIVAL)


class View(ClusterView):
    """The cluster at a decision, with the executors on offer."""

    __slots__ = ()

    def __init__(self, lens: Lens, classes: tuple[ExecutorClass, ...]) -> None:
        meta = lens.meta
        super().__init__(lens, classes, meta["now"][0])
        lens.offer = meta["offer_owner"][0], meta["offer_size"][0], meta["offer_classes"][0]

    @property
    def source(self) -> JobView | None:
        """The job that holds the offered executors, or None for the pool."""
        owner = self._lens.offer[0]
        return None if owner == POOL else self._job(owner)

    @property
    def offered(self) -> int:
        """How many offered executors are free now."""
        return int(self._lens.jobs["idle"][self._lens.offer[0]])

    @property
    def offered_later(self) -> int:
        """How many more a standing order covers, as they end the last tasks of their stage."""
        return self._lens.offer[1] - self.offered

    @property
    def offered_by_class(self) -> list[int]:
        first = self._lens.offer[0] * len(self.classes)
        return list(self._lens.idle["length"][first : first + len(self.classes)])

    @property
    def may_wait(self) -> bool:
        return bool(self._lens.meta["in_motion"][0])


class JobView:
    """A job in the system. `number` is its position in the sequence."""

    __slots__ = (
        "_first_stage",
        "_job",
        "_lens",
        "_slot",
        "arrival_s",
        "name",
        "number",
        "stages",
        "work_s",
    )

    def __init__(self, lens: Lens, slot: int) -> None:
        jobs = lens.jobs
        self._lens = lens
        self._slot = slot
        self._job = lens.catalogue[int(jobs["spec"][slot])]
        self._first_stage = first = int(jobs["first_stage"][slot])
        self.name = self._job.name
        self.number: int = jobs["number"][slot]
        self.arrival_s: float = jobs["arrival"][slot] / MICROSECONDS
        self.work_s: float = jobs["work"][slot] / MICROSECONDS
        self.stages = tuple(StageView(self, first + k) for k in range(len(self._job.stages)))

    def __repr__(self) -> str:
        return f"job {self.number} ({self.name!r})"

    @property
    def attributes(self) -> Mapping[str, float | str]:
        """The job's attributes, without the `recorded_` ones, which would give away its future."""
        known = {k: v for k, v in self._job.attributes.items() if not k.startswith("recorded_")}
        return MappingProxyType(known)

    @property
    def executors(self) -> int:
        """What a limit is compared with: its executors and incoming ones, less those on offer."""
        jobs, slot = self._lens.jobs, self._slot
        owner, size, _ = self._lens.offer
        return int(jobs["executors"][slot] + jobs["incoming"][slot] - size * (owner == slot))

    @property
    def idle_executors(self) -> int:
        return int(self._lens.jobs["idle"][self._slot])

    @property
    def remaining_work_s(self) -> float:
        """The work of the tasks that have not ended."""
        return float(self._lens.jobs["remaining_work"][self._slot] / MICROSECONDS)

    @property
    def remaining_tasks(self) -> int:
        return int(self._lens.jobs["unfinished_tasks"][self._slot])

    @property
    def open_stages(self) -> list[StageView]:
        """Its stages that can take an executor (at a decision: an offered one), by position."""
        lens, first, stages = self._lens, self._first_stage, self.stages
        slots = lens.stage_lists["open"][first : first + lens.jobs["open_stages"][self._slot]]
        classes = lens.offer[2]
        return [stage for slot in sorted(slots) if (stage := stages[slot - first])._fits & classes]


class StageView:
    """One stage of `job`.

    `critical_path_s` runs from its start to the end of the job, with unlimited executors.
    """

    __slots__ = (
        "_fits",
        "_slot",
        "cpu",
        "critical_path_s",
        "job",
        "memory",
        "name",
        "parents",
        "position",
        "task_s",
        "tasks",
    )

    def __init__(self, job: JobView, slot: int) -> None:
        stages = job._lens.stages
        self._slot = slot
        self._fits: int = stages["fits"][slot]
        self.job = job
        self.position = slot - job._first_stage
        stage = job._job.stages[self.position]
        self.name, self.parents, self.tasks = stage.name, stage.parents, stage.tasks
        self.cpu, self.memory = stage.cpu, stage.memory
        self.task_s: float = stages["duration"][slot] / MICROSECONDS
        self.critical_path_s: float = stages["critical_path"][slot] / MICROSECONDS

    def __repr__(self) -> str:
        return f"stage {self.position} of {self.job!r}"

    @property
    def running_tasks(self) -> int:
        return int(self.job._lens.stages["running"][self._slot])

    @property
    def ended_tasks(self) -> int:
        return int(self.job._lens.stages["ended"][self._slot])

    @property
    def unclaimed_tasks(self) -> int:
        """Tasks that have not started, and that no executor moves to or waits for."""
        stages, slot = self.job._lens.stages, self._slot
        return max(int(self.tasks - stages["started"][slot] - stages["claims"][slot]), 0)

    @property
    def is_open(self) -> bool:
        return bool(self.job._lens.stages["open_index"][self._slot] != NONE)

    @property
    def is_runnable(self) -> bool:
        """Whether all its parents have ended. An executor sent earlier has to wait."""
        return not self.job._lens.stages["unended_parents"][self._slot]

    @property
    def remaining_work_s(self) -> float:
        return (self.tasks - self.ended_tasks) * self.task_s

    def fits(self, executor_class: int) -> bool:
        return bool(self._fits >> executor_class & 1)
