"""Files as each released version stored them. Later versions must open them unchanged."""

import json
import shutil
from pathlib import Path

import pytest

from agents import TrainingRun, make_scheduler
from experiments import Comparison, load_scenario
from experiments._cli import main
from sched_sim import Pool, validate
from workloads import load


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("version-1"), tmp_path / "copy"))


def succeeds(line):
    with pytest.raises(SystemExit) as ended:
        main(line.split())
    return not ended.value.code


def test_the_workload():
    long, short = load("workload.json").jobs
    assert [(stage.tasks, stage.parents) for stage in long.stages] == [(2, ()), (1, (0,))]
    assert (long.work_s, short.work_s, short.arrival_s) == (9, 2, 1)


def test_the_config():
    scenario = load_scenario("config.toml")
    assert (scenario.seed, scenario.arrivals.jobs, scenario.cluster.executors) == (7, 4, 2)
    assert scenario.cluster.pools == (Pool(name="default", weight=2),)


def test_the_checkpoint_schedules_and_resumes():
    scenario = load_scenario("config.toml")
    validate(scenario.run(make_scheduler("learned:training"), task_log=True))
    before = TrainingRun.load("training").log
    assert succeeds("train --config config.toml --out training --resume --iterations 3 --workers 1")
    after = TrainingRun.load("training").log
    assert [row["minutes"] for row in after[:-1]] == [row["minutes"] for row in before]


def test_the_fitted_parameters():
    stored = json.loads(Path("parameters.json").read_text())["parameters"]
    loaded = make_scheduler("tuned:parameters.json").parameters
    assert loaded == dict.fromkeys(loaded, 0) | stored  # later terms have no say


def test_the_saved_run():
    (row,) = Comparison.load("run").summary()["schedulers"].values()
    assert (row["mean_jct_s"], row["makespan_s"], row["cost"]) == (5, 6, 12)


@pytest.mark.parametrize(
    ("folder", "figure"),
    [("run", "gantt-fifo"), ("sweep", "sweep"), ("size", "size"), ("training", "learning-curves")],
)
def test_saved_folders_are_redrawn(folder, figure):
    assert succeeds(f"plot {folder}")
    assert Path(folder, f"{figure}.png").exists()


def test_the_folders_of_the_second_release(tmp_path, monkeypatch):
    folders = Path(__file__).with_name("version-2") / "folders"
    monkeypatch.chdir(shutil.copytree(folders, tmp_path / "second"))
    validate(load_scenario("config.toml").run(make_scheduler("learned:training"), task_log=True))
    assert succeeds("train --config config.toml --out training --resume --iterations 3 --workers 1")
    assert succeeds("plot run")
    assert list(Comparison.load("run").summary()["schedulers"]) == ["fifo"]


@pytest.fixture
def learning(tmp_path, monkeypatch):
    """Policies, training runs and fits: `released` from version 2, and `tail` of version 3."""
    folders = Path(__file__).with_name("learning")
    monkeypatch.chdir(shutil.copytree(folders, tmp_path / "learning"))


@pytest.mark.parametrize("folder", ["released", "tail"])
def test_a_run_with_ageing_resumes_from_its_folder_alone(learning, folder):
    before = TrainingRun.load(folder)
    assert (before.recipe.objective, before.recipe.ageing) == ("tail", 0.5)
    scenario = load_scenario(f"{folder}/config.toml")
    validate(scenario.run(make_scheduler(f"learned:{folder}"), task_log=True))
    assert succeeds(f"train --out {folder} --resume --iterations 3 --workers 1")
    after = TrainingRun.load(folder)
    assert (after.recipe, after.baselines) == (before.recipe, before.baselines)
    # Later scores must be on the scale of the earlier ones, which for `released` is the mean's.
    assert after.log[2]["validation_score"] == pytest.approx(before.best_score, rel=0.05)


@pytest.mark.parametrize(("file", "late"), [("released.json", 0), ("tail.json", 0.7)])
def test_a_fit_gets_no_say_for_terms_that_came_after_it(learning, file, late):
    assert make_scheduler(f"tuned:{file}").parameters["late"] == late
