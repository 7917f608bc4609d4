"""The priority weights that Airflow gives a job's stages."""

from workloads._model.jobs import Job


def _default_weights(job: Job) -> list[int]:
    """Airflow's rule `downstream`: 1 for the stage, and 1 for each of its descendants."""
    weights = [0] * len(job.stages)
    descendants: dict[int, int] = {}  # as bit masks
    for bit, position in enumerate(reversed(job.topological_order)):
        own = descendants.pop(position, 0) | 1 << bit
        weights[position] = own.bit_count()
        for parent in job.stages[position].parents:
            descendants[parent] = descendants.get(parent, 0) | own
    return weights


def recorded_weights(job: Job) -> list[int]:
    recorded = [stage.priority for stage in job.stages if stage.priority is not None]
    if len(recorded) == len(job.stages):
        return recorded
    pairs = zip(job.stages, _default_weights(job), strict=True)
    return [usual if stage.priority is None else stage.priority for stage, usual in pairs]
