"""The generated workloads. Shipped policies were trained on them, so their jobs must not change."""

import numpy as np

from workloads._generators.batch_trace import batch_job
from workloads._generators.queries import query_job
from workloads._generators.workflows import workflow_job
from workloads._io.errors import InputError, unknown_name
from workloads._model.workload import Workload

# Per name: what makes one job, the default number of jobs, and the move delay in seconds.
_GENERATORS = {
    "synthetic": (query_job, 150, 2.0),
    "workflows": (workflow_job, 120, 0.0),
    "batch-trace": (batch_job, 200, 0.0),
}
GENERATED = tuple(_GENERATORS)


def generate(name: str, jobs: int | None = None, seed: int = 0) -> Workload:
    """Make a workload of the kind `name`, one of `GENERATED`. The defaults give the built-in."""
    if name not in _GENERATORS:
        raise InputError(unknown_name("generated workload", name, GENERATED))
    make_job, default_jobs, move_delay_s = _GENERATORS[name]
    count = default_jobs if jobs is None else jobs
    if count < 1 or seed < 0:
        raise InputError(f"{name}: needs 1 or more jobs and a seed from 0, not {count} and {seed}")
    rng = np.random.default_rng([seed, GENERATED.index(name)])
    made = [make_job(number, rng) for number in range(count)]
    return Workload(made, name=name, format="built-in", executors=50, move_delay_s=move_delay_s)
