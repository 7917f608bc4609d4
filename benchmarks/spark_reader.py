"""How fast Spark event logs are read, and in how much memory.

    python benchmarks/spark_reader.py [LOG ...]

Measures generated logs, and the speed of any real ones given. Exits with 1 if a target is missed.
"""

import gzip
import json
import random
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import zstandard

from workloads._readers.spark import read_spark
from workloads._readers.spark.containers import find_parts
from workloads.io.archives import OpenZip
from workloads.io.codecs import unpack

TARGET_MB_PER_S = 100
TOLERANCE = 1.5  # on "linear" and on "the same memory"
QUERIES = 30
STAGES_PER_QUERY = 3
TASKS_PER_STAGE = 100
METRICS_PER_TASK = 18  # makes a task's end about 3 kB, as in the smaller logs of Spark 3
SQL = "org.apache.spark.sql.execution.ui.SparkListenerSQLExecution"


def line(kind: str, fields: dict[str, object]) -> str:
    name = kind if "." in kind else f"SparkListener{kind}"
    return json.dumps({"Event": name, **fields}, separators=(",", ":")) + "\n"


def task_lines(stage: int, now: int, attempts: int, rng: random.Random) -> Iterator[str]:
    metrics = [
        {
            "ID": number,
            "Name": f"internal.metrics.shuffle.read.counter{number}",
            "Update": rng.randrange(10**6),
            "Value": rng.randrange(10**9),
            "Internal": True,
            "Count Failed Values": True,
            "Metadata": "sql",
        }
        for number in range(METRICS_PER_TASK)
    ]
    for index in range(TASKS_PER_STAGE):
        for attempt in range(attempts):
            task = {"Task ID": rng.randrange(2**40), "Index": index, "Launch Time": now}
            task |= {"Finish Time": now + rng.randrange(1000), "Attempt": attempt}
            reason = {"Reason": "Success" if attempt == attempts - 1 else "ExceptionFailure"}
            yield line("TaskStart", {"Stage ID": stage, "Task Info": task})
            ended = {**task, "Accumulables": metrics}
            yield line(
                "TaskEnd", {"Stage ID": stage, "Task End Reason": reason, "Task Info": ended}
            )


def stage_info(stage: int, rdd: int, parents: list[int]) -> dict[str, object]:
    return {
        "Stage ID": stage,
        "Number of Tasks": TASKS_PER_STAGE,
        "RDD Info": [{"RDD ID": rdd}],
        "Parent IDs": parents,
    }


def generated_log(queries: int, attempts: int) -> Iterator[bytes]:
    """Adaptive queries, a Spark job at a time: each stage follows a stand-in for the one before."""
    rng = random.Random(0)
    for job in range(queries * STAGES_PER_QUERY):
        query, step = divmod(job, STAGES_PER_QUERY)
        now = 1_700_000_000_000 + 1000 * job
        info = stage_info(2 * job + 1, job, [2 * job] if step else [])
        start = {
            "Job ID": job,
            "Submission Time": now,
            "Stage Infos": [info, stage_info(2 * job, job - 1, [])] if step else [info],
            "Properties": {"spark.sql.execution.id": str(query)},
        }
        lines = [] if step else [line(f"{SQL}Start", {"executionId": query, "time": now})]
        lines += [line("JobStart", start), line("StageSubmitted", {"Stage Info": info})]
        lines += task_lines(2 * job + 1, now, attempts, rng)
        lines.append(line("StageCompleted", {"Stage Info": info}))
        lines.append(line("JobEnd", {"Job ID": job, "Job Result": {"Result": "JobSucceeded"}}))
        if step == STAGES_PER_QUERY - 1:
            lines.append(line(f"{SQL}End", {"executionId": query, "time": now + 1000}))
        yield "".join(lines).encode()


def write_log(path: Path, queries: int, attempts: int = 1) -> Path:
    with path.open("wb") as file:
        for piece in generated_log(queries, attempts):
            if path.suffix == ".zstd":
                file.write(zstandard.compress(piece, 1))
            else:
                file.write(gzip.compress(piece, 6) if path.suffix == ".gz" else piece)
    return path


def unpacked_mb(path: Path) -> float:
    size = 0
    with closing(OpenZip()) as zips:
        for part in find_parts(path, zips, []):
            with part.open() as file:
                size += sum(map(len, unpack(file)))
    return size / 1e6


def measure(label: str, path: Path) -> tuple[float, float]:
    """Print a row. Return the speed in the best of three runs, and the peak of allocated MB."""
    size = unpacked_mb(path)
    seconds = []
    for _ in range(3):
        start = time.process_time()
        tasks = sum(job.tasks for job in read_spark(path).jobs)
        seconds.append(time.process_time() - start)
    tracemalloc.start()
    read_spark(path)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    speed = size / min(seconds)
    print(f"{label:<40}{size:>8.0f}{tasks:>9,}{min(seconds):>8.2f}{speed:>7.0f}{peak:>9.1f}")
    return speed, peak


def main(real_logs: list[Path]) -> int:
    print(f"{'log':<40}{'MB':>8}{'tasks':>9}{'CPU s':>8}{'MB/s':>7}{'peak MB':>9}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plain = measure("plain", write_log(folder / "plain", QUERIES))
        gzipped = measure("gzip", write_log(folder / "log.gz", QUERIES))
        base = measure("zstd", write_log(folder / "base.zstd", QUERIES))
        long = measure("zstd, 10 times the jobs", write_log(folder / "long.zstd", 10 * QUERIES))
        retried = measure(
            "zstd, same jobs, 10 attempts a task", write_log(folder / "retried.zstd", QUERIES, 10)
        )
    real = [measure(path.name[:39], path) for path in real_logs]
    slowest = min(speed for speed, _ in [plain, gzipped, base, long, retried, *real])
    targets = {
        f"at least {TARGET_MB_PER_S} MB/s": slowest >= TARGET_MB_PER_S,
        "time linear in the size": base[0] / long[0] <= TOLERANCE,
        "memory follows the jobs, not the size": retried[1] / base[1] <= TOLERANCE,
    }
    for target, met in targets.items():
        print(f"{'met' if met else 'MISSED'}: {target}")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main([Path(argument) for argument in sys.argv[1:]]))
