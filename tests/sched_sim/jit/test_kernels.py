"""Kernels give the same answers compiled or not, and no stale or damaged code ever runs."""

import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from agents import SCHEDULERS, make_scheduler
from sched_sim import Scenario, simulate
from sched_sim.jit.library import Library
from tests.sched_sim.cases import random_case
from workloads import Poisson, generate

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


def test_a_failed_assertion_names_its_kernel(python):
    ended = python(CALL, "return pair.first", "assert pair.second < 5\n    return pair.first")
    assert ended.returncode
    assert "the kernel inner.bump failed an assertion" in ended.stderr


@pytest.mark.parametrize(
    ("definition", "use"), [("import layout as other", "other.STEP"), ("other = [1]", "other[0]")]
)
def test_a_constant_that_could_go_stale_is_refused(python, definition, use):
    kernel = "@kernel\ndef bump(pair: Pair) -> int:\n    return pair.first + "
    ended = python(CALL, f"{kernel}STEP", f"{definition}\n{kernel}{use}")
    assert "the kernel inner.bump reads `other`" in ended.stderr


def test_the_compiler_runs_no_file_of_the_working_folder(python, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    for name in ("workloads", "sched_sim", "numba", "pickle"):
        (tmp_path / "elsewhere" / f"{name}.py").write_text("raise SystemExit('it was run')")
    move = "import os, sys, outer; sys.path[0] = os.getcwd(); os.chdir('elsewhere')"
    assert python(move + CALL).stdout == "20\n"


THREADS = """
import threading, time
from concurrent.futures import ThreadPoolExecutor
from sched_sim.jit.library import Library, library_of
from outer import Pair, entry

def slow_load(self, code, load=Library._load):
    print("loading")
    time.sleep(0.2)
    load(self, code)

def call(first):
    together.wait()
    return library_of(entry)[entry](Pair(first=first))

Library._load, together = slow_load, threading.Barrier(4)
print(list(ThreadPoolExecutor(4).map(call, range(4))))
"""


def test_threads_load_the_machine_code_once(python):
    assert python(THREADS).stdout == "loading\n[10, 20, 30, 40]\n"


@pytest.mark.parametrize("name", ["random", "learned"])
def test_threads_can_share_a_scheduler(name):
    scenario, scheduler = (
        Scenario(generate("synthetic"), Poisson(30, load=0.4)),
        make_scheduler(name),
    )

    def mean_jct_s(sequence):
        return scenario.run(scheduler, sequence).mean_jct_s

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(mean_jct_s, range(8))) == list(map(mean_jct_s, range(8)))


def task_log(name, seed):
    jobs, cluster = random_case(seed)
    scheduler = make_scheduler(name, None, {"effort": 2} if name == "lookahead" else {})
    return simulate(jobs, scheduler, cluster, task_log=True).task_log.tolist()


@pytest.mark.parametrize("name", SCHEDULERS)
def test_plain_python_gives_the_compiled_schedule(name, monkeypatch):
    compiled = [task_log(name, seed) for seed in range(6)]
    monkeypatch.setattr(Library, "is_ready", lambda *_, **__: False)
    assert [task_log(name, seed) for seed in range(6)] == compiled


@pytest.mark.parametrize("name", SCHEDULERS)
def test_machine_code_can_arrive_in_mid_run(name, monkeypatch):
    """A first run starts as plain Python, and goes on compiled once the compiler is through."""

    def is_ready(library, *, wait, real=Library.is_ready):
        if wait or next(asked) >= arrival:
            ready.add(library)
        return library in ready and real(library, wait=True)

    compiled = [task_log(name, seed) for seed in range(3)]
    monkeypatch.setattr("sched_sim._core.engine._SMALL_RUN", 10**9)
    monkeypatch.setattr(Library, "is_ready", is_ready)
    switches = 0
    for seed, arrival in itertools.product(range(3), (1, 3, 6, 10, 15)):
        asked, ready = itertools.count(), set()
        assert task_log(name, seed) == compiled[seed]
        switches += next(asked) > arrival
    assert switches
