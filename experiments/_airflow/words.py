"""A limit's name in Airflow's words, and how its users change it."""

from shlex import quote

from workloads.io.errors import counted

PARALLELISM = "parallelism"
_OF_A_DAG = ("max_active_tasks", "max_active_runs")


def title_of(limit: str) -> str:
    kind, _, name = limit.partition(":")
    if kind == "pool":
        return f"the pool {name}"
    if kind in _OF_A_DAG:
        return f"{kind} of {name}"
    return limit if limit == PARALLELISM else f"the limit {limit}"


def instruction(limit: str, size: int) -> str:
    kind, _, name = limit.partition(":")
    if kind == "pool":
        return f"give the pool {name} {counted(size, 'slot')} under Admin > Pools"
    if kind in _OF_A_DAG:
        return f"set `{kind}={size}` in the DAG {name}"
    if limit == PARALLELISM:
        return f"set `parallelism = {size}` under [core] in airflow.cfg"
    return f"set the limit {limit} to {size:,}"


def what_if_flag(limit: str, size: int) -> str:
    return f"--executors {size}" if limit == PARALLELISM else f"--limit {quote(f'{limit}={size}')}"
