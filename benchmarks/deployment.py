"""Measure the plug-in on real Spark against FIFO and FAIR, as docs/deployment.md describes.

    python benchmarks/deployment.py runs/deployment sleeping

The other cases are warm-up and tpch. The runs resume after an interruption. Once all are there,
this only reads their results.
"""

import argparse
import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from one_jvm import JMX, ClassPath, metric
from scipy import stats

from agents import make_scheduler
from agents._live.build import compile_java, find_spark
from agents._live.deployment import deploy
from experiments._recording import spark, tpch
from sched_sim import Cluster, Scenario
from workloads import Job, Recorded, Workload, load
from workloads.io.files import write_atomically

SEEDS = range(5)
SCHEDULERS = {
    "FIFO": "fifo",
    "FAIR": "spark-fair",
    "least-work": "least-work",
    "learned": "learned",
}
PROFILE_RUNS = 3
TEMPLATES, LARGEST, TASK_MS = 10, 37, 150
TPCH_SCALES, TPCH_QUERIES = (0.05, 0.5), (3, 6, 12, 14)
METRICS = ("decisions", "policyDecisions", "decisionMedianMicros", "decisionP99Micros")

Stream = list[tuple[float, str, float]]  # each job's arrival, template, and factor on its tasks
Submit = Callable[[str, float, str | None], None]  # runs a template, with a factor and in a pool


@dataclass(frozen=True)
class Case:
    """A stream has each template `repeats` times. `spread` varies the sleep between runs."""

    slots: int
    load: float
    repeats: int
    spread: float = 0.0
    warm_up_s: float = 0.0
    sleeps: bool = True


CASES = {
    "sleeping": Case(8, 0.8, 8, spread=0.2),
    "warm-up": Case(8, 0.7, 7, spread=0.2, warm_up_s=0.05),
    "tpch": Case(2, 0.8, 3, sleeps=False),
}


def sleeping_templates() -> dict[str, list[tuple[int, np.ndarray]]]:
    """Each stage's child and its tasks' times in ms: a scan or a join of two, then a last stage."""
    rng = np.random.default_rng(0)
    templates = {}
    for number, size in enumerate(np.geomspace(1, LARGEST, TEMPLATES)):
        shape = [(1, 0.7)] if size < 4 else [(2, 0.45), (2, 0.2), (3, 0.3)]
        counts = [(child, max(round(3 * size * share), 1)) for child, share in shape]
        stages = [*counts, (-1, max(round(3 * size) - sum(count for _, count in counts), 1))]
        templates[f"template-{number}"] = [
            (child, TASK_MS * rng.uniform(0.7, 1.3) * rng.uniform(0.7, 1.3, tasks))
            for child, tasks in stages
        ]
    return templates


def stream(case: Case, profiles: Mapping[str, Job], seed: int) -> Stream:
    """Poisson arrivals, stretched so that the stream brings exactly the case's load."""
    rng = np.random.default_rng(seed)
    names = rng.permutation(sorted(profiles) * case.repeats).tolist()
    factors = rng.lognormal(0, case.spread, len(names))
    work_s = np.dot([profiles[name].work_s for name in names], factors)
    gaps = rng.exponential(size=len(names))
    arrivals_s = (np.cumsum(gaps) - gaps[0]) / gaps.sum() * work_s / (case.load * case.slots)
    return list(zip(arrivals_s.tolist(), names, factors.tolist(), strict=True))


