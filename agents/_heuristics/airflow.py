"""Airflow's order: the highest weight, then the earliest logical date, then the lowest index."""

from collections.abc import Mapping
from math import inf

import numpy as np

from sched_sim.jit.kernels import kernel
from sched_sim.jit.tables import Row, Table, Tables, array_of, record, rows
from sched_sim.kernel_api import (
    NONE,
    Answer,
    State,
    counted_executors,
    fits_offer,
    is_runnable,
    needs_room,
    open_stage_slot,
    send,
    wait,
)
from sched_sim.runs import Adapter, CompiledScheduler, Viewer
from workloads import InputError, Job
from workloads.priorities import recorded_weights

Priorities = Mapping[str, Mapping[str, int]]


@record
class DagRun(Row):
    is_known: int
    logical_date: float


class Weights(Tables):
    runs: Table[DagRun]  # by the job's spec
    weights: Table[float]  # by the stage's spec


@kernel
def _choose_heaviest(s: State, known: Weights) -> Answer:
    best, best_key = NONE, (0.0, 0.0, 0, 0, 0)
    for job_index in range(s.meta.open_jobs):
        job = s.jobs[s.job_lists[job_index].open]
        if job.spec >= len(known.runs) or not known.runs[job.spec].is_known:
            return needs_room()
        date = known.runs[job.spec].logical_date
        for index in range(job.open_stages):
            slot = open_stage_slot(s, job, index)
            stage = s.stages[slot]
            if is_runnable(stage) and fits_offer(s, stage):
                map_index = stage.started + stage.claims if stage.tasks > 1 else -1
                key = (-known.weights[stage.spec], date, map_index, job.rank, stage.position)
                if best == NONE or key < best_key:
                    best, best_key = slot, key
    if best == NONE:
        return wait()
    return send(best, counted_executors(s, s.stages[best].job) + 1, NONE, False)


class _AirflowAdapter(Adapter):
    scans = True

    def __init__(self, viewer: Viewer, priorities: Priorities) -> None:
        self._known, self._priorities = Weights(runs=rows(DagRun), weights=np.zeros(0)), priorities
        super().__init__(viewer, _choose_heaviest, self._known)

    def make_room(self) -> None:
        state, known = self.viewer.state, self._known
        known.reserve(runs=len(state.job_specs), weights=len(state.stage_specs))
        slots = array_of(state.job_lists)["active"][: state.meta.active_jobs]
        specs = array_of(state.jobs)["spec"][slots]
        for spec in specs[array_of(known.runs)["is_known"][specs] == 0].tolist():
            job, first = self.viewer.engine.catalogue[spec], state.job_specs[spec].first_stage
            given = self._priorities.get(str(job.attributes.get("dag", job.name)), {})
            pairs = zip(job.stages, recorded_weights(job), strict=True)
            weights = [given.get(stage.name, weight) for stage, weight in pairs]
            array_of(known.weights)[first : first + len(weights)] = weights
            known.runs[spec] = DagRun(is_known=True, logical_date=_logical_date(job))


def _logical_date(job: Job) -> float:
    """PostgreSQL sorts runs without one last. Jobs from elsewhere go by their arrival."""
    date = job.attributes.get("logical_date_s", inf)
    return inf if isinstance(date, str) else date


class Airflow(CompiledScheduler):
    """The task with the highest priority weight. Where none is recorded, it is Airflow's default.

    `priorities` replace weights, by the name of the DAG and then of the task.
    """

    def __init__(self, priorities: Priorities | None = None) -> None:
        self._priorities = {} if priorities is None else priorities
        if not isinstance(self._priorities, Mapping) or not all(
            isinstance(tasks, Mapping) and all(isinstance(w, int) for w in tasks.values())
            for tasks in self._priorities.values()
        ):
            raise InputError("priorities must be whole numbers, by DAG and then by task")

    def adapter(self, viewer: Viewer) -> Adapter:
        return _AirflowAdapter(viewer, self._priorities)
