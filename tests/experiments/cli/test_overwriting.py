"""The old run survives until the new one is whole."""

import errno
import os
import signal
from pathlib import Path

import pytest

from tests.workloads.spark_logs import Log, stage

SCENARIO = "--workload jobs.csv --figures none"
COMMANDS = [
    f"compare {SCENARIO} --schedulers fair",
    f"simulate {SCENARIO} --scheduler fair",
    f"sweep {SCENARIO} --schedulers fair --workers 1 --over executors=2,3",
    f"explain {SCENARIO} --scheduler fifo",
    f"size {SCENARIO} --target max<1h --fixed",
    "validate log --figures none",
]


def contents():
    return {path: path.read_bytes() for path in Path("run").rglob("*") if path.is_file()}


@pytest.mark.parametrize("line", COMMANDS, ids=lambda line: line.split()[0])
def test_a_disk_that_fills_at_any_file_leaves_the_old_run(cli, monkeypatch, line):
    def fill_up(_):
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        room.pop()

    info = stage(0)
    Log().start_job(0, info).submit(info).task(info, 0, 1).complete(info).end_job(0).save(
        Path("log")
    )
    assert cli(f"{line} --out run").status == 0
    old, seed = contents(), "" if line.startswith("validate") else "--seed 1"
    monkeypatch.setattr(os, "fsync", fill_up)
    monkeypatch.setattr("workloads.io.files._sync_names", lambda _: None)
    for files in range(30):
        room = [*range(files)]
        if (outcome := cli(f"{line} {seed} --out run --overwrite")).status == 0:
            break
        assert (outcome.status, "No space left" in outcome.err) == (2, True)
        assert ".partial" not in outcome.err
        assert contents().items() >= old.items()
    assert (outcome.status, files > 1) == (0, True)


def test_an_interrupt_waits_until_the_files_are_swapped(cli, monkeypatch):
    def unlink(path, real=Path.unlink):
        real(path)
        if path == Path("run/run.json"):
            signal.raise_signal(signal.SIGTERM)

    cli(f"{COMMANDS[0]} --out run")
    names = contents().keys()
    monkeypatch.setattr(Path, "unlink", unlink)
    assert cli(f"{COMMANDS[0]} --out run --overwrite").status == 130
    assert contents().keys() == names
