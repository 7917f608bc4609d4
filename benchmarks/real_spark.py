"""Compare the simulator's predictions with runs on real Spark, as docs/recording.md describes.

    sched-sim record tpch --scales 0.05,0.15,0.5,1.6 --warm-ups 2 --repeats 3 --out runs/tpch
    python benchmarks/real_spark.py runs/tpch

The runs resume after an interruption. Once all are there, this only reads their logs.
"""

import argparse
import multiprocessing
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path

import numpy as np

from agents import make_scheduler
from experiments._recording import spark, tpch
from experiments._recording.folder import WORKLOAD_FILE, read_logs
from experiments._recording.queries import Query
from experiments._recording.record import WARM_UP, Plan, recorded_workload
from experiments._systems.recorded_cluster import own_setup
from sched_sim import Cluster, Pool, Scenario
from workloads import Job, Workload, load
from workloads.edit.driver_time import DriverTime

REPEATS = 2
MIXES, QUERIES_PER_MIX, MIX_GAP_S = 4, 10, 0.1
APPLICATION = (1, 3, 5, 7, 10, 12, 13, 18)
POOLS = (Pool(name="a", weight=2), Pool(name="b", mode="fair"), Pool(name="c", min_share=1))
SIZES = ((2, 2), (1, 2), (1, 1))  # the application's task slots, and the cores that it may use
SEEDS = 20

Runs = dict[str, list[list[Job]]]  # by trial and repeat, with the jobs in the trial's order


@dataclass(frozen=True)
class Series:
    """Trials under one setting of Spark. A trial's queries run together, and trials in turn."""

    name: str
    trials: dict[str, Sequence[Query]]
    slots: int = 2
    mode: str = "fifo"
    repeats: int = REPEATS
    warm_ups: int = 1


def all_series(queries: Sequence[Query]) -> list[Series]:
    scales = sorted({query.attributes["scale"] for query in queries})
    large = [query for query in queries if query.attributes["scale"] in scales[-2:]]
    rng = np.random.default_rng(0)
    drawn = rng.permutation(len(large))[: MIXES * QUERIES_PER_MIX].reshape(MIXES, -1)
    mixes = {f"mix{number}": [large[i] for i in mix] for number, mix in enumerate(drawn)}
    alone = {query.name: [query] for query in reversed(queries)}
    middle = {q.name: [q] for q in queries if q.attributes["scale"] == scales[-2]}
    return [
        Series("alone", alone, warm_ups=2),
        Series("fifo", mixes),
        Series("fair", mixes, mode="fair"),
        Series("one-slot", middle, slots=1, repeats=1),
    ]


def label(trial: str, repeat: int, query: Query) -> str:
    return f"{trial} {repeat} {query.name}"


def finished_runs(series: Series, folder: Path) -> Runs:
    runs: Runs = defaultdict(list)
    logs = read_logs(folder / "checks" / series.name)
    logged = [{job.attributes.get("query"): job for job in log.jobs} for log in logs]
    for trial, queries in series.trials.items():
        for repeat in range(series.repeats):
            labels = [label(trial, repeat, query) for query in queries]
            whole = [jobs for jobs in logged if jobs.keys() >= set(labels)]
            runs[trial] += [[jobs[each] for each in labels] for jobs in whole[:1]]
    return runs


def run_series(series: Series, folder: Path, announce: Callable[[str], None]) -> None:
    done = finished_runs(series, folder)
    left = [(t, r) for r in range(series.repeats) for t in series.trials if len(done[t]) <= r]
    if not left:
        return
    announce(f"{series.name}: starting Spark")
    given = {
        "spark.scheduler.mode": series.mode.upper(),
        "spark.scheduler.allocation.file": write_pools(folder).resolve().as_uri(),
    }
    settings = spark.spark_settings(spark.LOCAL, series.slots, given)
    logs = folder / "checks" / series.name
    with spark.application(settings, logs, folder / spark.OUTPUT_FILE) as app:
        queries = [query for trial, _ in left for query in series.trials[trial]]
        for query in queries:
            app.prepare(query)
        cheap = {(query.stand_in or query).name: query.stand_in or query for query in queries}
        for query in [*cheap.values()] * series.warm_ups:
            announce(f"{series.name}: {WARM_UP}")
            app.run(query, WARM_UP)
        with ThreadPoolExecutor(QUERIES_PER_MIX) as threads:
            for trial, repeat in left:
                announce(f"{series.name}: {trial}, run {repeat + 1}")
                running = []
                for position, query in enumerate(series.trials[trial]):
                    time.sleep(MIX_GAP_S if position else 0)
                    pool = POOLS[position % len(POOLS)].name if series.mode == "fair" else None
                    name = label(trial, repeat, query)
                    running.append(threads.submit(app.run, query, name, pool))
                for future in running:
                    future.result()


