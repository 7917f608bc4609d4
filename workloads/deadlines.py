"""Deadlines of single stages. They are attributes of the job, in seconds from its arrival.

For a job that waits for others, they count from its stated arrival, so that they stay by the clock.
"""

from workloads._model.jobs import STAGE_DEADLINE, Job


def stage_deadlines_s(job: Job) -> dict[int, float]:
    """By the stages' positions."""
    if not any(key.startswith(STAGE_DEADLINE) for key in job.attributes):
        return {}
    keys = (STAGE_DEADLINE + job.stage_label(position) for position in range(len(job.stages)))
    found = enumerate(map(job.attributes.get, keys))
    return {position: float(due_s) for position, due_s in found if due_s is not None}


def has_deadline(job: Job) -> bool:
    return "deadline_s" in job.attributes or bool(stage_deadlines_s(job))
