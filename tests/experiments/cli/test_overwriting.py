"""No output destroys an input or a stranger's file, and an old run outlasts a failure."""

import errno
import inspect
import os
import shutil
import signal
import stat
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from matplotlib.figure import Figure

from experiments import Comparison
from experiments._cli.app import _commands
from experiments._cli.options import OutputFlags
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


CHALLENGE = "challenge --scheduler fifo --against fair --scenarios 1 --keep 0 --workers 1"
STORED = Path(__file__).parents[2] / "stored"


def contents(folder="run"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def save_log(path):
    info = stage(0)
    Log().start_job(0, info).submit(info).task(info, 0, 1).complete(info).end_job(0).save(path)


@pytest.mark.parametrize("line", COMMANDS, ids=lambda line: line.split()[0])
def test_a_disk_that_fills_at_any_file_leaves_the_old_run(cli, monkeypatch, line):
    def fill_up(_):
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        room.pop()

    save_log(Path("log"))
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
    def replace(path, target, real=Path.replace):
        real(path, target)
        if target == Path("run/jobs.npz"):
            signal.raise_signal(signal.SIGTERM)

    cli(f"{COMMANDS[0]} --out run")
    names = contents().keys()
    monkeypatch.setattr(Path, "replace", replace)
    assert cli(f"{COMMANDS[0]} --executors 1 --out run --overwrite").status == 130
    assert contents().keys() == names
    assert Comparison.load("run").summary()["schedulers"]["fair"]["makespan_s"] == 11


def test_a_kill_at_any_moment_leaves_the_old_run_or_the_new(cli, crash_states):
    cli(f"{COMMANDS[0]} --executors 2 --metrics makespan_s --out run")
    with crash_states(Path("run")) as copies:
        cli(f"{COMMANDS[0]} --executors 1 --out run --overwrite")
    seen = []
    for copy in copies:
        assert (copy / "run.json").exists()
        seen.append(Comparison.load(copy).summary()["schedulers"]["fair"]["makespan_s"])
        assert (copy / "metrics.csv").exists() == (seen[-1] != 11)
        assert cli(f"{COMMANDS[0]} --overwrite --out {copy}").status == 0
    assert seen == sorted(seen)
    assert seen[0] < seen[-1] == 11


def test_a_kill_while_another_kind_of_run_takes_over_leaves_one_in_sight(cli, crash_states):
    cli(f"{COMMANDS[0]} --out run")
    with crash_states(Path("run")) as copies:
        assert cli(f"{CHALLENGE} --out run --overwrite").status == 0
    for copy in copies:
        assert (copy / "run.json").exists() or (copy / "challenge.json").exists()
        assert cli(f"plot {copy} --figures none").status == 0


FIRST = """from sched_sim import Order, Scheduler
import helper_of_first

class First(Scheduler):
    ranges = {"more": (1, 2)}
    def __init__(self, more=1):
        pass
    def decide(self, view):
        return Order(view.open_stages[0])
"""
OWN = "--config in/study.toml --workload in/logs --scheduler in/own.py:First"
READ = [
    "in/study.toml",
    "in/pools.xml",
    "in/logs/log",
    "in/logs/new",
    "in/own.py",
    "in/helper_of_first.py",
]
READ += ["link", "in/logs/../own.py", "outside.log"]
# Each flag that names a file, with what its command reads.
FILE_FLAGS = {
    f"simulate {OWN} --figures none --tasks-csv": READ,
    f"simulate {OWN} --figures none --trace": READ,
    f"tune {OWN} --generations 1 --workers 1 --out": READ,
    "simulate --workload jobs.csv --scheduler plan:plan.csv --figures none --trace": ["plan.csv"],
    "convert in/logs": ["in/logs/log", "link", "outside.log"],
    "convert saved.json": ["saved.json"],
}
# Each flag that names a folder, with a file that its command writes there.
LOGS = "--workload in/logs --figures none"
FOLDER_FLAGS = {
    f"compare {LOGS} --schedulers fair --overwrite --out": "results.csv",
    f"simulate {LOGS} --scheduler fair --overwrite --out": "config.toml",
    f"sweep {LOGS} --schedulers fair --over executors=2 --overwrite --out": "sweep.json",
    f"explain {LOGS} --scheduler fifo --overwrite --out": "parallelism.csv",
    f"diagnose {LOGS} --schedulers fifo --overwrite --out": "run.json",
    f"size {LOGS} --target max<1h --fixed --overwrite --out": "size-submit.sh",
    "validate in/logs --figures none --overwrite --out": "validation.csv",
    "inspect in/logs --overwrite --out": "dag.png",
    f"{CHALLENGE} --overwrite --out": "challenge.json",
    "deploy --overwrite --out": "spark.conf",
    f"train {LOGS} --iterations 1 --workers 1 --resume --out": "log.csv",
    "reproduce batches --workload in/logs --overwrite --out": "batches",
    "record tpch --out": "workload.json",
    "plot saved --figures none --paper": "results.tex",
}


@pytest.fixture
def own_files(cli, monkeypatch):
    save_log(Path("in/logs/log"))
    Log(app="other").query(0, 1, 1).save(Path("outside.log"))
    Path("in/logs/linked").symlink_to("../../outside.log")
    Path("link").symlink_to("in/logs/log")
    Path("in/study.toml").write_text('pools_file = "pools.xml"')
    Path("in/pools.xml").write_text('<allocations><pool name="default"/></allocations>')
    Path("in/own.py").write_text(FIRST)
    Path("in/helper_of_first.py").write_text("MINE = 1")
    monkeypatch.delitem(sys.modules, "helper_of_first", raising=False)
    cli(f"{COMMANDS[1]} --tasks-csv plan.csv --out saved")
    cli("convert jobs.csv saved.json")
    spark = SimpleNamespace(release="4.0", jars=Path("spark/jars"))
    monkeypatch.setattr("agents.deploying.find_spark", lambda _: spark)
    monkeypatch.setattr("agents._live.deployment.build_jar", lambda *_: b"jar")
    monkeypatch.setattr("experiments._recording.spark.check_installed", lambda: None)


def test_every_output_flag_spares_inputs_and_strangers_files(cli, own_files):
    def refused(line, *causes):
        before = contents(".")
        outcome = cli(line)
        assert outcome.status == 2, line
        assert any(cause in outcome.err for cause in causes), (line, outcome.err)
        assert contents(".").items() >= before.items(), line

    for line, inputs in FILE_FLAGS.items():
        for path in inputs:
            refused(f"{line} {path} --overwrite", "reads")
        Path("stranger").write_text("mine")
        Path("stranger").chmod(0o600)
        refused(f"{line} stranger", "already exists")
        assert cli(f"{line} stranger --overwrite").status == 0
        assert Path("stranger").read_text() != "mine"
        assert stat.S_IMODE(Path("stranger").stat().st_mode) == 0o600
    for position, (line, name) in enumerate(FOLDER_FLAGS.items()):
        (folder := Path(f"out-{position}")).mkdir()
        (folder / name).write_text("mine")
        refused(f"{line} {folder}", "did not write this file", "is not empty")
        if "in/logs" in line:
            refused(f"{line} in/logs", "reads that folder", "is not empty")

    def writes(command):
        parameters = inspect.signature(command).parameters
        return parameters.keys() & {"out", "file", "paper"} or any(
            each.annotation is OutputFlags for each in parameters.values()
        )

    commands = {each.__name__ for listed in _commands().values() for each in listed if writes(each)}
    assert commands == {line.split()[0] for line in (*FILE_FLAGS, *FOLDER_FLAGS)}


def test_only_a_runs_own_unchanged_files_are_replaced_and_they_keep_their_modes(cli):
    cli(f"{COMMANDS[0]} --by pool --pool default:weight=2 --out run")
    mine = {Path("run", name): b"mine" for name in ("metrics.csv", "gantt-mine.png", ".lock")}
    mine[Path("run/groups.csv")] = b"edited"
    for path, content in mine.items():
        path.write_bytes(content)
    Path("run/per-job.csv").chmod(0o600)
    assert cli(f"{COMMANDS[3]} --out run --overwrite").status == 0
    assert not Path("run/per-job.csv").exists()
    Path("run/explanation.json").chmod(0o600)
    assert cli(f"{COMMANDS[3]} --seed 1 --out run --overwrite").status == 0
    assert stat.S_IMODE(Path("run/explanation.json").stat().st_mode) == 0o600
    blocked = cli(f"{COMMANDS[0]} --metrics makespan_s --out run --overwrite")
    assert contents().items() >= mine.items()
    assert Path("run/explanation.json").exists()
    assert Comparison.load(blocked.err.split("is kept in ")[1].strip()).summary()["seed"] == 0


def test_a_run_never_replaces_the_config_that_it_reads(cli):
    cli(f"{COMMANDS[0]} --out run")
    before = Path("run/config.toml").read_bytes()
    again = "compare --config run/config.toml --figures none --out run --overwrite"
    assert cli(again).status == 0
    assert "reads that file" in cli(again, "--seed=1").err
    assert (
        cli(
            "explain --config run/config.toml --scheduler fifo --figures none --out run --overwrite"
        ).status
        == 0
    )
    assert Path("run/config.toml").read_bytes() == before


def test_a_run_and_a_deployment_share_a_folder_in_peace(cli, own_files):
    assert cli("deploy --out saved").status == 0
    assert "already holds" in cli("deploy --out saved").err
    assert cli(f"{COMMANDS[3]} --out saved --overwrite").status == 0
    assert cli("deploy --out saved --watch --overwrite").status == 0
    assert "watch" in Path("saved/spark.conf").read_text()
    assert Path("saved/explanation.json").exists()


@pytest.mark.parametrize("old", ["version-1/run", "version-2/folders/run", "version-1/size"])
def test_a_run_without_a_list_is_as_safe(cli, old):
    shutil.copytree(STORED / old, "run")
    ours = set(contents())
    assert cli("plot run").status == 0
    Path("run/.sched-sim-run.json").unlink()
    ours |= set(contents())
    shutil.copy(next(Path("run").glob("*.png")), "run/gantt-mine.png")
    Figure().savefig("run/over-time.pdf")
    Path("run/metrics.csv").write_text("mine")
    Path("run/validation.json").write_text("{}")
    mine = {path: content for path, content in contents().items() if path not in ours}
    assert "already holds a run" in cli(f"{COMMANDS[3]} --out run").err
    assert cli(f"{COMMANDS[3]} --out run --overwrite").status == 0
    assert contents().items() >= mine.items()
    assert not ours & contents().keys()


def test_an_edited_config_in_a_run_without_a_list_is_the_users(cli):
    config = Path(shutil.copytree(STORED / "reports-1/comparison", "run"), "config.toml")
    config.write_text(edited := config.read_text().replace("seed = 0", "seed = 5"))
    assert "has changed since" in cli(f"{COMMANDS[0]} --out run --overwrite").err
    assert cli(f"{COMMANDS[3]} --out run --overwrite").status == 0
    assert config.read_text() == edited
