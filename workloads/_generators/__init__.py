"""The generated workloads. Shipped policies were trained on them, so their jobs must not change."""

from functools import partial

import numpy as np

from workloads._generators.batch_trace import batch_job
from workloads._generators.queries import query_job
from workloads._generators.random_style import random_style, styled_job
from workloads._generators.task_graphs import (
    equal_machines,
    random_network,
    small_graph_job,
    task_graph_job,
)
from workloads._generators.workflows import workflow_job
from workloads._model.workload import Workload
from workloads.io.errors import InputError, unknown_name

# Per name: what makes one job, the default number of jobs, and the move delay in seconds.
_GENERATORS = {
    "synthetic": (query_job, 150, 2.0),
    "workflows": (workflow_job, 120, 0.0),
    "batch-trace": (batch_job, 200, 0.0),
}
GENERATED = (*_GENERATORS, "task-graphs", "random", "small-graphs")


def generate(name: str, jobs: int | None = None, seed: int = 0) -> Workload:
    """Make a workload of the kind `name`, one of `GENERATED`. The defaults give the built-in."""
    if name not in GENERATED:
        raise InputError(unknown_name("generated workload", name, GENERATED))
    if (jobs is not None and jobs < 1) or seed < 0:
        raise InputError(f"{name}: needs 1 or more jobs and a seed from 0, not {jobs} and {seed}")
    rng = np.random.default_rng([seed, GENERATED.index(name)])
    if name in _GENERATORS:
        network, (make_job, default_jobs, move_delay_s) = None, _GENERATORS[name]
    elif name == "random":
        network, default_jobs, move_delay_s = None, 40, 0.0
        make_job = partial(styled_job, random_style(rng))
    elif name == "small-graphs":
        network = equal_machines(rng)
        make_job, default_jobs, move_delay_s = partial(small_graph_job, network), 90, 0.0
    else:
        network = random_network(rng)
        make_job, default_jobs, move_delay_s = partial(task_graph_job, network), 140, 0.0
    made = [make_job(number, rng) for number in range(jobs or default_jobs)]
    executors = len(network.speeds) if network else 50
    return Workload(made, name, "built-in", executors, move_delay_s, network=network)
