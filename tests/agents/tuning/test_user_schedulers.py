"""A user's own scheduler, and the examples that show how to extend the simulator."""

import re
import runpy
import sys
from itertools import chain, count
from pathlib import Path
from types import SimpleNamespace

import pytest

from agents import make_scheduler, tune
from sched_sim import Cluster, Scenario, simulate, validate
from tests.sched_sim.cases import random_case
from workloads import Constant, InputError, Job, Profile, Stage, Workload, batch

EXAMPLES = Path(__file__).parents[3] / "examples"
SMALLEST_FIRST = f"{EXAMPLES / 'my_scheduler.py'}:SmallestFirst"
MINE = "import sched_sim\nclass Mine(sched_sim.Scheduler):\n"
DECIDE = "    def decide(self, view): return sched_sim.Order(view.open_stages[0])\n"
ONE_TASK = Scenario(Workload([Job("job", [Stage(1, Constant(5))])]))


def test_a_file_names_a_scheduler_that_works_on_any_cluster():
    scheduler = make_scheduler(SMALLEST_FIRST, parameters={"share": 0.3})
    assert scheduler.share == 0.3
    for seed in range(30):
        sequence, cluster = random_case(seed)
        validate(simulate(sequence, scheduler, cluster, task_log=True))


def test_tuning_fits_its_ranges_and_the_file_brings_them_back(tmp_path, monkeypatch):
    monkeypatch.setattr("agents.tuning.cma_es._EFFORT_PER_TRIAL", 500)
    crowded = Profile([12, 20], *[[[1], [8]]] * 3)  # fastest on 7 to 12 executors
    scenario = Scenario(
        Workload([Job("job", [Stage(14, crowded)])]), batch(1), Cluster(executors=20)
    )
    fitted = tune(scenario, SMALLEST_FIRST, generations=6, workers=1)
    assert 7 <= round(fitted.parameters["share"] * 20) <= 12
    fitted.save(tmp_path / "fitted.json")
    assert scenario.run(make_scheduler(f"tuned:{tmp_path / 'fitted.json'}")).mean_jct_s == 2


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        (None, "Mine", "mine.py: no such file"),
        ("x = 1\n1 / 0", "Mine", "mine.py, line 2: ZeroDivisionError"),
        ("def f(:", "Mine", "SyntaxError"),
        ("class Mine: pass", "Mien", "did you mean 'Mine'?"),
        ("class Mine: pass", "Mine", "must be a subclass of Scheduler"),
        ("import sched_sim\nclass Mine(sched_sim.Scheduler): pass", "Mine", "no method `decide`"),
        ("", "", "name the class or function too"),
        ("import sys\nsys.exit(0)", "Mine", "mine.py, line 2: SystemExit"),
        (f"{MINE}    def decide(self): ...", "Mine", "`decide` must take (self, view)"),
        (f"{MINE}{DECIDE}    def reset(self): ...", "Mine", "`reset` must take (self, rng)"),
    ],
)
def test_a_bad_file_gets_a_message(tmp_path, source, name, message):
    if source is not None:
        (tmp_path / "mine.py").write_text(source)
    with pytest.raises(InputError, match=re.escape(message)):
        make_scheduler(f"{tmp_path / 'mine.py'}:{name}".removesuffix(":"))


def test_a_file_can_import_its_neighbours(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    (tmp_path / "neighbour_of_mine.py").write_text(MINE + DECIDE)
    (tmp_path / "mine.py").write_text("from neighbour_of_mine import Mine")
    assert ONE_TASK.run(make_scheduler(f"{tmp_path / 'mine.py'}:Mine")).mean_jct_s == 5


@pytest.mark.parametrize("ranges", ["[1, 2]", "{'a': 3}", "{'a': (2, 1)}", "{'a': (0, 1e999)}"])
def test_malformed_ranges_get_a_message(tmp_path, ranges):
    (tmp_path / "mine.py").write_text(f"{MINE}{DECIDE}    ranges = {ranges}")
    with pytest.raises(InputError, match=r"must (rise|be a dict)"):
        tune(ONE_TASK, f"{tmp_path / 'mine.py'}:Mine")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("pass", "no method `cost`"),
        ("cost = lambda self, job, age_s: age_s", "must take (self, job, age_s, ideal_s)"),
        ("cost = __init__ = lambda self, a, b, c: b", "`__init__` must take (self)"),
        ("cost = lambda *_: 1.0", "a number for each age"),
        ("cost = lambda *_: [float('nan')]", "not finite"),
        ("cost = lambda *_: [-1]", "must not be negative"),
    ],
)
def test_a_bad_objective_gets_a_message(tmp_path, body, message):
    (tmp_path / "mine.py").write_text(f"import agents\nclass Mine(agents.Objective): {body}")
    with pytest.raises(InputError, match=re.escape(message)):
        tune([ONE_TASK] * 2, "weighted-fair", objective=f"{tmp_path}/mine.py:Mine", workers=1)