def write_pools(folder: Path) -> Path:
    pools = "".join(
        f'<pool name="{pool.name}"><schedulingMode>{pool.mode.upper()}</schedulingMode>'
        f"<weight>{pool.weight:g}</weight><minShare>{pool.min_share}</minShare></pool>"
        for pool in POOLS
    )
    path = folder / "fairscheduler.xml"
    path.write_text(f"<allocations>{pools}</allocations>")
    return path


def application_log(folder: Path, slots: int, cpus: int) -> Workload | None:
    for log in read_logs(folder / "checks" / f"application-{slots}-{cpus}"):
        if sum(job.attributes["kind"] == "sql" for job in log.jobs) == len(APPLICATION):
            return log
    return None


def run_application(queries: Sequence[Query], folder: Path, slots: int, cpus: int) -> None:
    """One query after the other, with no warm-up. Needs a new process, for a new JVM."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cpus])
    settings = spark.spark_settings(spark.LOCAL, slots, {})
    logs = folder / "checks" / f"application-{slots}-{cpus}"
    with spark.application(settings, logs, folder / spark.OUTPUT_FILE) as app:
        for query in queries[-len(tpch.NUMBERS) :]:
            if int(str(query.attributes["query"])[1:]) in APPLICATION:
                app.run(query, query.name)


def run_missing(queries: Sequence[Query], folder: Path, announce: Callable[[str], None]) -> None:
    for series in all_series(queries):
        run_series(series, folder, announce)
    for slots, cpus in SIZES:
        if not application_log(folder, slots, cpus):
            announce(f"application: {slots} slots on {cpus} cores")
            spawn = multiprocessing.get_context("spawn")
            process = spawn.Process(target=run_application, args=(queries, folder, slots, cpus))
            process.start()
            process.join()


def recorded_queries(profiles: Workload, folder: Path) -> list[Query]:
    scales = {float(job.attributes["scale"]) for job in profiles.jobs}
    return tpch.tpch_queries(sorted(scales), tpch.NUMBERS, folder / "data")


def driver_without(query: float | str, jobs: Sequence[Job]) -> DriverTime:
    return DriverTime.fit(job for job in jobs if job.attributes["query"] != query)


def with_fitted_driver(jobs: Sequence[Job]) -> list[Job]:
    """Replace each job's driver time by a model that has seen no run of its query."""
    return [driver_without(job.attributes["query"], jobs).apply(job) for job in jobs]


def jcts_s(run: Sequence[Job]) -> np.ndarray:
    return np.array([job.attributes["recorded_jct_s"] for job in run])


def predicted_s(series: Series, profiles: Sequence[Job], arrivals_s: Sequence[float]) -> np.ndarray:
    """Each job's mean JCT over several seeds. Of the real run, only the arrivals are known."""
    pools = POOLS if series.mode == "fair" else ()
    jobs = [
        replace(job, arrival_s=at_s, attributes={"pool": POOLS[position % len(POOLS)].name})
        for position, (job, at_s) in enumerate(zip(profiles, arrivals_s, strict=True))
    ]
    cluster = Cluster(executors=series.slots, move_delay_s=0, reclaim=True, pools=pools)
    scenario = Scenario(Workload(jobs), cluster=cluster)
    runs = (scenario.run(make_scheduler(f"spark-{series.mode}"), seed) for seed in range(SEEDS))
    return np.mean([result.jct_s for result in runs], axis=0)


def errors(series: Series, runs: Runs, profiles: Sequence[Job]) -> np.ndarray:
    by_name = {job.name: job for job in profiles}
    found = []
    for trial, queries in series.trials.items():
        for run in runs[trial]:
            arrivals_s = [job.arrival_s or 0 for job in run]
            jobs = [by_name[query.name] for query in queries]
            found += list(predicted_s(series, jobs, arrivals_s) / jcts_s(run) - 1)
    return np.array(found)


