import json
import os
import shutil
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from agents import Objective, Recipe, TrainingRun, make_scheduler, train
from agents._actor.policy import load_policy, read_tensors
from agents._objectives import objectives_for
from agents._training.cases import plan_cases
from agents._training.curriculum import cases_for
from agents._training.iteration import Worker
from agents._training.loop import Budget
from agents._training.start import settled
from agents.workers.pool import Workers
from sched_sim import Cluster, Order, Scenario, Scheduler, validate
from sched_sim.objectives import MeanJct, Tail
from workloads import (
    Constant,
    InputError,
    InputWarning,
    Job,
    Poisson,
    Stage,
    Workload,
    batch,
    generate,
)

EXAMPLES = Path(__file__).parents[3] / "examples"
QUICK = {"groups": 2, "rollouts": 3, "decisions_per_rollout": 40, "minibatches": 2}
NEW = Recipe(**QUICK, imitate=True)
STREAM = Scenario(generate("synthetic", jobs=10), Poisson(60, load=0.5), Cluster(executors=6))


def single_tasks(seconds, weights=None):
    weights = weights or [1] * len(seconds)
    jobs = [
        Job(f"job{n}", [Stage(1, Constant(s))], attributes={"weight": weight})
        for n, (s, weight) in enumerate(zip(seconds, weights, strict=True))
    ]
    return Workload(jobs, executors=1)


def order_of_service(folder, workload, **parameters):
    policy = make_scheduler(f"learned:{folder}", parameters={"sample": False, **parameters})
    result = Scenario(workload).run(policy)
    return np.argsort(result.start_s).tolist()


def trained_weights(folder):
    state = read_tensors(folder / "state.safetensors")
    return {key: value.tolist() for key, value in state.items()}


# PPO takes two steps an iteration here, and REINFORCE one.
@pytest.mark.parametrize(("algorithm", "iterations"), [("ppo", 15), ("reinforce", 30)])
def test_shortest_job_first_is_learned_from_nothing(tmp_path, algorithm, iterations):
    workload = single_tasks([9, 1, 27, 3])
    settings = {"objective": "jct", "optimiser": "adam", "learning_rate": 0.01}
    recipe = Recipe(**QUICK, **settings, preset="from-nothing", algorithm=algorithm)
    run = train(Scenario(workload, batch(8)), tmp_path, recipe, iterations=iterations, workers=1)
    assert order_of_service(tmp_path, workload) == [1, 3, 0, 2]
    assert run.log[-1]["entropy"] < 0.8 * run.log[0]["entropy"]
    assert run.best_score == pytest.approx(run.baselines["sjf-cp"], rel=0.03)
    assert run.best_score < 0.8 * run.baselines["fair"]


class HeavyJobsCanWait(Objective):
    def cost(self, job, age_s, ideal_s):
        return age_s / job.attributes["weight"] ** 2


def test_an_own_objective_overturns_what_the_teacher_taught(tmp_path):
    workload = single_tasks([5, 5, 5], weights=[2, 1, 4])
    recipe = Recipe(**QUICK, imitate=True, learning_rate=0.02)
    scenario = Scenario(workload, batch(8))
    train(scenario, tmp_path, recipe, objective=HeavyJobsCanWait(), iterations=25, workers=1)
    assert np.argsort(Scenario(workload).run(make_scheduler("tuned")).start_s).tolist() == [2, 0, 1]
    assert order_of_service(tmp_path, workload) == [1, 0, 2]


def test_imitation_alone_learns_the_teachers_order(tmp_path):
    workload = single_tasks([9, 1, 27, 3])
    recipe = Recipe(**QUICK, imitation_share=1)
    run = train(Scenario(workload, batch(8)), tmp_path, recipe, iterations=4, workers=1)
    assert {row["phase"] for row in run.log} == {"imitation"}
    assert order_of_service(tmp_path, workload) == [1, 3, 0, 2]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train(STREAM, folder, NEW, iterations=6, workers=1)
    return folder


