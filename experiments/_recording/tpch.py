"""The built-in queries, derived from TPC-H, and their data."""

import shutil
import subprocess
import sysconfig
from collections.abc import Sequence
from importlib.resources import files
from math import ceil
from pathlib import Path

from experiments._recording.queries import Database, Query, Statement, split_statements
from experiments._recording.spark import MISSING_EXTRA
from workloads import InputError
from workloads.io.errors import located

NUMBERS = range(1, 23)
SMALLEST_SCALE, LARGEST_SCALE = 0.001, 1000

# Files per unit of scale. Each has about 3 MB, and is the input of one task.
_FILES = {
    "lineitem": 64,
    "orders": 16,
    "partsupp": 12,
    "customer": 4,
    "part": 3,
    "supplier": 0.3,
    "nation": 0,
    "region": 0,
}
_SHUFFLE_PARTITIONS = 24  # per unit of scale
_MIB = 2**20


def tpch_queries(scales: Sequence[float], numbers: Sequence[int], data: Path) -> list[Query]:
    """Return the queries from the smallest scale up, named like `q07-sf0.3`.

    The largest scale takes most of the time, so the one below warms up for it.
    """
    for scale in scales:
        if not SMALLEST_SCALE <= scale <= LARGEST_SCALE:
            raise InputError(f"a scale is from {SMALLEST_SCALE} to {LARGEST_SCALE}, not {scale:g}")
    for number in numbers:
        if number not in NUMBERS:
            raise InputError(f"the queries are numbered from 1 to {NUMBERS[-1]}, not {number}")
    texts = split_statements(files(__package__).joinpath("tpch.sql").read_text("utf-8"), "tpch")
    queries = []
    previous: dict[int, Query] = {}
    for scale in sorted(set(scales)):
        database = _database(scale, data)
        for number in sorted(set(numbers)):
            name = f"q{number:02}-sf{scale:g}"
            statement = Statement(texts[number - 1].sql.format(scale=scale), name)
            attributes: dict[str, float | str] = {"query": f"q{number:02}", "scale": scale}
            stand_in = previous.get(number) if scale == max(scales) else None
            previous[number] = Query(name, statement, database, attributes, stand_in)
            queries.append(previous[number])
    return queries


def write_tables(scale: float, data: Path) -> None:
    """Generate the tables that are missing. A table appears whole or not at all."""
    for table, folder in _database(scale, data).tables.items():
        if folder.exists():
            continue
        scratch = folder.with_name(f".{table}.partial")
        parts = max(ceil(_FILES[table] * scale), 1)
        flags = [f"--scale-factor={scale}", f"--tables={table}", f"--parts={parts}"]
        command = [_generator(), "parquet", *flags, f"--output-dir={scratch}"]
        with located(folder):
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir(parents=True)
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                raise InputError(f"tpchgen-cli failed: {done.stderr.strip()}")
            (scratch / table).rename(folder)
            shutil.rmtree(scratch)


def _database(scale: float, data: Path) -> Database:
    settings = {
        "spark.sql.files.openCostInBytes": 128 * _MIB,  # so that no two files share a task
        "spark.sql.shuffle.partitions": max(ceil(_SHUFFLE_PARTITIONS * scale), 4),
        "spark.sql.adaptive.advisoryPartitionSizeInBytes": _MIB,
        # Spark's default of 10 MiB at scale 10, in proportion, so that all scales join alike.
        "spark.sql.autoBroadcastJoinThreshold": ceil(scale * _MIB),
    }
    tables = {table: data.resolve() / f"sf{scale:g}" / table for table in _FILES}
    return Database(tables, settings={key: str(value) for key, value in settings.items()})


def _generator() -> str:
    # The environment's own scripts are not on the PATH unless it was activated.
    for path in (sysconfig.get_path("scripts"), None):
        if found := shutil.which("tpchgen-cli", path=path):
            return found
    raise InputError(f"tpchgen-cli is not installed; {MISSING_EXTRA}")
