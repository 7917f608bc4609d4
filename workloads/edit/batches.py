"""A microbatch model, whose batches share dbt's threads, as a stage for each batch.

The model keeps one thread. On it, the first batch runs before all others and the last after them.
Those between run on the other threads, or on its own if it is the only one.
"""

import re
from dataclasses import replace
from math import ceil

from workloads._model.jobs import Job

_BATCH = re.compile(r"(.*) \(batch ([0-9]+)\)")


def batch_names(model: str, batches: int) -> list[str]:
    """The last batch has the model's own name, since children wait for that."""
    return [*(f"{model} (batch {number})" for number in range(1, batches)), model]


def batch_seconds(model_s: float, batches: int, free_threads: int) -> float:
    return model_s / (2 + ceil((batches - 2) / max(free_threads, 1)))


def with_batches_for(job: Job, threads: int) -> Job:
    """Link the batches between the first and the last, so that few enough run at once."""
    at_once = max(threads - 1, 1)
    positions = {stage.name: position for position, stage in enumerate(job.stages)}
    stages = list(job.stages)
    for position, stage in enumerate(stages):
        if (batch := _BATCH.fullmatch(stage.name)) and batch[2] != "1":
            earlier = f"{batch[1]} (batch {max(int(batch[2]) - at_once, 1)})"
            if earlier in positions:
                stages[position] = replace(stage, parents=(positions[earlier],))
    return replace(job, stages=stages)