def test_a_seed_repeats_exactly_with_more_workers_even_if_one_dies(finished, tmp_path, monkeypatch):
    def kill_then_deal(pool, function, tasks, keep=False, deal=Workers.deal):
        if function is Worker.gradient and not killed:  # its experience dies with it
            killed.append(pool._backend.remotes[0]._process.pid)
            os.kill(killed[0], signal.SIGKILL)
        return deal(pool, function, tasks, keep)

    killed = []
    monkeypatch.setattr(Workers, "deal", kill_then_deal)
    with pytest.warns(InputWarning, match="repeats its work"):
        train(STREAM, tmp_path / "same", NEW, iterations=6, workers=2)
    train(replace(STREAM, seed=1), tmp_path / "other", NEW, iterations=6, workers=1)
    assert trained_weights(tmp_path / "same") == trained_weights(finished)
    assert trained_weights(tmp_path / "other") != trained_weights(finished)


def test_an_interrupted_run_resumes_to_the_same_weights(finished, tmp_path):
    def interrupt(_, row):
        if row["iteration"] == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(STREAM, tmp_path, NEW, iterations=6, workers=1, progress=interrupt)
    assert len(TrainingRun.load(tmp_path).log) == 3
    run = train(STREAM, tmp_path, NEW, iterations=6, workers=1, resume=True)
    assert [row["iteration"] for row in run.log] == [1, 2, 3, 4, 5, 6]
    assert trained_weights(tmp_path) == trained_weights(finished)


def test_the_stored_log_never_lags_behind_the_stored_policy(tmp_path):
    def look(_, row):
        if (tmp_path / "policy.json").exists():
            kept = json.loads((tmp_path / "policy.json").read_text())["origin"]["iteration"]
            seen.append((TrainingRun.load(tmp_path).best_iteration, kept))

    seen = []
    train(STREAM, tmp_path, NEW, iterations=2, workers=1, progress=look)
    assert len(seen) == 2
    assert all(logged == kept for logged, kept in seen)


@pytest.mark.parametrize("seconds", [0, 5])
def test_a_job_that_leaves_no_choice_trains_and_scores_exactly(tmp_path, seconds):
    scenario = Scenario(single_tasks([seconds]))
    run = train(scenario, tmp_path, Recipe(**QUICK), iterations=1, workers=1)
    assert run.log[0]["stored_decisions"] == 0
    assert run.best_score == run.baselines["fair"] == seconds


def test_the_stored_policy_is_the_best_on_validation(finished):
    run = TrainingRun.load(finished)
    policy = make_scheduler(f"learned:{finished}")
    (case,) = plan_cases([STREAM], run.recipe, objectives_for("tail", [STREAM]))
    results = [case.validation.run(policy, k) for k in range(case.validation_sequences)]
    assert np.mean([case.objective.score(each) for each in results]) == pytest.approx(
        run.best_score
    )
    assert np.mean([each.mean_jct_s for each in results]) < 0.99 * run.best_score
    assert run.best_score == np.nanmin([row["validation_score"] for row in run.log])


def test_tensorboard_has_the_csv_log(finished):
    events = EventAccumulator(str(finished / "tensorboard")).Reload()
    for name in ("actor_loss", "entropy", "baseline_loss"):
        logged = [row[name] for row in TrainingRun.load(finished).log]
        assert [event.value for event in events.Scalars(name)] == pytest.approx(logged, rel=1e-5)


def test_a_run_resumes_though_episodes_are_now_planned_differently(finished, tmp_path, monkeypatch):
    folder = shutil.copytree(finished, tmp_path / "run")
    before = plan_cases([STREAM], Recipe(**QUICK), [MeanJct()])[0].training.arrivals
    monkeypatch.setattr("agents._training.cases._ARRIVAL_SPEED_UP", 1.2)
    assert plan_cases([STREAM], Recipe(**QUICK), [MeanJct()])[0].training.arrivals != before
    train(STREAM, folder, Recipe(**QUICK), iterations=7, workers=1, resume=True)
    assert len(TrainingRun.load(folder).log) == 7


