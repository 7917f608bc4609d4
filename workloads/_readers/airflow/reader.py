"""From Airflow's answers to a workload: a DAG run is a job, and a task a stage."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from xxhash import xxh32_hexdigest

from workloads._model.jobs import Job
from workloads._model.workload import Workload
from workloads._readers.airflow.answers import Dag, History, Instance, has_ended
from workloads._readers.airflow.runs import ACTIVE_RUNS, ACTIVE_TASKS, POOL, DagRun, Graph, seconds
from workloads._readers.airflow.slots import PARALLELISM, Usage, Waits
from workloads.history import with_earlier_runs
from workloads.io.errors import InputError, counted, located, quoted
from workloads.limits import MAX_CAPACITY
from workloads.recorded import RecordedLimit

_USUAL_ACTIVE = 16  # Airflow's default for both max_active_tasks and max_active_runs
_ENDED = {"success", "failed", "skipped", "upstream_failed", "removed"}
_SOON_S = 60.0
_NO_GRAPH, _CHANGED = "without the tasks of their DAG", "from before their DAG changed shape"


def as_workload(history: History, name: str) -> Workload:
    if not history.instances:
        raise InputError("has no task instances of DAG runs that have ended")
    is_limited_per_run = not any(each.execution_date for each in history.instances.values())
    by_run: dict[tuple[str, str], list[Instance]] = defaultdict(list)
    for instance in history.instances.values():
        by_run[instance.dag_id, instance.dag_run_id].append(instance)
    everything = [DagRun(own, history, is_limited_per_run) for own in by_run.values()]
    graphs = {}
    for dag, tasks in history.graphs.items():
        with located(f"DAG {quoted(dag)}"):
            graphs[dag] = Graph(tasks)
    skipped = Counter(
        "without task instances" if has_ended(run) else "that have not ended"
        for key, run in history.runs.items()
        if key not in by_run
    )
    runs, doubts = [], dict[str, str]()
    for run in everything:
        if reason := _why_left_out(run, history, graphs.get(run.dag), doubts):
            skipped[reason] += 1
        else:
            runs.append(run)
    if not runs and doubts:
        raise InputError(next(iter(doubts.values())))
    if not runs:
        return Workload([], name, skipped=skipped)  # which refuses, with the reasons
    _set_arrivals(runs, history)
    runs.sort(key=lambda run: (run.arrival_s, run.dag, run.run_id))
    for run in runs:
        run.link(graphs[run.dag])
    usage = Usage(each for run in everything for each in run.tries)
    warnings = [*history.warnings, *doubts.values()]
    capacities = _capacities(everything, history, usage, warnings)
    waits = Waits([each for run in runs for each in run.tries], usage, capacities)
    zero_s = runs[0].arrival_s
    jobs = [_job(run, graphs[run.dag], waits, zero_s) for run in runs]
    used = {limit for job in jobs for stage in job.stages for limit in (*stage.holds, job.limit)}
    return Workload(
        with_earlier_runs(jobs),
        name,
        "airflow",
        waits.parallelism,
        skipped=dict(skipped),
        notes=(*history.notes, *_notes(waits, zero_s)),
        warnings=(*warnings, *_warnings(runs, waits)),
        limits=tuple(
            RecordedLimit(limit, capacity, is_limited_per_run and limit.startswith(ACTIVE_TASKS))
            for limit, capacity in sorted(capacities.items())
            if limit in used
        ),
        reaction_s=waits.reaction_s,
    )


def _why_left_out(
    run: DagRun, history: History, graph: Graph | None, doubts: dict[str, str]
) -> str | None:
    """`doubts` gets a sentence for each DAG whose runs do not match its tasks."""
    record, dag = history.runs.get((run.dag, run.run_id)), f"DAG {quoted(run.dag)}"
    if not (has_ended(record) if record else run.last_states <= _ENDED):
        return "that have not ended"
    if not run.tries:
        return "in which no task ran"
    if graph is None:
        doubts[run.dag] = f"{dag} has no edges: the answer to dags/{run.dag}/tasks is missing"
        return _NO_GRAPH
    if gone := run.tasks.keys() - graph.tasks.keys():
        doubts[run.dag] = (
            f"{dag} has changed shape: it no longer has the task {quoted(min(gone))}, so the runs "
            "with it are left out"
        )
        return _CHANGED
    if record and (seconds(record.start_date) or 0) > run.first_s + _SOON_S:
        return "that were cleared and run again"
    if added := graph.tasks.keys() - run.task_ids:
        doubts.setdefault(
            run.dag,
            f"{dag} has changed shape: some runs lack its task {quoted(min(added))}, and are "
            "read with today's edges",
        )
    return None


def _set_arrivals(runs: Sequence[DagRun], history: History) -> None:
    """A run arrives when it is created, unless it then waited for more than max_active_runs.

    Airflow 2 does not tell that time, which for a manual run is usually its logical date.
    """
    by_dag, created_s = defaultdict(list), {}
    for run in runs:
        by_dag[run.dag].append(run)
        record = history.runs.get((run.dag, run.run_id))
        run.start_s = min((record and seconds(record.start_date)) or run.first_s, run.first_s)
        created_s[run] = (record and seconds(record.queued_at)) or run.logical_s or run.start_s
    for dag, own in by_dag.items():
        most = history.dags.get(dag, Dag(dag)).max_active_runs or _USUAL_ACTIVE
        starts_s, ends_s = sorted(r.start_s for r in own), sorted(r.end_s for r in own)
        for run in own:
            at_s = min(created_s[run], run.start_s)
            ahead = bisect_left(starts_s, at_s + _SOON_S) - bisect_right(ends_s, at_s)
            run.arrival_s = at_s if run.start_s <= at_s + _SOON_S or ahead >= most else run.start_s


def _capacities(
    runs: Sequence[DagRun], history: History, usage: Usage, warnings: list[str]
) -> dict[str, int]:
    """Today's settings. One that is unknown, or that some task does not fit, is its peak."""
    stated: dict[str, int | None] = {
        POOL + name: MAX_CAPACITY if pool.slots < 0 else pool.slots
        for name, pool in history.pools.items()
    }
    capacities = {}
    for name in {run.dag for run in runs}:
        dag = history.dags.get(name, Dag(name))
        stated[ACTIVE_TASKS + name] = dag.max_active_tasks
        capacities[ACTIVE_RUNS + name] = max(dag.max_active_runs or _USUAL_ACTIVE, 1)
    widest: dict[str, int] = defaultdict(int)
    for (limit, _), amount in {hold for run in runs for each in run.tries for hold in each.holds}:
        widest[limit] = max(widest[limit], amount)
    for limit, amount in sorted(widest.items()):
        peak, capacity = max(usage.peaks[limit], amount), stated.get(limit)
        if capacity is None and limit.startswith(ACTIVE_TASKS):
            capacity = max(peak, _USUAL_ACTIVE)
        elif capacity is None or capacity < amount:
            today = "is not among the pools" if capacity is None else f"is {capacity} today"
            warnings.append(f"{limit} {today}, so it gets the most that was held, {peak}")
            capacity = peak
        elif peak > capacity:
            warnings.append(f"{limit} is {capacity} today, but the runs held up to {peak} of it")
        capacities[limit] = min(capacity, MAX_CAPACITY)
    return capacities


