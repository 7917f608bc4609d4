"""Commands that get Ctrl-C, SIGTERM or kill -9, or meet a second process in their folder."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import psutil
import pytest

from agents._actor.policy import read_tensors
from agents.tuning import cma_es as _tuning
from agents.tuning.parameters import read_parameters
from experiments._cli import terminal
from experiments._sweep import sweep as _sweep

ROOT = Path(__file__).parents[3]
# Once `done` matches a file, these stop working if told to, and say so.
OWN_CODE = """
import os, signal, time
from pathlib import Path
import agents, sched_sim

def stop_if_told(done):
    if (how := os.environ.get("STOP")) and any(Path().glob(done)):
        if how != "wait":
            signal.raise_signal(int(how))
        Path("waiting").touch()
        time.sleep(120)

class Jct(agents.Objective):
    def cost(self, job, age_s, ideal_s):
        stop_if_told("run/state.safetensors")
        return age_s

class First(sched_sim.Scheduler):
    def decide(self, view):
        stop_if_told("run/point-*/run.json")
        return sched_sim.Order(view.open_stages[0])
"""
SCENARIO = "--workload jobs.csv --jobs 4 --figures none --json"
TRAIN = (
    f"train {SCENARIO} --iterations 4 --workers 1 --objective own.py:Jct --no-imitate"
    " --set training.groups=1 --set training.decisions_per_rollout=10"
)
SWEEP = f"sweep {SCENARIO} --schedulers fair,own.py:First --sequences 2 --over load=0.2,0.4"


@pytest.fixture(autouse=True)
def own_code(cli):
    Path("own.py").write_text(OWN_CODE)


@contextmanager
def waiting_in_mid_run(line):
    command = [sys.executable, "-c", "from experiments._cli import main; main()", *line.split()]
    environment = os.environ | {"STOP": "wait", "PYTHONPATH": str(ROOT)}
    with subprocess.Popen(
        command, env=environment, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            while not Path("waiting").exists():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.05)
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def weights(folder):
    return {k: v.tolist() for k, v in read_tensors(Path(folder, "state.safetensors")).items()}


def means(outcome):
    points = outcome.json["points"]
    return [[row["per_sequence_mean_jct_s"] for row in p["schedulers"].values()] for p in points]


def test_training_holds_its_folder_until_it_is_killed_and_then_resumes(cli):
    with waiting_in_mid_run(f"{TRAIN} --out run") as process:
        second = cli(f"{TRAIN} --out run --resume")
        assert (second.status, "another process" in second.err) == (2, True)
        process.kill()
    assert cli(f"{TRAIN} --out run --resume").status == cli(f"{TRAIN} --out whole").status == 0
    assert weights("run") == weights("whole")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "sigterm"])
def test_interrupted_training_saves_and_says_how_to_go_on(cli, monkeypatch, number):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # `pytest &` ignores it
    monkeypatch.setenv("STOP", str(int(number)))
    status, out, err = cli(f"{TRAIN} --out run")
    signal.signal(signal.SIGINT, before)
    assert (status, out) == (130, "")
    assert "add --resume to continue it" in err
    assert weights("run")["iterations"] == [2]
    assert Path("run/config.toml").exists()


def test_an_interrupted_search_saves_where_it_stood(cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(terminal.Terminal, "progress", lambda *_: nullcontext(interrupt))
    monkeypatch.setattr(_tuning, "_EFFORT_PER_TRIAL", 100)
    line = "tune --workload synthetic --jobs 2 --workers 1 --out fit.json --overwrite"
    for saved in ("fit.json", "fit-interrupted.json"):
        status, _, err = cli(line)
        assert (status, f"as tuned:{saved}" in err) == (130, True)
        assert read_parameters(Path(saved)).origin["generations"] == 1


@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_a_stopped_sweep_leaves_no_worker_and_continues(cli, how):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with waiting_in_mid_run(f"{SWEEP} --out run --workers 2") as process:
        signal.signal(signal.SIGINT, before)
        assert "another process" in cli(f"{SWEEP} --out run --resume").err
        assert len(psutil.Process(process.pid).children()) >= 2
        if how == "ctrl-c":
            os.killpg(process.pid, signal.SIGINT)  # as a terminal does, to the workers too
        else:
            process.kill()
        _, err = process.communicate(timeout=60)  # the pipe ends with the last worker
    assert "Traceback" not in err
    assert process.returncode == (130 if how == "ctrl-c" else -signal.SIGKILL)
    (first,) = Path("run").glob("point-*/run.json")
    written = first.stat().st_mtime_ns
    assert means(cli(f"{SWEEP} --out run --resume")) == means(cli(SWEEP))
    assert first.stat().st_mtime_ns == written


def test_a_sweep_continues_after_a_crash_at_any_moment(cli, crash_states):
    def names_in(folder):
        return {path.relative_to(folder) for path in folder.rglob("*")}

    with crash_states(Path("run")) as copies:
        whole = means(cli(f"{SWEEP} --out run"))
    assert len(copies) > 10
    for copy in copies:
        assert means(cli(f"{SWEEP} --resume --out {copy}")) == whole
        assert names_in(copy) == names_in(Path("run"))


@pytest.mark.parametrize("changed", ["jobs.csv", "own.py"])
def test_a_sweep_runs_its_points_again_if_a_file_has_changed(cli, monkeypatch, changed):
    def counted(*arguments, real=_sweep.compare_as_configured):
        runs.append(arguments)
        return real(*arguments)

    runs = []
    monkeypatch.setattr(_sweep, "compare_as_configured", counted)
    assert "holds no sweep to resume" in cli(f"{SWEEP} --out run --resume").err
    cli(f"{SWEEP} --out run --resume")
    assert len(runs) == 2
    Path(changed).write_text(Path(changed).read_text() + "\n")
    cli(f"{SWEEP} --out run --resume")
    assert len(runs) == 4


STOP = "signal.raise_signal(signal.SIGTERM)"
MISHANDLED = {
    "swallowed": f"with contextlib.suppress(BaseException): {STOP}",
    "turned into an error": f"try: {STOP}\n        except BaseException: raise SystemError",
    "in a destructor": f"type('A', (), {{'__del__': lambda _: {STOP}}})(); time.sleep(1); 1 / 0",
}


@pytest.mark.parametrize("how", MISHANDLED)
def test_an_interrupt_that_other_code_mishandles_still_ends_the_command(cli, how):
    Path("own.py").write_text(
        "import contextlib, signal, time, sched_sim\n"
        "class Own(sched_sim.Scheduler):\n"
        f"    def decide(self, view):\n        {MISHANDLED[how]}\n"
        "        return sched_sim.Order(view.open_stages[0])\n"
    )
    status, out, err = cli(f"compare {SCENARIO} --schedulers own.py:Own --out run")
    assert (status, out, err.splitlines()[-1]) == (130, "", "Interrupted.")


# An autoscaler and failures make a run go in and out of compiled code all the time.
AT_RANDOM_MOMENTS = """
import random, signal
from agents import make_scheduler
from experiments import load_scenario

failures = {"mean_time_to_failure_s": 300, "mean_repair_s": 20}
settings = {"workload.source": "synthetic", "cluster.failures": failures}
scenario = load_scenario(None, settings | {"cluster.autoscaler.maximum": 64})
scenario.run(make_scheduler("fair"))
signal.signal(signal.SIGALRM, signal.default_int_handler)
random.seed(0)
for _ in range(100):
    try:
        signal.setitimer(signal.ITIMER_REAL, random.uniform(0.005, 0.03), 0.5)
        while True:
            scenario.run(make_scheduler("fair"))
    except KeyboardInterrupt:
        signal.setitimer(signal.ITIMER_REAL, 0)
"""


def test_an_interrupt_never_crashes_a_run_with_an_autoscaler_and_failures():
    done = subprocess.run([sys.executable, "-c", AT_RANDOM_MOMENTS], cwd=ROOT, timeout=600)
    assert done.returncode == 0