def test_a_run_folder_is_protected(finished, tmp_path):
    with pytest.raises(InputError, match="holds a training run"):
        train(STREAM, finished, Recipe(**QUICK), iterations=1)
    with pytest.raises(InputError, match="was started with rollouts = 3, not 5"):
        train(STREAM, finished, Recipe(**QUICK | {"rollouts": 5}), iterations=7, resume=True)
    with pytest.raises(InputError, match="another workload, arrivals or cluster"):
        train(replace(STREAM, arrivals=batch(3)), finished, Recipe(**QUICK), resume=True)
    with FileLock(finished / ".sched-sim.lock"), pytest.raises(InputError, match="another process"):
        train(STREAM, finished, Recipe(**QUICK), iterations=7, resume=True)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="is not empty"):
        train(STREAM, tmp_path, Recipe(**QUICK), iterations=1)


def test_fine_tuning_starts_from_the_checkpoint(finished, tmp_path):
    recipe = Recipe(**QUICK, start_from=str(finished), learning_rate=1e-9)
    run = train(STREAM, tmp_path / "on", recipe, iterations=1, workers=1)
    assert run.log[0]["phase"] == "ppo"
    after = read_tensors(run.folder / "state.safetensors")
    for name, values in read_tensors(finished / "policy.safetensors").items():
        np.testing.assert_allclose(after[f"weights/{name}"], values, atol=1e-6)
    with pytest.raises(InputError, match="that policy has hidden_width"):
        train(STREAM, tmp_path / "no", Recipe(start_from=str(finished), hidden_width=8))


def test_fine_tuning_takes_over_the_policys_architecture(tmp_path):
    unusual = {"paced": False, "hidden_width": 40}
    earlier = train(STREAM, tmp_path / "a", Recipe(**QUICK, **unusual), iterations=1, workers=1)
    assert earlier.log[0]["phase"] == "imitation"
    recipe = Recipe(**QUICK, start_from=str(earlier.folder))
    run = train(STREAM, tmp_path / "b", recipe, iterations=1, workers=1)
    assert load_policy(run.folder).architecture == load_policy(earlier.folder).architecture


def test_by_default_the_shipped_policy_is_fine_tuned(tmp_path):
    run = train(STREAM, tmp_path, Recipe(**QUICK), iterations=1, workers=1)
    (case,) = plan_cases([STREAM], run.recipe, objectives_for("tail", [STREAM]))
    shipped = make_scheduler("learned")
    results = [case.validation.run(shipped, k) for k in range(case.validation_sequences)]
    assert run.log[0]["phase"] == "ppo"
    assert run.baselines["start"] == pytest.approx(np.mean([*map(case.objective.score, results)]))
    assert run.best_score <= run.baselines["start"]
    assert {"srpt", "cfq"} <= run.baselines.keys()


@pytest.mark.parametrize(
    "asked",
    [
        {},
        {"imitate": False},
        {"imitate": True},
        {"start_from": "decima"},
        {"teacher": "fair"},
        {"network": f"{EXAMPLES}/own_actor.py:FlatNetwork"},
        {"preset": "paper"},
        {"preset": "from-nothing"},
    ],
)
def test_restating_a_default_changes_nothing(asked):
    recipe = Recipe(**asked)
    for name, field in Recipe.model_fields.items():
        assert field.description
        restated = Recipe(**asked | {name: getattr(recipe, name)})
        assert settled(restated, False).model_dump() == settled(recipe, False).model_dump(), name


