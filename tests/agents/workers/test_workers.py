import os
import signal
import threading

import pytest

from agents import Ray
from agents.workers.backend import Processes, WorkerError
from agents.workers.pool import Workers
from workloads import InputError, InputWarning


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

    warning = pytest.warns(InputWarning, match="a new one repeats its work")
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


def test_without_ray_the_message_names_the_extra(monkeypatch):
    monkeypatch.setattr("agents.workers.ray_start.find_spec", lambda _: None)
    with pytest.raises(InputError, match="needs the extra `ray`"):
        Ray()
