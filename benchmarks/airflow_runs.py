"""Replays, a what-if and deployed priorities against a real Airflow 3.x, for docs/airflow.md.

Usage: python -m benchmarks.airflow_runs AIRFLOW_ENVIRONMENT FOLDER

Four DAGs of sleeping tasks, one in each shape of the generated scientific workflows, share two
pools. Each exists three times: as `own`, which gets the priorities, as `default`, which does not,
and as `wider`, whose pools are larger. A round runs the four DAGs of one kind.
"""

import json
import os
import shutil
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from tests.real_airflow.server import Airflow
from workloads._generators.workflows import _SHAPES, _Graph
from workloads.draws import log_uniform

POOLS = {"own": (3, 2), "default": (3, 2), "wider": (4, 4)}
TASKS, MEAN_TASK_S, GAP_S, NOISE = 12, 10, 3, 0.15
HISTORY, REPEATS = 3, 5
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


def run_round(airflow, kind, number):
    """Rounds of one number have the same order of arrival, and the same times."""
    rng, shapes = np.random.default_rng([1, number]), designs()
    for shape in rng.permutation(list(shapes)):
        times = {name: usual_s * rng.lognormal(0, NOISE) for name, _, _, usual_s in shapes[shape]}
        airflow.trigger(f"{kind}.{shape}", f"round-{number}", times)
        time.sleep(GAP_S)
    airflow.wait_for_runs()
    print(time.strftime("%X"), kind, number, flush=True)
