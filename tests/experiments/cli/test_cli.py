import csv
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import workloads
from agents.names import SchedulerName
from agents.workers.pool import WorkerError
from experiments._cli import terminal
from experiments._cli.interrupts import Interrupts

TINY = "--workload jobs.csv --executors 2"
QUICK = f"{TINY} --figures none"
USER_CODE = """from sched_sim import Order, Scheduler

class Capped(Scheduler):
    ranges = {"more": (1, 2)}
    def __init__(self, more=1):
        self.parameters = {"more": more}
    def decide(self, view):
        print("deciding")
        stage = view.open_stages[0]
        return Order(stage, stage.job.executors + self.parameters["more"])

class Broken(Scheduler):
    def decide(self, view):
        return view.open_stages[99]

class Illegal(Scheduler):
    def decide(self, view):
        return 7

class Unbuilt(Illegal):
    def __init__(self):
        len(7)
"""


def imported_by(*words, cwd):
    script = (
        "import sys\nfrom experiments._cli import main\n"
        "try: main()\nexcept SystemExit as end: assert not end.code; print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.decode().splitlines()[-1].split())


def test_help_imports_nothing_slow_and_a_heuristic_no_torch(tmp_path):
    assert not imported_by("--help", cwd=tmp_path) & {"numpy", "numba", "matplotlib", "torch"}
    words = ["simulate", "--scheduler", "tuned", "--jobs", "2", "--figures", "none"]
    assert not imported_by(*words, cwd=tmp_path) & {"matplotlib", "torch"}


def test_simulate_gives_the_schedule_worked_out_on_paper(cli):
    found = cli(f"simulate {QUICK} --scheduler fifo --json --validate --tasks-csv t.csv").json
    assert [found[key] for key in ("mean_jct_s", "makespan_s", "jobs", "tasks")] == [5, 6, 2, 4]
    with Path("t.csv").open() as file:
        rows = [
            (int(row["job"]), int(row["stage"]), float(row["start_s"]), float(row["end_s"]))
            for row in csv.DictReader(file)
        ]
    assert sorted(rows) == [(0, 0, 0, 4), (0, 0, 0, 4), (0, 1, 4, 5), (1, 0, 4, 6)]


def test_the_trace_has_every_task_and_job(cli):
    cli(f"simulate {QUICK} --scheduler fifo --trace t.json")
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    slices = [(e["cat"], e["name"], e["ts"], e["dur"]) for e in events if e["ph"] == "X"]
    assert len(slices) == 6
    assert ("task", "1: short", 4_000_000, 2_000_000) in slices
    assert ("job", "1: short", 1_000_000, 5_000_000) in slices
    assert [e["args"]["jobs"] for e in events if e["ph"] == "C"] == [1, 2, 1, 0]


def test_fixed_arrivals_all_run_unless_one_is_picked(cli):
    Path("a.csv").write_text("sequence,arrival_s,job\n3,0,long\n7,0,short\n")
    line = f"compare {QUICK} --schedulers fifo --arrivals a.csv --json"
    assert cli(line).json["schedulers"]["fifo"]["per_sequence_mean_jct_s"] == [5, 2]
    assert cli(line, "--sequence=7").json["schedulers"]["fifo"]["per_sequence_mean_jct_s"] == [2]
    assert "the file has 2" in cli(line, "--sequences=3").err


def test_the_default_comparison_has_the_shipped_policy_and_reports_fitted_parameters(cli):
    found = cli(f"compare {QUICK} --json").json["schedulers"]
    assert list(found) == ["fifo", "fair", "srpt", "cfq", "tuned", "learned"]
    line = f"compare {QUICK} --json --schedulers weighted-fair --param weighted-fair.alpha=-1"
    assert cli(line).json["schedulers"]["weighted-fair"]["parameters"] == {"alpha": -1}


def test_the_saved_config_repeats_the_run_from_elsewhere(cli, monkeypatch):
    flags = "--schedulers random,fifo --jobs 5 --load 0.6 --seed 9 --sequences 2"
    first = cli(f"compare {QUICK} {flags} --out deep/run --json").json["schedulers"]
    monkeypatch.chdir("deep")
    again = cli("compare --config run/config.toml --figures none --json").json["schedulers"]
    other = cli("compare --config run/config.toml --figures none --json --seed 8").json
    for name, row in first.items():
        assert again[name]["per_sequence_mean_jct_s"] == row["per_sequence_mean_jct_s"]
        assert other["schedulers"][name]["mean_jct_s"] != row["mean_jct_s"]


def test_a_run_is_never_overwritten_unasked(cli):
    line = f"compare {QUICK} --schedulers fifo --json"
    assert cli(line).json["folder"] != cli(line).json["folder"]
    cli(line, "--out=run")
    Path("run/notes.txt").write_text("mine")
    before = Path("run/run.json").read_bytes()
    assert cli(line, "--out=run").status == 2
    assert cli(line, "--out=run", "--overwrite", "--baseline=nobody").status == 2
    assert Path("run/run.json").read_bytes() == before
    assert cli(line, "--out=run", "--overwrite").status == 0
    assert Path("run/notes.txt").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare --executors 0", "--executors: "),
        ("compare --load nan", "finite number"),
        ("compare --load 0.5 --interarrival 3", "either an interarrival time or a load"),
        ("compare --schedulers fiar", "did you mean 'fair'"),
        ("compare --workload missing.csv", "missing.csv: no such file"),
        ("compare --config multi-resorce", "did you mean 'multi-resource'"),
        ("compare --config missing.toml", "missing.toml: No such file"),
        ("compare --set seed", "KEY=VALUE"),
        ("compare --set seed.x=1 --seed 1", "seed is a value, not a table"),
        ("compare --param alpha=1", "SCHEDULER.KEY=VALUE"),
        ("compare --param weighted-fiar.alpha=1", "did you mean 'weighted-fair'"),
        ("compare --figures jpg", "unknown figure format"),
        ("compare --out jobs.csv", "jobs.csv: Not a directory"),
        ("simulate --scheduler fair --sequence -1", "0 or more"),
        ("simulate --scheduler fair --tasks-csv jobs.csv/t", "Not a directory"),
        ("simulate --scheduler fair --workload jobs.csv --tasks-csv ./jobs.csv", "reads that file"),
        ("simulate --scheduler learned:nowhere", "nowhere: no such folder"),
        ("simulate --scheduler learned:jobs.csv", "name the policy's folder"),
        ("simulate --scheduler learned:.", "holds no policy.json"),
        ("simulate --scheduler mine.py:Capped --param more=1 --param less=1", "parameter 'less'"),
        ("simulate --scheduler mine.py:Unbuilt", 'mine.py", line 22, in __init__'),
        ("simulate --scheduler mine.py:Illegal", "must return an Order, a Wait or None, not 7"),
        ("train --out run --preset papr", "--preset: "),
        ("tune --out jobs.csv", "already exists"),
        ("convert synthetic jobs.csv", "already exists"),
        ("inspect jobs.csv --job lng", "did you mean 'long'"),
        ("plot .", "holds no run.json"),
        ("sweep --over executors=2,0", "--over executors=0: "),
        ("sweep --over load=0.1 --resume", "needs --out"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_nothing(cli, line, message):
    Path("mine.py").write_text(USER_CODE)
    status, out, err = cli(line)
    assert (status, out) == (2, "")
    assert message in err
    assert not Path("runs").exists()


def test_a_users_scheduler_is_tuned_and_run_and_its_prints_stay_out_of_the_json(cli):
    Path("mine.py").write_text(USER_CODE)
    outcome = cli(f"simulate {QUICK} --scheduler mine.py:Capped --param more=2 --json")
    assert outcome.json["parameters"] == {"more": 2}
    assert "deciding" in outcome.err
    line = f"tune {TINY} --scheduler mine.py:Capped --objective makespan --generations 1"
    fitted = cli(f"{line} --workers 1 --out p.json --json").json
    assert fitted["origin"]["objective"] == "makespan"
    assert fitted["origin"]["config"]["workload"] == {"source": "jobs.csv"}
    found = cli(f"compare {QUICK} --schedulers tuned:p.json --json").json["schedulers"]
    assert found["tuned:p.json"]["parameters"] == fitted["parameters"]


@pytest.mark.parametrize("workers", [1, 2])
def test_an_exception_in_a_users_scheduler_shows_only_their_frames(cli, workers):
    Path("mine.py").write_text(USER_CODE)
    status, _, err = cli(f"compare {QUICK} --schedulers mine.py:Broken --workers {workers}")
    assert status == 2
    assert 'mine.py", line 14, in decide\n    return view.open_stages[99]' in err
    assert "IndexError" in err
    assert err.count('File "') == 1


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [(KeyboardInterrupt(), 130, "Interrupted."), (WorkerError("died"), 1, "fewer --workers")],
)
def test_an_interrupt_and_a_dead_worker_get_a_message(cli, monkeypatch, error, status, message):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("experiments._compare.runner.kept_of", fail)
    outcome = cli(f"compare {QUICK} --schedulers fifo")
    assert outcome.status == status
    assert message in outcome.err


def test_recorded_and_simulated_slots_are_printed_and_a_mix_up_is_noticed(cli):
    recorded = workloads.RecordedCluster(8, 32, 256)
    log = replace(workloads.load("jobs.csv"), executors=256, recorded_cluster=recorded)
    workloads.save(log, "log.json")
    line = "simulate --workload log.json --scheduler fifo --figures none"
    plain = cli(line).err
    assert "recorded 8 Spark executors of 32 cores, simulating 256 task slots" in plain
    assert "warning" not in plain
    assert "did you mean --executors 256?" in cli(line, "--executors=8").err


def test_inspect_and_convert(cli):
    facts = {"jobs": 2, "stages": 3, "tasks": 4, "edges": 1, "work_s": 11, "critical_path_s": 5}
    assert cli("convert jobs.csv jobs.json").status == 0
    for source in ("jobs.csv", "jobs.json"):
        assert cli(f"inspect {source} --json").json.items() >= (facts | {"skipped": {}}).items()
    assert not Path("runs").exists()
    assert "Longest critical path:  5.000 s" in cli("inspect jobs.csv --out figures").out
    assert {path.name for path in Path("figures").glob("[!.]*")} == {"dag.png", "sizes.png"}


def test_a_run_that_is_named_like_a_shipped_policy_is_not_taken_for_it(cli):
    line = f"train {TINY} --out benchmark --iterations 1 --workers 1 --figures none --json"
    assert SchedulerName.parse(cli(line).json["scheduler"]).policy_folder == Path("benchmark")


def test_a_long_mix_is_described_in_a_few_lines(cli):
    Path("mix.toml").write_text("version = 1\n" + "[[mix]]\narrivals.jobs = 2\n" * 30)
    line = f"tune {TINY} --config mix.toml --scheduler weighted-fair --generations 1 --workers 1"
    outcome = cli(f"{line} --out fit.json")
    said = outcome.out + outcome.err
    assert said.count("Mix") == 9
    assert "30 scenarios in all" in said


def test_train_leaves_a_policy_that_its_config_tests(cli):
    trained = cli(f"train {TINY} --out run --iterations 2 --workers 1 --no-imitate --json").json
    assert Path("run/learning-curves.png").stat().st_size
    stored = json.loads(Path("run/training.json").read_text())
    assert stored["recipe"]["imitate"] is False
    assert stored["origin"]["command"].startswith("sched-sim train --workload jobs.csv")
    line = f"compare --config run/config.toml --schedulers {trained['scheduler']} --figures none"
    assert cli(line, "--json").json["schedulers"]["learned:run"]["mean_jct_s"] > 0
    assert cli("plot run --figures svg --json").json["figures"] == ["learning-curves.svg"]
    again = cli(f"train {TINY} --out run --iterations 2 --workers 1 --resume --figures none")
    assert "run has used its budget (2 iterations" in again.err


@pytest.mark.parametrize(
    "command", ["compare --schedulers fair --figures none", "tune --generations 1 --out fit.json"]
)
@pytest.mark.parametrize(("gap_s", "warns"), [(90, False), (110, True)])
def test_a_nearly_idle_replay_gets_a_warning(cli, command, gap_s, warns):
    rows = f"job,stage,parents,tasks,duration,arrival\na,s,,1,1,0\nb,s,,1,1,{gap_s}\n"
    Path("sparse.csv").write_text(rows)
    done = cli(f"{command} --workload sparse.csv --executors 1 --workers 1")
    assert done.status == 0
    assert ("under 1% of the cluster's time" in done.err) == warns


def test_fitting_on_a_short_replay_gets_no_warning_about_its_load(cli):
    outcome = cli(f"tune {TINY} --scheduler weighted-fair --generations 1 --workers 1 --out p.json")
    assert outcome.status == 0
    assert "warning" not in outcome.err


def test_benchmark_rates_agree_with_the_task_count(cli):
    row = cli(f"benchmark {TINY} --schedulers fifo --sequences 2 --json").json["schedulers"]["fifo"]
    assert row["tasks_per_s"] * row["cpu_s_per_sequence"] == pytest.approx(4)


def test_without_a_terminal_progress_is_an_occasional_line_with_an_eta(monkeypatch, capsys):
    clock = iter([0, 30, 40, 41, 70])
    monkeypatch.setattr(terminal, "monotonic", lambda: next(clock))
    with terminal.Terminal([], Interrupts()).progress("Training") as report:
        for share in (0.0, 0.1, 0.11, 0.5):
            report(share, "going well")
    assert capsys.readouterr().err.splitlines() == [
        "Training: 10%, ETA 1:30, going well",
        "Training: 50%, ETA 0:40, going well",
    ]
