import os
import signal
import sys
import threading
from concurrent.futures import Future
from pathlib import Path

import pytest

from agents import Ray, make_scheduler
from agents.workers.backend import Backend, Remote, WorkerError
from agents.workers.host import Host
from agents.workers.pool import Workers
from agents.workers.processes import Processes
from workloads import InputError, InputWarning

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def processes():
    with Processes(2) as backend:
        yield backend


def test_a_dead_workers_task_is_repeated(processes, tmp_path):
    def square_or_die_once(mark, number):
        if number == 3 and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number**2

    warning = pytest.warns(InputWarning, match="another repeats its work")
    with warning, Workers(tmp_path / "died", processes) as pool:
        assert pool.map(square_or_die_once, range(6)) == [0, 1, 4, 9, 16, 25]


@pytest.mark.filterwarnings("ignore:.*repeats its work")
def test_a_task_that_kills_every_worker_ends_in_an_error(processes):
    with pytest.raises(WorkerError, match="tried 3 times"), Workers(None, processes) as pool:
        pool.map(lambda *_: os._exit(1), [0])


def test_after_a_failure_no_late_answer_is_taken_for_a_new_one(processes):
    with Workers(12, processes) as pool:
        with pytest.raises(ZeroDivisionError):
            pool.map(lambda held, divisor: held // divisor, [0, 1, 1, 1])
        assert pool.map(lambda held, divisor: held // divisor, [2, 3, 4]) == [6, 4, 3]


def test_what_cannot_be_sent_gets_a_message(processes):
    refusal = pytest.raises(InputError, match="cannot be sent to workers")
    with refusal, Workers(threading.Lock(), processes) as pool:
        pool.map(print, [0])


def test_workers_run_no_file_of_the_working_folder(tmp_path, monkeypatch):
    for name in ("agents", "workloads", "loky", "signal"):
        (tmp_path / f"{name}.py").write_text("open('was run', 'w')")
    (tmp_path / "own.py").write_text(
        "from sched_sim import Scheduler as S\nclass A(S): decide = id"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [path for path in sys.path if Path(path).resolve() != ROOT])
    with Workers(make_scheduler("own.py:A"), 2) as pool:
        assert pool.map(lambda held, _: type(held).__name__, [0]) == ["A"]
    assert not (tmp_path / "was run").exists()


class Guest(Remote):
    """A worker inside this process, which the test lets arrive and die."""

    def __init__(self):
        self.host, self.started, self.is_dead = Host(), Future(), False

    def is_ready(self):
        return self.started.done()

    def submit(self, steps):
        reply = Future()
        if self.is_dead:
            reply.set_exception(EOFError())
        else:
            reply.set_result(self.host.serve(steps))
        return reply

    def stop(self):
        pass


class Guests(Backend):
    is_local, death, count = False, "a guest died", 3

    def start(self):
        return Guest()


def test_workers_can_come_and_go_while_they_keep_state(monkeypatch):
    def store(held, task):
        held[task] = 10 * task

    monkeypatch.setattr("sys.meta_path", [*sys.meta_path])  # to which a Host adds
    with Guests(3) as backend, Workers({}, backend) as pool:
        backend.grow_to(3)
        first, late, _never = backend.remotes
        threading.Timer(0.05, first.started.set_result, [None]).start()
        pool.deal(store, range(6), keep=True)
        late.started.set_result(None)
        assert pool.deal(lambda held, task: held[task], range(6)) == [0, 10, 20, 30, 40, 50]
        assert late.host.held is None
        pool.deal(store, range(6), keep=True)
        assert late.host.held
        first.is_dead = True
        with pytest.warns(InputWarning, match="a guest died"):
            assert pool.deal(lambda held, task: held[task], range(6)) == [0, 10, 20, 30, 40, 50]


def test_a_cluster_that_never_gets_a_machine_ends_in_an_error(monkeypatch):
    monkeypatch.setattr("agents.workers.pool._START_TIMEOUT_S", 0.01)
    with pytest.raises(InputError, match="no CPU"), Workers(None, Guests(3)) as pool:
        pool.map(print, [0])


def test_without_ray_the_message_names_the_extra(monkeypatch):
    monkeypatch.setattr("agents.workers.ray_start.find_spec", lambda _: None)
    with pytest.raises(InputError, match="needs the extra `ray`"):
        Ray()