def _job(run: DagRun, graph: Graph, waits: Waits, zero_s: float) -> Job:
    name = f"{run.dag}/{run.run_id}"
    with located(f"run {quoted(name)}"):
        stages = run.stages(graph, waits)
    names = " ".join("_".join(stage.name.split()) or "_" for stage in stages)
    optional: Mapping[str, float | None] = {
        "logical_date_s": run.logical_s,
        "dag_weight": graph.own_weight,
    }
    attributes: dict[str, float | str] = {
        "dag": run.dag,
        "query": run.dag,
        "fingerprint": f"{run.dag}/{xxh32_hexdigest(names.encode(errors='replace'))}",
        "stage_fingerprints": names,
        "recorded_jct_s": round(run.end_s - run.arrival_s, 6),
        **{key: value for key, value in optional.items() if value is not None},
    }
    arrival_s = round(run.arrival_s - zero_s, 6)
    return Job(name, stages, arrival_s, attributes, limit=ACTIVE_RUNS + run.dag)


def _notes(waits: Waits, zero_s: float) -> Iterator[str]:
    yield f"time 0 is {datetime.fromtimestamp(zero_s, UTC):%Y-%m-%d %H:%M:%S} UTC"
    yield f"the scheduler took {waits.reaction_s:.2g} s on average to queue a task that could run"
    how = "as tasks waited at that many" if waits.is_parallelism_seen else "as it was never reached"
    yield f"{PARALLELISM[0]} is taken to be {waits.parallelism}, {how}; --executors sets it"


def _warnings(runs: Sequence[DagRun], waits: Waits) -> Iterator[str]:
    if missing := sum(run.missing_tries for run in runs):
        yield (
            f"earlier tries of {counted(missing, 'task instance')} are missing, so their time "
            "counts as a delay; they are under taskInstances/TASK/tries"
        )
    if broken := [(run.dag, *edge) for run in runs for edge in sorted(run.broken_edges)]:
        dag, parent, child = map(quoted, broken[0])
        yield (
            f"{counted(len(broken), 'edge')} did not hold in a run, such as {parent} to {child} "
            f"in {dag}: the DAG has changed shape, or maps a task group. They are left out there"
        )
    if waits.unexplained > sum(len(run.tries) for run in runs) / 20:
        yield (
            f"{counted(waits.unexplained, 'task')} waited though no known limit was full, so "
            "replays may be too quick: a pool was smaller then, or the scheduler fell behind"
        )
