"""Time whole commands as a user meets them: `python benchmarks/commands.py [DECIMA_FOLDER]`.

A first run has an empty compile cache. Without Decima's profiles, `synthetic` stands in for them.
The rows of scale.py follow.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import replace
from math import isnan
from pathlib import Path
from statistics import median

import scale
from filelock import FileLock

from agents import Recipe, train
from experiments import compare, load_scenario

SMALL_FILE = Path(__file__).parents[1] / "examples/jobs.csv"
_ROUNDS = 3


def timed_python(cache: str, code: str, *words: object) -> tuple[float, float]:
    """Return the wall and CPU seconds of a Python process."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [sys.executable, "-c", code, *map(str, words)]
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    subprocess.run(command, env=environment, check=True, capture_output=True)
    wall_s, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall_s, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def timed(cache: str, *words: object) -> tuple[float, float]:
    """The same for `sched-sim compare`."""
    with tempfile.TemporaryDirectory() as out:
        code = "from experiments._cli import main; main()"
        return timed_python(cache, code, "compare", *words, "--out", out)


def against_imports(cache: str) -> float:
    imports_s = timed_python(cache, "import numpy, matplotlib.pyplot")[1]
    return timed(cache, "--workload", SMALL_FILE)[1] / imports_s


def per_added_stream_s(cache: str, source: str, name: str) -> float:
    words = "--config", "stream200", "--workload", source, "--workers", 1, "--schedulers", name
    few_s, many_s = (timed(cache, *words, "--sequences", count)[1] for count in (2, 202))
    return (many_s - few_s) / 200


def first_and_later(title: str, cache: str, *words: object) -> None:
    first_s, _ = timed(cache, *words)
    for _ in range(20):  # until the compilers in the background have all had their turns
        with FileLock(Path(cache, "queue.lock")):
            pass
        time.sleep(0.1)
    later_s, _ = timed(cache, *words)
    print(f"{title}: {first_s:.1f} s at first, {later_s:.1f} s later", flush=True)


def train_for_a_minute(source: str) -> None:
    scenario = load_scenario("stream200", {"workload.source": source, "seed": 2026})
    for seed in (1, 2, 3):
        with tempfile.TemporaryDirectory() as out:
            train(
                replace(scenario, seed=seed),
                out,
                Recipe(preset="from-nothing", objective="jct"),
                minutes=1,
                workers=2,
            )
            rows = compare(scenario, ["fair", f"learned:{out}"], sequences=30).summary()
        fair_s, learned_s = (row["mean_jct_s"] for row in rows["schedulers"].values())
        print(f"A minute from nothing, seed {seed}: {learned_s / fair_s:.3f} of fair", flush=True)


def serial_share(source: str, groups: int) -> float:
    """The share of an iteration's CPU time that is not the groups' own, validation aside."""
    scenario, shares, before = load_scenario("stream200", {"workload.source": source}), [], 0.0

    def note(_: float, row: Mapping[str, float]) -> None:
        nonlocal before
        spent_s, before = time.process_time() - before, time.process_time()
        if isnan(row["validation_score"]):
            shares.append(1 - (row["rollout_cpu_s"] + row["learning_cpu_s"]) / spent_s)

    with tempfile.TemporaryDirectory() as out:
        train(scenario, out, Recipe(groups=groups), iterations=12, workers=1, progress=note)
    return median(shares)


def main(source: str = "synthetic") -> None:
    with tempfile.TemporaryDirectory() as cache:
        first_and_later("A small file", cache, "--workload", SMALL_FILE)
        ratio = median(against_imports(cache) for _ in range(_ROUNDS))
        print(f"It takes {ratio:.1f} times the CPU time of importing numpy and pyplot.", flush=True)
    with tempfile.TemporaryDirectory() as cache:
        first_and_later("The demo", cache)
        for name in ("fair", "learned"):
            cpu_s = median(per_added_stream_s(cache, source, name) for _ in range(_ROUNDS))
            print(f"{name}: {cpu_s:.4f} CPU s per added stream", flush=True)
    scale.main()
    for groups in (4, 16):
        print(
            f"With {groups} groups, {serial_share(source, groups):.1%} of an iteration is serial."
        )
    train_for_a_minute(source)


if __name__ == "__main__":
    main(*sys.argv[1:])
