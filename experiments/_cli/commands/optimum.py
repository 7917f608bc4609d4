from typing import Annotated, Any

from experiments._cli.options import Json, Params, ScenarioFlags, Schedulers, option
from experiments._cli.terminal import Terminal
from experiments._text import Table, number


def optimum(
    terminal: Terminal,
    schedulers: Schedulers = None,
    params: Params = None,
    instances: Annotated[int, option("Batches to solve. Default: 50.", "N")] = 50,
    jobs: Annotated[int, option("Jobs in a batch. Default: 4.", "N")] = 4,
    executors: Annotated[int, option("Task slots. Default: 4.", "N")] = 4,
    workload: Annotated[
        str | None, option("Small jobs with fixed durations. Default: generated ones.", "SOURCE")
    ] = None,
    seed: Annotated[int, option("Fixes the batches. Default: 0.", "N")] = 0,
    as_json: Json = False,
) -> None:
    """Measure each scheduler's gap to the exact optimum.

    CP-SAT solves small batches on identical executors without a move delay. It needs the extra
    `optimum`.
    """
    from experiments._cli import inputs
    from experiments._compare.compare import (
        configured_schedulers,
        default_schedulers,
    )
    from experiments._optimum.gaps import measure_gaps, small_jobs
    from sched_sim import Cluster, Scenario
    from workloads import InputError, batch

    if instances < 1:
        raise InputError(f"--instances must be at least 1, not {instances}")
    source = small_jobs() if workload is None else inputs.read_source(terminal, workload, None)
    cluster = Cluster(executors=executors, move_delay_s=0)
    scenario = Scenario(source, batch(jobs), cluster, seed)
    names = inputs.names_in(schedulers or "") or default_schedulers(scenario)
    config = inputs.config_from(terminal, ScenarioFlags(), inputs.parameter_overrides(params))
    with terminal.progress("Solving") as report:
        built = configured_schedulers(scenario, config, names)
        gaps = measure_gaps(scenario, built, instances, report)
    rows = [
        *gaps["schedulers"].items(),
        ("(optimum)", gaps["optimum"]),
        ("(lower bound)", gaps["lower_bound"]),
    ]
    heading = ["scheduler", "mean JCT (s)", "mean gap", "95% interval", "largest gap", "optimal"]
    best, nearest = min(gaps["schedulers"].items(), key=lambda pair: pair[1]["mean_gap"])
    answer = (
        f"{best} comes nearest: on average, its mean job completion time (JCT) is "
        f"{nearest['mean_gap']:.1%} above the optimum, and at worst {nearest['largest_gap']:.1%}. "
        "The optimum knows every duration, so part of that is out of any scheduler's reach."
    )
    table = Table([heading, *([name, *_cells(row)] for name, row in rows)])
    terminal.answer(gaps, [answer, table], as_json)


def _cells(row: dict[str, Any]) -> list[str]:
    return [
        number(row["mean_jct_s"]),
        f"{row['mean_gap']:.1%}",
        " to ".join(f"{end:.1%}" for end in row["mean_gap_interval"] or ()),
        f"{row['largest_gap']:.1%}",
        f"{row['optimal_instances']} of {len(row['per_instance_mean_jct_s'])}",
    ]