def test_the_default_objective_serves_an_old_job_that_the_mean_would_starve():
    """One executor, a long job and a train of short ones."""
    jobs = [Job("long", [Stage(1, Constant(3))], 0)]
    jobs += [Job(f"short{n}", [Stage(1, Constant(1))], n) for n in range(40)]
    scenario = Scenario(Workload(jobs, executors=1))
    starving, in_turn = (scenario.run(make_scheduler(name)) for name in ("srpt", "fifo"))
    assert starving.mean_jct_s < in_turn.mean_jct_s
    assert Tail(mean_jct_s=2).score(starving) > Tail(mean_jct_s=2).score(in_turn)


def test_an_episode_of_a_day_begins_in_its_busy_hours_most_often():
    day = replace(STREAM, arrivals=Poisson(3000, load=0.3, pattern=(1, 1, 3, 1)))
    (case,) = plan_cases([day], Recipe(**QUICK), [MeanJct()])
    rng = np.random.default_rng(0)
    firsts = [case.at_some_hour(rng).training.arrivals.pattern[0] for _ in range(400)]
    assert firsts.count(3) / 400 == pytest.approx(9 / 12, abs=0.06)


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "paper", "shared_sequences": False},
        {"objective": "makespan"},
        {"objective": "slowdown", "epochs": 2},
        {"objective": f"{EXAMPLES}/own_objective.py:WeightedLateness"},
    ],
    ids=["paper", "makespan", "slowdown", "example"],
)
def test_each_recipe_trains_on_a_mix(tmp_path, settings):
    mix = [STREAM, Scenario(generate("workflows", jobs=4), batch(2), Cluster(executors=20))]
    run = train(mix, tmp_path, Recipe(**QUICK, **settings), iterations=2, workers=1)
    assert run.baselines["fair"] == pytest.approx(1)
    assert all(row["gradient_norm"] > 0 for row in run.log)
    validate(STREAM.run(make_scheduler(f"learned:{tmp_path}"), task_log=True))


@pytest.mark.parametrize("keys", [["features"], ["features", "network"]])
def test_own_features_and_network_learn_and_run_only_when_named(tmp_path, keys):
    names = {"features": "SizeFeatures", "network": "FlatNetwork"}
    own = {key: f"{EXAMPLES}/own_actor.py:{names[key]}" for key in keys}
    workload = single_tasks([9, 1, 27, 3])
    recipe = Recipe(**QUICK, **own, imitate=False, learning_rate=0.02)
    train(Scenario(workload, batch(6)), tmp_path, recipe, iterations=8, workers=1)
    assert order_of_service(tmp_path, workload, **own) == [1, 3, 0, 2]
    with pytest.raises(InputError, match="needs the user's code"):
        make_scheduler(f"learned:{tmp_path}")


FAULTY_ACTORS = """import agents, torch
class Words(agents.Features):
    count = 1
    def describe(self, view, stage): return ["many"]
class Empty(torch.nn.Module):
    def __init__(self, width): super().__init__()
class OneHead(torch.nn.Linear):
    def __init__(self, width): super().__init__(width, 1)
    def forward(self, batch): return super().forward(batch.candidate_features)[:, 0]
"""


@pytest.mark.parametrize(
    ("key", "name", "message"),
    [
        ("features", "Words", "describe must give 1 finite"),
        ("network", "Empty", "needs parameters"),
        ("network", "OneHead", "must give two tensors"),
    ],
)
def test_a_faulty_actor_gets_a_message(tmp_path, key, name, message):
    (tmp_path / "own.py").write_text(FAULTY_ACTORS)
    recipe = Recipe(**QUICK, **{key: f"{tmp_path / 'own.py'}:{name}"})
    with pytest.raises(InputError, match=message):
        train(Scenario(single_tasks([1, 2])), tmp_path / "run", recipe, iterations=1, workers=1)


class Broken(Objective):
    def cost(self, job, age_s, ideal_s):
        return age_s * np.nan


def test_a_cost_that_is_not_finite_stops_the_run(tmp_path):
    with pytest.raises(InputError, match="not finite"):
        train(STREAM, tmp_path, Recipe(**QUICK), objective=Broken(), iterations=3, workers=1)


