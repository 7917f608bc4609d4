"""What a scheduler may know of a job from earlier runs of the same query."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from heapq import heappop, heappush

from workloads._model.jobs import Job, Stage

RUNS_KEPT = 5


def stages_by_fingerprint(job: Job) -> dict[str, Stage]:
    fingerprints = str(job.attributes.get("stage_fingerprints", "")).split()
    if len(fingerprints) != len(job.stages):
        return {}
    return dict(zip(fingerprints, job.stages, strict=True))


def with_earlier_runs(jobs: Sequence[Job]) -> list[Job]:
    """Give each stage its times in the last runs that had ended when its job arrived.

    The jobs are in the order of arrival. Runs of the very same query count if there are any, and
    otherwise those of the same shape.
    """
    runs: dict[str, deque[dict[str, Stage]]] = defaultdict(lambda: deque(maxlen=RUNS_KEPT))
    running: list[tuple[float, int]] = []
    informed = []
    for position, job in enumerate(jobs):
        arrival_s = job.arrival_s or 0.0
        while running and running[0][0] <= arrival_s:
            ended = jobs[heappop(running)[1]]
            for key in _keys(ended):
                runs[key].append(stages_by_fingerprint(ended))
        same, alike = (runs[key] for key in _keys(job))
        fingerprints = str(job.attributes["stage_fingerprints"]).split()
        stages = [
            replace(stage, earlier_runs_s=_times_s(same or alike, fingerprint))
            for stage, fingerprint in zip(job.stages, fingerprints, strict=True)
        ]
        attributes = {**job.attributes, "earlier_runs": len(same or alike)}
        informed.append(replace(job, stages=stages, attributes=attributes))
        end_s = round(arrival_s + float(job.attributes["recorded_jct_s"]), 3)
        heappush(running, (end_s, position))
    return informed


def _keys(job: Job) -> tuple[str, str]:
    fingerprint = str(job.attributes["fingerprint"])
    return fingerprint, fingerprint.partition("/")[0]


def _times_s(runs: Sequence[dict[str, Stage]], fingerprint: str) -> tuple[float, ...]:
    return tuple(
        round(run[fingerprint].duration.nominal_s, 6) for run in runs if fingerprint in run
    )