def errors_with_own_tasks(series: Series, runs: Runs, profiles: Sequence[Job]) -> np.ndarray:
    """No prediction: with each run's task durations, only the scheduling and the driver can err."""
    found = []
    for trial, queries in series.trials.items():
        drivers = [driver_without(query.attributes["query"], profiles) for query in queries]
        for run in runs[trial]:
            jobs = [replace(d.apply(job), after=()) for d, job in zip(drivers, run, strict=True)]
            arrivals_s = [job.arrival_s or 0 for job in run]
            found += list(predicted_s(series, jobs, arrivals_s) / jcts_s(run) - 1)
    return np.array(found)


def variation(series: Series, runs: Runs) -> list[float]:
    """The errors when one real run is taken to predict another."""
    pairs = (pair for trial in series.trials for pair in permutations(runs[trial], 2))
    return [error for one, other in pairs for error in jcts_s(one) / jcts_s(other) - 1]


def most_at_once(run: Sequence[Job]) -> int:
    starts = np.array([job.arrival_s for job in run])
    return max(int(((starts <= at) & (at < starts + jcts_s(run))).sum()) for at in starts)


def print_row(title: str, series: Series, runs: Runs, profiles: Sequence[Job]) -> None:
    own = [run for trial in series.trials for run in runs[trial]]
    if not own:
        return
    fitted = errors(series, runs, with_fitted_driver(profiles))
    without = [replace(j, stages=[replace(s, delay_s=0) for s in j.stages]) for j in profiles]
    columns = fitted, variation(series, runs), errors_with_own_tasks(series, runs, profiles)
    shown = [
        f"{np.abs(column).mean():.1%}" if len(column) else ""
        for column in (*columns, errors(series, runs, without))
    ]
    facts = len(fitted), min(map(most_at_once, own)), f"{np.mean([*map(jcts_s, own)]):.2f} s"
    print("|", " | ".join(map(str, [title, *facts, f"{fitted.mean():+.1%}", *shown])), "|")


def report_queries(queries: Sequence[Query], profiles: Sequence[Job], folder: Path) -> None:
    print("| Runs | JCTs | At once | Mean JCT | Bias | Error | Spark | Own tasks | No driver |")
    alone, fifo, fair, one_slot = all_series(queries)
    runs = finished_runs(alone, folder)
    print_row("Alone", alone, runs, profiles)
    for scale in sorted({query.attributes["scale"] for query in queries}):
        trials = {q.name: [q] for q in queries if q.attributes["scale"] == scale}
        print_row(f"... at scale {scale:g}", replace(alone, trials=trials), runs, profiles)
    print_row("Mixes, FIFO", fifo, finished_runs(fifo, folder), profiles)
    print_row("Mixes, FAIR pools", fair, finished_runs(fair, folder), profiles)
    runs = finished_runs(one_slot, folder)
    print_row("Alone on one slot", one_slot, runs, profiles)
    two_slots = recorded_workload(Plan(queries, levels=[2]), folder).jobs
    print_row("... from the log of two", one_slot, runs, two_slots)


def report_application(folder: Path) -> None:
    print("\n| Slots | Cores | Real | Predicted from 2 slots on 2 cores | Error |")
    if not (recorded := application_log(folder, 2, 2)):
        return
    modelled = replace(recorded, jobs=with_fitted_driver(recorded.jobs))
    for slots, cpus in SIZES:
        if log := application_log(folder, slots, cpus):
            real_s = max([job.arrival_s for job in log.jobs] + jcts_s(log.jobs))
            cluster, scheduler = own_setup(replace(recorded, executors=slots))
            wall_s = Scenario(modelled, cluster=cluster).run(make_scheduler(scheduler)).makespan_s
            times = f"{real_s:.1f} s | {wall_s:.1f} s | {wall_s / real_s - 1:+.1%}"
            print(f"| {slots} | {cpus} | {times} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where `sched-sim record tpch` has recorded")
    folder = parser.parse_args().folder
    profiles = load(folder / WORKLOAD_FILE)
    queries = recorded_queries(profiles, folder)
    run_missing(queries, folder, lambda step: print(step, file=sys.stderr))
    report_queries(queries, profiles.jobs, folder)
    report_application(folder)


if __name__ == "__main__":
    main()
