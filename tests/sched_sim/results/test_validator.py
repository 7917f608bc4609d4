from dataclasses import replace

import numpy as np
import pytest

from sched_sim import ExecutorClass, ScheduleError, validate
from tests.sched_sim.cases import run, sequence_of, stage
from workloads import InputError


@pytest.fixture(scope="module")
def result():
    sequence = sequence_of([stage(2, 2), stage(1, 1, 0, memory=2)], [stage(1, 3)], arrivals=[0, 8])
    classes = [ExecutorClass(count=2, memory=2), ExecutorClass(count=1, memory=1)]
    log = [(0, 0, 0, 0, 1, 3), (0, 0, 1, 1, 1, 3), (0, 1, 0, 0, 3, 4), (1, 0, 0, 2, 9, 12)]
    ran = run(sequence, classes=classes, move_delay_s=1)
    return replace(ran, task_log=np.array(log, ran.task_log.dtype))


def test_a_sound_schedule_passes(result):
    assert validate(result) is None


@pytest.mark.parametrize(
    ("row", "changes", "message"),
    [
        (1, {"task": 0}, "job 0 does not run each of its tasks exactly once"),
        (2, {"stage": 2}, "job 0 does not run each of its tasks exactly once"),
        (3, {"job": 2}, "a job that is not in the run"),
        (3, {"executor": 3}, "an executor that the cluster never had"),
        (1, {"executor": 0}, "executor 0 is busy or moving at 1.0 s"),
        (3, {"executor": 0, "start_s": 4.5}, "executor 0 is busy or moving at 4.5 s"),
        (3, {"start_s": 8.5}, "job 1 starts before an executor could reach it"),
        (1, {"start_s": 1.5, "end_s": 3.5}, "job 0: stage 1 starts before 0 ends"),
        (3, {"start_s": 10, "end_s": 13}, "job 1 does not end when its tasks do"),
        (1, {"end_s": 0.5}, "job 0 does not end when its tasks do"),
        (2, {"executor": 2}, "job 0: stage 1 runs where it does not fit"),
        (1, {"end_s": 2.999}, "job 0: stage 0 has a task with the wrong duration"),
    ],
)
def test_a_broken_schedule_is_rejected(result, row, changes, message):
    log = result.task_log.copy()
    for column, value in changes.items():
        log[column][row] = value
    with pytest.raises(ScheduleError, match=message):
        validate(replace(result, task_log=log))


@pytest.mark.parametrize("rows", [[0, 2, 3], [0, 1, 2], []])
def test_a_missing_task_is_rejected(result, rows):
    with pytest.raises(ScheduleError, match="exactly once"):
        validate(replace(result, task_log=result.task_log[rows]))


def test_a_run_without_a_log_cannot_be_validated(result):
    with pytest.raises(InputError, match="task_log=True"):
        validate(replace(result, task_log=None))
