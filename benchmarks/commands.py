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
from dataclasses import replace
from pathlib import Path

import scale
from filelock import FileLock

from agents import Recipe, train
from experiments import compare, load_scenario

SMALL_FILE = Path(__file__).parents[1] / "examples/jobs.csv"


def timed(cache: str, *words: object) -> tuple[float, float]:
    """Return the wall and CPU seconds of `sched-sim compare`."""
    command = [sys.executable, "-c", "from experiments._cli import main; main()", "compare"]
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    with tempfile.TemporaryDirectory() as out:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        command += [*map(str, words), "--out", out]
        subprocess.run(command, env=environment, check=True, capture_output=True)
    wall_s, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall_s, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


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


def main(source: str = "synthetic") -> None:
    with tempfile.TemporaryDirectory() as cache:
        first_and_later("A small file", cache, "--workload", SMALL_FILE)
    with tempfile.TemporaryDirectory() as cache:
        first_and_later("The demo", cache)
        for name in ("fair", "learned"):
            words = "--config", "stream200", "--workload", source, "--workers", 1
            few_s, many_s = (
                timed(cache, *words, "--schedulers", name, "--sequences", n)[1] for n in (2, 202)
            )
            print(f"{name}: {(many_s - few_s) / 200:.4f} CPU s per added stream", flush=True)
    scale.main()
    train_for_a_minute(source)


if __name__ == "__main__":
    main(*sys.argv[1:])