class Bench:
    """One JVM, with a new application for each run."""

    def __init__(self, case: Case, folder: Path) -> None:
        self.case, self.folder = case, folder
        self._settings: dict[str, Mapping[str, str]] = {"FIFO": {}}
        self._settings["FAIR"] = {"spark.scheduler.mode": "FAIR"}
        self._class_path: ClassPath | None = None

    def profile(self, seed: int) -> dict[str, Job]:
        """Run each template a few times. It is done for each seed, as a machine's speed drifts."""
        logs, done = self.folder / f"profile-{seed}", self.folder / f"profiled-{seed}"
        if not done.exists():
            with self._application("FIFO", logs, warm_up_s=0) as (_, submit, names):
                self._in_turn(submit, names * PROFILE_RUNS, 1.0)
            done.touch()
        return read_profiles(logs)

    def measure(self, scheduler: str, jobs: Stream, logs: Path) -> dict[str, Any]:
        with (
            self._application(scheduler, logs, self.case.warm_up_s) as (context, submit, _),
            ThreadPoolExecutor(len(jobs)) as threads,
        ):
            while scheduler == "learned" and not metric(context, "policyReady"):
                time.sleep(0.2)
            psutil.cpu_percent()
            start, running = time.monotonic(), []
            for number, (arrival_s, name, factor) in enumerate(jobs):
                time.sleep(max(start + arrival_s - time.monotonic(), 0))
                pool = f"query-{number}" if scheduler == "FAIR" else None
                running.append(threads.submit(submit, name, factor, pool))
            for future in running:
                future.result()
            result = {"cpu_percent": psutil.cpu_percent(), "load_average": os.getloadavg()[0]}
            if "spark.plugins" in self._settings[scheduler]:
                result |= {name: metric(context, name) for name in METRICS}
        names = {name for _, name, _ in jobs}
        logged = [job for job in load(logs).jobs if job.attributes["query"] in names]
        assert len(logged) == len(jobs), f"{logs}: {len(logged)} of {len(jobs)} jobs"
        return result | {"jct_s": [job.attributes["recorded_jct_s"] for job in logged]}

    @contextmanager
    def _application(
        self, scheduler: str, logs: Path, warm_up_s: float
    ) -> Iterator[tuple[Any, Submit, list[str]]]:
        self._class_path = self._class_path or self._warm_up()
        if scheduler not in self._settings:
            known = load(self.folder / "profile-0")
            out = self.folder / f"plugin-{scheduler}"
            built = deploy(scheduler, find_spark(), out, known, move_delay_s=self.case.warm_up_s)
            self._settings[scheduler] = built.settings
        self._class_path.use(self._settings[scheduler].get("spark.jars", ""))
        with self._started(self._settings[scheduler], logs, warm_up_s) as started:
            yield started

    def _warm_up(self) -> ClassPath:
        self.folder.mkdir(parents=True, exist_ok=True)
        if self.case.sleeps:
            source = Path(__file__).with_name("Sleepers.java")
            compile_java(find_spark(), [source], self.folder / "classes")
        else:
            for scale in TPCH_SCALES:
                tpch.write_tables(scale, self.folder / "data")
        with self._started({}, self.folder / "warm-up", 0) as (_, submit, names):
            self._in_turn(submit, names * (25 if self.case.sleeps else 3), 0.0)
        return ClassPath()

    def _in_turn(self, submit: Submit, names: list[str], factor: float) -> None:
        """A client for every two slots keeps the cluster busy, as it will be in the streams."""
        with ThreadPoolExecutor(self.case.slots // 2) as clients:
            list(clients.map(lambda name: submit(name, factor, None), names))

    @contextmanager
    def _started(
        self, settings: Mapping[str, str], logs: Path, warm_up_s: float
    ) -> Iterator[tuple[Any, Submit, list[str]]]:
        given = {
            "spark.driver.memory": "2g",
            "spark.driver.extraClassPath": str(self.folder / "classes"),
            **JMX,
            **settings,
        }
        shutil.rmtree(logs, ignore_errors=True)
        all_settings = spark.spark_settings(spark.LOCAL, self.case.slots, given)
        with spark.application(all_settings, logs, self.folder / spark.OUTPUT_FILE) as app:
            work = sleepers(app, warm_up_s) if self.case.sleeps else queries(app, self.folder)
            yield app.session.sparkContext, *work


def sleepers(app: spark.Application, warm_up_s: float) -> tuple[Submit, list[str]]:
    context, templates = app.session.sparkContext, sleeping_templates()
    run = context._jvm.Sleepers.run

    def submit(name: str, factor: float, pool: str | None) -> None:
        lines = ([child, *np.rint(factor * ms).astype(int)] for child, ms in templates[name])
        context.setLocalProperty("spark.scheduler.pool", pool)
        context.setJobDescription(name)
        plan = "\n".join(" ".join(map(str, line)) for line in lines)
        run(context._jsc, str(time.monotonic_ns()), plan, round(1000 * warm_up_s))

    return submit, list(templates)


def queries(app: spark.Application, folder: Path) -> tuple[Submit, list[str]]:
    known = {q.name: q for q in tpch.tpch_queries(TPCH_SCALES, TPCH_QUERIES, folder / "data")}
    for query in known.values():
        app.prepare(query)
    return lambda name, _, pool: app.run(known[name], name, pool), list(known)


def read_profiles(logs: Path) -> dict[str, Job]:
    """The middle run of each template, with the times of all as what a scheduler knows."""
    runs: dict[str, list[Job]] = {}
    for job in load(logs).jobs:
        runs.setdefault(str(job.attributes["query"]), []).append(job)
    profiles = {}
    for name, jobs in runs.items():
        if name.startswith(("template", "q")) and len(jobs) == PROFILE_RUNS:
            middle = sorted(jobs, key=lambda job: job.work_s)[len(jobs) // 2]
            stages = [replace(s, earlier_runs_s=(s.duration.nominal_s,)) for s in middle.stages]
            profiles[name] = Job(name, stages)
    return profiles


def predicted_s(
    case: Case, profiles: Mapping[str, Job], jobs: Stream, scheduler: str
) -> np.ndarray:
    """Of the real run it knows only the stream. Warming up is the simulator's move delay."""
    arriving = []
    for number, (arrival_s, name, factor) in enumerate(jobs):
        stages = [
            replace(stage, duration=Recorded([factor * each for each in stage.duration.seconds]))
            for stage in profiles[name].stages
        ]
        pool = {"pool": f"query-{number}"} if scheduler == "FAIR" else {}
        arriving.append(Job(str(number), stages, arrival_s, pool))
    cluster = Cluster(executors=case.slots, move_delay_s=case.warm_up_s, reclaim=True)
    rule = "spark-fifo" if scheduler == "FIFO" and not case.sleeps else SCHEDULERS[scheduler]
    return Scenario(Workload(arriving), cluster=cluster).run(make_scheduler(rule)).jct_s


def change(ours: np.ndarray, theirs: np.ndarray) -> str:
    """The difference of the means as a share of theirs, with a 95% t interval paired by seed."""
    differences = (ours.mean(axis=1) - theirs.mean(axis=1)) / theirs.mean()
    if not differences.any():
        return ""
    margin = stats.t.ppf(0.975, len(differences) - 1) * stats.sem(differences)
    return f"{differences.mean():+.0%} ± {margin:.0%}"


def report(results: Mapping[str, list[Any]], predicted: Mapping[str, list[np.ndarray]]) -> None:
    jcts_s = {name: np.array([run["jct_s"] for run in runs]) for name, runs in results.items()}
    print(
        "| Scheduler | Mean JCT | Predicted | To FIFO | To FAIR | To least-work | p99 | Predicted |"
    )
    for name, real_s in jcts_s.items():
        ours_s = np.array(predicted[name])
        cells = [name, f"{real_s.mean():.2f}"]
        cells.append(f"{ours_s.mean():.2f} ({ours_s.mean() / real_s.mean() - 1:+.1%})")
        cells += [change(real_s, jcts_s[other]) for other in ("FIFO", "FAIR", "least-work")]
        cells += [f"{np.percentile(each, 99):.1f}" for each in (real_s, ours_s)]
        print("|", " | ".join(cells), "|")
    for name, runs in results.items():
        figures = {key: [round(run[key], 1) for run in runs] for key in runs[0] if key != "jct_s"}
        print(name, figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("case", choices=CASES)
    arguments = parser.parse_args()
    case, folder = CASES[arguments.case], (arguments.folder / arguments.case).resolve()
    bench = Bench(case, folder)
    results: dict[str, list[Any]] = {name: [] for name in SCHEDULERS}
    predicted: dict[str, list[np.ndarray]] = {name: [] for name in SCHEDULERS}
    for seed in SEEDS:
        profiles = bench.profile(seed)
        jobs = stream(case, profiles, seed)
        for name in np.roll(list(SCHEDULERS), seed).tolist():
            path = folder / f"{name}-{seed}.json"
            if not path.exists():
                print(f"seed {seed}: {name}", file=sys.stderr, flush=True)
                result = bench.measure(name, jobs, path.with_suffix(""))
                write_atomically(path, json.dumps(result))
            results[name].append(json.loads(path.read_text()))
            predicted[name].append(predicted_s(case, profiles, jobs, name))
    report(results, predicted)


if __name__ == "__main__":
    main()