def test_damaged_and_newer_policies_are_refused(finished, tmp_path):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    weights = tmp_path / "policy.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"policy\.safetensors: is truncated"):
        make_scheduler(f"learned:{tmp_path}")
    config = json.loads((tmp_path / "policy.json").read_text())
    (tmp_path / "policy.json").write_text(json.dumps(config | {"version": 4}))
    with pytest.raises(InputError, match="has format version 4"):
        make_scheduler(f"learned:{tmp_path}")


def test_a_slow_start_does_not_use_up_the_schedule():
    log = [{"minutes": 2.0}, {"minutes": 4.0}]
    assert [Budget(10, None).schedule(log[:rows]) for rows in range(3)] == [0, 0, 0.25]
    assert Budget(10, 4).schedule(log) == 0.5


def test_a_resumed_run_keeps_its_settings_and_its_budget(tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    scenario = Scenario(single_tasks([1, 2]))
    recipe = Recipe(imitate=False, groups=1, decisions_per_rollout=5)
    with pytest.raises(KeyboardInterrupt):
        train(scenario, tmp_path, recipe, iterations=3, workers=1, progress=interrupt)
    run = train(scenario, tmp_path, workers=1, resume=True)
    assert (len(run.log), run.recipe.groups, run.recipe.start_from) == (3, 1, None)


def test_a_focus_returns_to_the_scenario_in_which_the_policy_lags(tmp_path):
    """With equal jobs no order is better than another, so only the last scenario has a lag."""
    equal = [Scenario(single_tasks([5]), batch(6), seed=seed) for seed in range(3)]
    mix = [*equal, Scenario(single_tasks([1, 100]), batch(12))]
    recipe = Recipe(**QUICK | {"groups": 4}, imitate=False, focus=0.5, learning_rate=1e-6)
    train(mix, tmp_path, recipe, iterations=10, workers=1)
    state = read_tensors(tmp_path / "state.safetensors")
    assert state["lags"][:3] == pytest.approx(0, abs=1e-9)
    assert state["lags"][3] > 0.1
    assert state["groups_seen"][3] > 2 * state["groups_seen"][:3].max()
    assert state["log_stakes"][3] > state["log_stakes"][:3].max()


def test_among_equal_lags_a_focus_goes_where_choices_matter():
    """Stakes of 16 times count 4 times, for the half of the focus that they steer."""
    drawn = cases_for(0, 20_000, 1.0, np.ones(3), np.zeros(3), np.log([1, 1, 16]))
    assert np.bincount(drawn) / 20_000 == pytest.approx([0.25, 0.25, 0.5], abs=0.01)


def test_a_focus_counts_a_long_stream_as_several_short_ones():
    drawn = cases_for(0, 20_000, 1.0, np.array([40, 40, 120, 200]), np.zeros(4), np.zeros(4))
    assert np.bincount(drawn) / 20_000 == pytest.approx([0.1, 0.1, 0.3, 0.5], abs=0.01)


def test_a_scenario_in_which_the_policy_falls_far_behind_is_imitated_again(tmp_path):
    """The start serves the longest job first, and is so sure of it that all rollouts are alike."""

    class LongestFirst(Scheduler):
        def decide(self, view):
            return Order(max(view.open_stages, key=lambda stage: stage.task_s))

    workload = single_tasks([1, 100])
    scenario, recipe = Scenario(workload, batch(8)), Recipe(**QUICK, imitation_share=1)
    train(scenario, tmp_path / "bad", recipe, teacher=LongestFirst(), iterations=3, workers=1)
    assert order_of_service(tmp_path / "bad", workload) == [1, 0]
    start = {"start_from": str(tmp_path / "bad"), "objective": "jct", "learning_rate": 0.03}
    recipe = Recipe(**QUICK, **start, most_lag=1.1)
    train(scenario, tmp_path / "mended", recipe, iterations=25, workers=1)
    assert order_of_service(tmp_path / "mended", workload) == [0, 1]
