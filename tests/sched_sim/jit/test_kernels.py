"""Kernels give the same answers compiled or not, and no stale or damaged code ever runs."""

import subprocess
import sys

import pytest

from agents import SCHEDULERS, make_scheduler
from sched_sim import simulate
from tests.sched_sim.cases import random_case

MODULES = {
    "layout": """
from sched_sim.jit.tables import Row, record
STEP = 1
@record
class Pair(Row):
    first: int
    second: int
""",
    "inner": """
from sched_sim.jit.kernels import kernel
from layout import STEP, Pair
@kernel
def bump(pair: Pair) -> int:
    return pair.first + STEP
""",
    "outer": """
from sched_sim.jit.kernels import kernel
from inner import bump
from layout import Pair
@kernel
def entry(pair: Pair) -> int:
    return 10 * bump(pair)
""",
}
CALL = """
from sched_sim.jit.library import library_of
from outer import Pair, entry
print(library_of(entry)[entry](Pair(first=1, second=5)))
"""
FINGERPRINT = """
from sched_sim.jit.kernels import fingerprint
from outer import entry
print(fingerprint([entry]))
"""


@pytest.fixture
def python(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))

    def run(code, old="", new=""):
        for name, source in MODULES.items():
            (tmp_path / f"{name}.py").write_text(source.replace(old, new))
        return subprocess.run(
            [sys.executable, "-B", "-c", code], cwd=tmp_path, capture_output=True, text=True
        )

    return run


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("first + STEP", "first - STEP", True),
        ("STEP = 1", "STEP = 2", True),
        ("first: int\n    second: int", "second: int\n    first: int", True),
        ("second: int", "second: float", True),
        ("@kernel", "UNRELATED = 3\n@kernel", False),
    ],
)
def test_the_fingerprint_follows_what_a_kernel_depends_on(python, old, new, matters):
    before, after = python(FINGERPRINT).stdout, python(FINGERPRINT, old, new).stdout
    assert before
    assert after
    assert (before != after) == matters


def test_a_truncated_cache_is_compiled_again(python, tmp_path):
    assert python(CALL).stdout == "20\n"
    (file,) = (tmp_path / "cache").glob("*.o")
    whole = file.read_bytes()
    file.write_bytes(whole[: len(whole) // 2])
    assert python(CALL).stdout == "20\n"
    assert len(file.read_bytes()) == len(whole)


def test_a_full_disk_only_costs_the_cache(python, tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert python(limit + CALL).stdout == "20\n"
    assert not list((tmp_path / "cache").glob("*.o"))


def test_bounds_checks_stop_a_read_past_a_table(python, monkeypatch):
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    past_the_end = """
import numpy as np
from sched_sim.jit.library import library_of
from outer import Numbers, at
library_of(at)[at](Numbers(values=np.arange(3)), 3)
"""
    table = """from sched_sim.jit.tables import Table, Tables
class Numbers(Tables):
    values: Table[int]
@kernel
def at(numbers: Numbers, index: int) -> int:
    return numbers.values[index]
from inner"""
    ended = python(past_the_end, "from inner", table)
    assert ended.returncode
    assert "index 3 is outside" in ended.stdout


@pytest.mark.parametrize("name", SCHEDULERS)
def test_plain_python_gives_the_compiled_schedule(name, monkeypatch):
    def logs():
        cases = map(random_case, range(6))
        scheduler = make_scheduler(name, None, {"effort": 2} if name == "lookahead" else {})
        runs = (simulate(jobs, scheduler, on, task_log=True) for jobs, on in cases)
        return [run.task_log.tolist() for run in runs]

    compiled = logs()
    monkeypatch.setattr("sched_sim.jit.library.Library.is_ready", lambda *_, **__: False)
    assert logs() == compiled
