"""Replays, a what-if and deployed priorities against a real Airflow 3.x, for docs/airflow.md.

Usage: python -m benchmarks.airflow_runs AIRFLOW_ENVIRONMENT FOLDER

Four DAGs of sleeping tasks, one in each shape of the generated scientific workflows, share two
pools. Each exists three times: as `own`, which gets the priorities, as `default`, which does not,
and as `wider`, whose pools are larger. A round runs the four DAGs of a kind. `own` and `default`
run side by side, each in its own pools, so that both meet the same load on the machine.
"""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from sched_sim import Cluster, Limit, Scenario
from tests.real_airflow.server import Airflow
from workloads import load, save
from workloads._generators.workflows import _SHAPES, _Graph
from workloads.draws import log_uniform

POOLS = {"own": (3, 2), "default": (3, 2), "wider": (4, 4)}
TASKS, MEAN_TASK_S, GAP_S, NOISE = 12, 10, 3, 0.15
HISTORY, REPEATS, WHAT_IFS = 3, 5, 2
DAG_FILE = """
import json, pathlib, time
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, get_parsing_context

def sleep(dag_run, ti):
    time.sleep(dag_run.conf[ti.task_id])

for name, tasks in json.loads(pathlib.Path(__file__).with_suffix(".json").read_text()).items():
    if get_parsing_context().dag_id in (None, name):
        with DAG(name, schedule=None):
            made = [PythonOperator(task_id=t, python_callable=sleep, pool=p) for t, p, _ in tasks]
            for task, (_, _, parents) in zip(made, tasks):
                task << [made[parent] for parent in parents]
"""


def designs():
    """For each shape, its tasks as (name, pool's number, parents, usual seconds)."""
    rng, found = np.random.default_rng(0), {}
    for shape, build in _SHAPES.items():
        graph = _Graph()
        build(graph, TASKS, rng)
        programs = defaultdict(lambda: (log_uniform(rng, 0.15, 4), int(rng.random() < 0.4)))
        times = np.array([programs[name][0] * rng.lognormal(0, 0.45) for name, _ in graph.stages])
        times *= MEAN_TASK_S / times.mean()
        found[shape] = [
            (f"{name}-{at}", programs[name][1], parents, float(times[at]))
            for at, (name, parents) in enumerate(graph.stages)
        ]
    return found


def write_dags(home):
    dags = {
        f"{kind}.{shape}": [(name, f"{kind}-{pool}", parents) for name, pool, parents, _ in tasks]
        for kind in POOLS
        for shape, tasks in designs().items()
    }
    (home / "dags").mkdir(parents=True)
    (home / "dags" / "sleepers.py").write_text(DAG_FILE)
    (home / "dags" / "sleepers.json").write_text(json.dumps(dags))


def run_round(airflow, kinds, number):
    """Rounds of one number have the same order of arrival, and the same times."""
    rng, shapes = np.random.default_rng([1, number]), designs()
    for shape in rng.permutation(list(shapes)):
        times = {name: usual_s * rng.lognormal(0, NOISE) for name, _, _, usual_s in shapes[shape]}
        for kind in kinds:
            airflow.trigger(f"{kind}.{shape}", f"round-{number}", times)
        time.sleep(GAP_S)
    airflow.wait_for_runs()
    print(time.strftime("%X"), kinds, number, flush=True)


def only(workload, kind, rounds):
    names = {f"{kind}.{shape}/round-{number}" for shape in _SHAPES for number in rounds}
    return replace(workload, jobs=[job for job in workload.jobs if job.name in names])


def real_s(workload):
    return np.mean([job.attributes["recorded_jct_s"] for job in workload.jobs])


def simulated_s(workload, limits=()):
    return Scenario(workload, cluster=Cluster(limits=limits)).run("airflow").mean_jct_s


def deploy(airflow, history, folder):
    save(only(history, "own", range(HISTORY)), folder / "history.json")
    command = ["deploy", "--workload", folder / "history.json", "--out", folder / "priorities"]
    subprocess.run(["sched-sim", *command], check=True)
    airflow.install(folder / "priorities")


def report(before, after):
    """`before` was read when the priorities were fitted, and `after` at the end."""
    repeats = range(HISTORY, HISTORY + REPEATS)
    for kind, rounds in (("own", range(HISTORY)), ("default", repeats), ("own", repeats)):
        runs = only(after, kind, rounds)
        print(f"Replay of {kind} {rounds}: {simulated_s(runs):.1f} s, real {real_s(runs):.1f} s")
    limits = [Limit(name=f"pool:own-{at}", capacity=n) for at, n in enumerate(POOLS["wider"])]
    own, wider = only(before, "own", range(WHAT_IFS)), only(after, "wider", range(WHAT_IFS))
    print(f"Wider pools: {simulated_s(own, limits):.1f} s, real {real_s(wider):.1f} s")
    for rounds in (*([number] for number in repeats), repeats):
        default_s, own_s = (real_s(only(after, kind, rounds)) for kind in ("default", "own"))
        print(
            f"Priorities {rounds}: {default_s:.1f} to {own_s:.1f} s, {own_s / default_s - 1:+.1%}"
        )


def main(environment, folder):
    write_dags(folder / "home")
    airflow = Airflow(environment, folder / "home", parallelism=12)
    with airflow.running():
        for kind, sizes in POOLS.items():
            for number, slots in enumerate(sizes):
                airflow.add_pool(f"{kind}-{number}", slots)
        for number in range(HISTORY):
            run_round(airflow, ["own"], number)
        os.environ.update(airflow.credentials)
        before = load(airflow.address)
    deploy(airflow, before, folder)
    with airflow.running():
        for number in range(HISTORY, HISTORY + REPEATS):
            run_round(airflow, ["default", "own"][:: 1 if number % 2 else -1], number)
        for number in range(WHAT_IFS):
            run_round(airflow, ["wider"], number)
        os.environ.update(airflow.credentials)
        report(before, load(airflow.address))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).absolute())
