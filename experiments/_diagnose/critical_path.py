"""The stages that decided a job's end in a run, and where their time went."""

from collections.abc import Iterator, Sequence

import numpy as np

from experiments._diagnose.diagnosis import JobTime, Step
from sched_sim import Result
from sched_sim.runs import peak_counts
from workloads import Stage

_STRAGGLER = 1.5  # times the stage's median task, as in Spark's speculation


def job_times(result: Result, numbers: Sequence[int], last: int | None = None) -> Iterator[JobTime]:
    """The paths lead to the stage at the position `last`, or else to the one that ended last."""
    assert result.task_log is not None
    assert result.transfers is not None
    log, transfers = (_ByStage(rows) for rows in (result.task_log, result.transfers))
    for number in numbers:
        job, arrival_s = result.jobs[number], float(result.arrival_s[number])
        tasks, moved = (rows.of(number, len(job.stages)) for rows in (log, transfers))
        ends_s = [float(own["end_s"].max()) for own in tasks]
        # Of stages that end together, the one furthest down, so that an empty one is not lost.
        position: int | None = max(reversed(job.topological_order), key=ends_s.__getitem__)
        position, steps = position if last is None else last, []
        while position is not None:
            stage = job.stages[position]
            parent = _awaited(result, stage, ends_s, tasks, moved[position])
            from_s = arrival_s if parent is None else ends_s[parent]
            ready_s = max((ends_s[p] for p in stage.parents), default=arrival_s) + stage.delay_s
            slots = _slots_for(stage, result)
            split = _split(tasks[position], moved[position], from_s, ready_s, stage.delay_s, slots)
            name, seconds = job.stage_label(position), round(ends_s[position] - from_s, 6)
            steps.append(Step(stage=name, position=position, seconds=seconds, **split))
            position = parent
        totals = {key: round(sum(getattr(step, key) for step in steps), 6) for key in split}
        jct_s = round(max(ends_s) - arrival_s, 6)
        yield JobTime(
            number=number, name=job.name, jct_s=jct_s, critical_path=steps[::-1], **totals
        )


class _ByStage:
    def __init__(self, rows: np.ndarray) -> None:
        self._rows = rows[np.lexsort([rows["stage"], rows["job"]])]
        self._jobs = self._rows["job"].copy()

    def of(self, job: int, stages: int) -> list[np.ndarray]:
        own = self._rows[slice(*np.searchsorted(self._jobs, [job, job + 1]))]
        return np.split(own, np.searchsorted(own["stage"], np.arange(1, stages)))


def _awaited(
    result: Result,
    stage: Stage,
    ends_s: Sequence[float],
    tasks: Sequence[np.ndarray],
    transfers: np.ndarray,
) -> int | None:
    """The parent that ended last, unless the data of another arrived later still."""
    last = max(stage.parents, key=ends_s.__getitem__, default=None)
    if last is None or not len(transfers) or getattr(result.cluster.network, "fetch", False):
        return last
    latest = transfers[transfers["end_s"].argmax()]
    if latest["end_s"] <= ends_s[last] + stage.delay_s:
        return last
    senders = [
        (size, parent)
        for parent, size in zip(stage.parents, stage.input_bytes, strict=False)
        if latest["start_s"] in tasks[parent]["end_s"]
    ]
    return max(senders, default=(0, last))[1]


def _slots_for(stage: Stage, result: Result) -> int:
    classes = list(zip(result.cluster.classes, peak_counts(result.cluster), strict=True))
    named = [pair for pair in classes if pair[0].name and pair[0].name == stage.runs_on]
    return sum(
        count
        for kind, count in named or classes
        if stage.cpu <= (kind.cpu or np.inf) and stage.memory <= (kind.memory or np.inf)
    )


def _split(
    tasks: np.ndarray,
    transfers: np.ndarray,
    from_s: float,
    ready_s: float,
    delay_s: float,
    slots: int,
) -> dict[str, float]:
    """At each moment, the stage could use a slot for every task that is left, up to all there are.

    The share of those that run is work, the share that awaits data is transfers, and the rest is
    queueing. Once all tasks would have ended if none were a straggler, the time is theirs.
    """
    starts_s, ends_s = tasks["start_s"], tasks["end_s"]
    taken_s = ends_s - starts_s
    usual_s = np.sort(taken_s)[(len(tasks) - 1) // 2]
    tail_s = np.where(taken_s > _STRAGGLER * usual_s, starts_s + usual_s, ends_s).max()
    ready_s = min(ready_s, starts_s.min())
    moments = [
        starts_s,
        ends_s,
        transfers["start_s"],
        transfers["end_s"],
        np.array([ready_s, tail_s]),
    ]
    edges_s = np.unique(np.concatenate(moments).clip(ready_s, tail_s))

    def passed(times_s: np.ndarray) -> np.ndarray:
        return np.searchsorted(np.sort(times_s), edges_s[:-1], "right")

    ended = passed(ends_s)
    wanted, running = np.clip(len(tasks) - ended, 1, slots), passed(starts_s) - ended
    awaiting = passed(transfers["start_s"]) - passed(transfers["end_s"])
    running, awaiting = np.minimum(running, wanted), np.clip(wanted - running, 0, awaiting)
    work_s, transfers_s = (np.diff(edges_s) @ (count / wanted) for count in (running, awaiting))
    driver_s = min(delay_s, ready_s - from_s)
    split = {
        "queueing_s": tail_s - ready_s - work_s - transfers_s,
        "driver_s": driver_s,
        "transfers_s": transfers_s + ready_s - from_s - driver_s,
        "stragglers_s": ends_s.max() - tail_s,
        "work_s": work_s,
    }
    return {key: max(round(float(seconds), 6), 0.0) for key, seconds in split.items()}