def test_a_slow_start_does_not_end_the_search(monkeypatch):
    clock = chain([0], count(30))  # compiling takes 30 s, and then a generation 1 s
    monkeypatch.setattr("agents.tuning.cma_es.time", SimpleNamespace(monotonic=lambda: next(clock)))
    monkeypatch.setattr("agents.tuning.cma_es._EFFORT_PER_TRIAL", 100)
    fitted = tune(ONE_TASK, "weighted-fair", minutes=1, workers=1)
    assert 20 < fitted.origin["generations"] < 30


def test_a_misspelt_parameter_gets_a_message():
    with pytest.raises(InputError, match="unknown parameter 'shar'; did you mean 'share'"):
        make_scheduler(SMALLEST_FIRST, parameters={"shar": 1})


def test_the_scheduler_example_gains_by_tuning(monkeypatch, capsys):
    monkeypatch.setattr("agents.tuning.cma_es._EFFORT_PER_TRIAL", 10_000)
    monkeypatch.setattr("agents.workers.pool.available_cores", lambda: 1)
    runpy.run_path(str(EXAMPLES / "my_scheduler.py"))["main"](generations=2)
    figures = dict(re.findall(r"(\w+): ([\d.]+) s", capsys.readouterr().out))
    assert float(figures["after"]) < float(figures["before"])


def test_the_tree_search_example_beats_the_heuristic_that_finishes_its_forks():
    example = runpy.run_path(str(EXAMPLES / "tree_search.py"))
    jct_s = example["main"](sequences=3)
    assert jct_s["search"] < 0.97 * jct_s["sjf-cp"]


def test_the_watching_example(capsys):
    result = runpy.run_path(str(EXAMPLES / "watch.py"))["result"]
    seen = re.findall(r"(\d+) s: (\d+) jobs", capsys.readouterr().out)
    assert len(seen) == result.makespan_s // 60
    for time, jobs in seen:
        assert int(jobs) == ((result.arrival_s <= int(time)) & (int(time) < result.end_s)).sum()


def test_the_submitting_example():
    result = runpy.run_path(str(EXAMPLES / "submit_jobs.py"))["result"]
    assert [job.name for job in result.jobs[20:]] == ["query"] * 5
    assert result.arrival_s[21:] == pytest.approx(result.end_s[20:-1] + 30)


def test_the_autoscaling_example():
    example = runpy.run_path(str(EXAMPLES / "autoscale.py"))
    fixed, scaled = example["fixed"], example["scaled"]
    assert scaled.mean_jct_s < fixed.mean_jct_s
    assert 20 < scaled.provisioned_s / scaled.makespan_s < len(scaled.executor_classes) <= 100


def test_the_maskable_ppo_example_trains_and_evaluates():
    pytest.importorskip("sb3_contrib")
    example = runpy.run_path(str(EXAMPLES / "maskable_ppo.py"))
    scores = example["main"](steps=1, sequences=1)
    least = example["SCENARIO"].run(make_scheduler("fair")).ideal_s.mean()
    assert len(scores["MaskablePPO"]) == len(scores["random"]) == 1
    assert scores["MaskablePPO"][0] > least


def test_the_code_in_the_manual_runs(capsys):
    page = (EXAMPLES.parent / "docs" / "extending.md").read_text()
    names = {}
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code, names)
    assert capsys.readouterr().out.count("Result(10 jobs") == 1
