"""A user's loss, baseline, loop, features and network."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from agents import Recipe, action_probabilities, make_scheduler, train
from agents._actor.network.actor import weights_of
from agents._actor.policy import Policy
from agents._actor.scheduler import PolicyScheduler
from agents._training.cases import best_on, plan_case
from agents._training.learner import GroupSummary, Learner
from agents.learning import Baseline, Collector, Loss, TimeBasedBaseline, evaluate
from sched_sim import Cluster, Order, Scenario, Scheduler, Signal
from sched_sim.objectives import MeanJct
from sched_sim.runs import StageArrays, viewer_of
from tests.agents.training.test_training import QUICK, STREAM, order_of_service, single_tasks
from tests.sched_sim.cases import Deciding
from workloads import InputError, Poisson, batch, generate

EXAMPLES = Path(__file__).parents[3] / "examples"
FLAT = f"{EXAMPLES}/own_actor.py:FlatNetwork"
FOUR = single_tasks([9, 1, 27, 3])
SHORTEST_FIRST = [1, 3, 0, 2]


def learn(folder, iterations=12, settings=(), **parts):
    recipe = Recipe(**QUICK, imitate=False, objective="jct", learning_rate=0.02, **dict(settings))
    return train(
        Scenario(FOUR, batch(6)), folder, recipe, iterations=iterations, workers=1, **parts
    )


class Contrary(Loss):
    def __call__(self, choices, advantage, old_log_probability):
        return choices.log_probability * advantage


class Spiteful(TimeBasedBaseline):
    def advantages(self, group, memory):
        return [-each for each in super().advantages(group, memory)]


@pytest.mark.parametrize("parts", [{"loss": Contrary()}, {"baseline": Spiteful()}])
def test_an_own_loss_or_baseline_decides_what_is_learned(tmp_path, parts):
    run = learn(tmp_path, **parts)
    assert run.log[-1]["validation_score"] > 1.2 * run.baselines["sjf-cp"]
    with pytest.raises(InputError, match="pass it again"):
        learn(tmp_path, 13, resume=True)


def test_the_example_loss_learns_in_the_trainer_and_in_its_own_loop(tmp_path):
    learn(tmp_path / "in", settings={"algorithm": f"{EXAMPLES}/own_loss.py:KlPenalty"})
    by_hand = runpy.run_path(f"{EXAMPLES}/own_loss.py")["train_by_hand"]
    by_hand(Scenario(FOUR, batch(6)), tmp_path / "own", iterations=5)
    for folder in ("in", "own"):
        assert order_of_service(tmp_path / folder, FOUR) == SHORTEST_FIRST


class Counting(Baseline):
    def __init__(self):
        self.memories = []

    def advantages(self, group, memory):
        self.memories.append(memory)
        return [np.ones_like(times) for times in group.times_s]

    def statistics(self, group):
        return np.array([7.0, 1.0])


def test_a_baseline_gets_back_its_statistics_also_after_resuming(tmp_path):
    first, second = Counting(), Counting()
    learn(tmp_path, 1, baseline=first)
    learn(tmp_path, 2, baseline=second, resume=True)
    assert first.memories[0] is None
    assert second.memories[0][0] / second.memories[0][1] == pytest.approx(7)


class Summed(Loss):
    def __call__(self, choices, advantage, old_log_probability):
        return choices.log_probability.sum()


class Short(Baseline):
    def advantages(self, group, memory):
        return [times[1:] for times in group.times_s]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"loss": Summed()}, "Summed: must return a tensor with a loss for each decision"),
        ({"baseline": Short()}, "Short: `advantages` must return an array for each rollout"),
        ({"loss": Summed}, "is no instance of a subclass of Loss"),
    ],
)
def test_a_faulty_part_gets_a_message(tmp_path, parts, message):
    with pytest.raises(InputError, match=message):
        learn(tmp_path, 1, **parts)


def test_advantages_keep_their_scale_after_groups_in_which_nothing_mattered():
    learner = Learner(Recipe(), torch.nn.Linear(1, 1), False, sizes=[1])

    def spread_after_scaling(square):
        group = GroupSummary(np.zeros(0), square, 100.0, 1, 100.0, 1, 1, 0.0)
        return square**0.5 / learner.remember(0, group)

    assert max(spread_after_scaling(4e-27) for _ in range(20)) < 1e-9
    assert 0.3 < spread_after_scaling(0.35) < 1
    assert 1 < spread_after_scaling(1e6) < 3.2


def test_fine_tuning_that_does_harm_hands_back_its_start(tmp_path):
    good = learn(tmp_path / "good")
    run = learn(tmp_path / "on", settings={"start_from": str(good.folder)}, baseline=Spiteful())
    assert run.log[-1]["validation_score"] > run.best_score == good.best_score
    kept, start = ((each.folder / "policy.safetensors").read_bytes() for each in (run, good))
    assert (run.best_iteration, kept) == (0, start)


def opinionated(recipe, scenario=STREAM):
    collector = Collector(scenario, recipe)
    with torch.no_grad():
        for parameter in collector.network.parameters():
            parameter *= 4
    return collector, PolicyScheduler(Policy(recipe.architecture, weights_of(collector.network)))


def test_rollouts_in_lockstep_record_what_the_network_gives_each_decision(monkeypatch):
    monkeypatch.setattr("agents._actor.network.shared_trace.SPARE_ROWS", 280)  # many blocks
    collector, _ = opinionated(Recipe(network=FLAT, decisions_per_rollout=900, rollouts=4))
    earlier, later = collector.collect(), collector.collect()
    for rollouts in (earlier, later):
        assert len(rollouts) > 4 * 280
        assert rollouts.log_probability.std() > 0.3
        again = evaluate(collector.network, rollouts.batch()).log_probability.detach()
        np.testing.assert_allclose(again, rollouts.log_probability, atol=1e-4)
        times = [times for group in rollouts.groups for times in group.times_s]
        assert sum(map(len, times)) == len(rollouts)
        assert all((np.diff(each) >= 0).all() for each in times)


def test_runs_in_lockstep_equal_those_one_at_a_time():
    scenario = replace(STREAM, arrivals=Poisson(4, load=0.5))
    _, policy = opinionated(Recipe(**QUICK, network=FLAT))
    together = [result.end_s.tolist() for result in policy.run_all(scenario, range(3))]
    assert together == [scenario.run(policy, k).end_s.tolist() for k in range(3)]


class Watching(Scheduler):
    def __init__(self, inner, watch):
        self.reset, self.inner, self.watch = inner.reset, inner, watch

    def decide(self, view):
        self.watch(view)
        return self.inner.decide(view)


def test_stages_as_arrays_agree_with_their_views():
    def compare(view):
        stages = view.open_stages
        arrays = StageArrays(
            viewer_of(view), np.array([viewer_of(view).slot_of(s) for s in stages])
        )
        for many, each in ((arrays, stages), (arrays.job, [stage.job for stage in stages])):
            quick = [k for k, v in vars(type(many)).items() if isinstance(v, property)]
            for name in {*quick, "name"} - {"job"}:
                assert getattr(many, name).tolist() == [getattr(one, name) for one in each], name
        seen.append(len(stages))

    seen = []
    replace(STREAM, arrivals=batch(3)).run(Watching(make_scheduler("fair"), compare))
    assert max(seen) > 2


@pytest.mark.parametrize("network", ["default", FLAT])
def test_action_probabilities_are_those_of_the_policys_draws(network):
    class Done(Exception):  # noqa: N818
        pass

    def draw_often(view):
        chances, drawn = action_probabilities(policy, view), []
        for seed in range(600):
            policy.reset(np.random.default_rng(seed))
            drawn.append(policy.decide(view))
        assert len(chances) > 4
        assert sum(chances.values()) == pytest.approx(1)
        assert max(chances.values()) > 2 * min(chances.values())
        assert set(drawn) <= chances.keys()
        for order, chance in chances.items():
            assert drawn.count(order) / 600 == pytest.approx(chance, abs=0.06)
        raise Done

    scenario = Scenario(STREAM.workload, batch(2), Cluster(executors=4))
    _, policy = opinionated(Recipe(**QUICK, network=network), scenario)
    with pytest.raises(Done):
        scenario.run(Watching(policy, draw_often))


def test_unlikely_actions_are_left_out_of_the_probabilities():
    def note(view):
        for odds, policy in policies.items():
            chances = action_probabilities(policy, view).values()
            assert sum(chances) == pytest.approx(1)
            smallest[odds].append(min(filter(None, chances)))

    policies = {odds: make_scheduler("learned", None, {"least_odds": odds}) for odds in (0, 1)}
    smallest = {0: [], 1: []}
    replace(STREAM, arrivals=batch(2)).run(Watching(make_scheduler("fair"), note))
    assert min(smallest[0]) < 0.01
    assert min(smallest[1]) > 0.2  # only the best is left, and any that tie with it


def test_a_policy_that_takes_the_best_action_gives_it_all_the_probability():
    def check(view):
        (best, chance), *others = action_probabilities(policy, view).items()
        assert (best, chance) == (policy.decide(view), 1)
        seen.append(len(others))

    seen, policy = [], make_scheduler("learned", None, {"sample": False})
    replace(STREAM, arrivals=batch(2)).run(Watching(make_scheduler("fair"), check))
    assert max(seen) > 3


def test_a_repeated_answer_has_all_the_probability():
    def check(view):
        chances = action_probabilities(policy, view)
        answer = policy.decide(view)
        assert chances[answer] > 0
        return answer

    policy = make_scheduler("learned", None, {"lead_per_repeat": 0.01})
    replace(STREAM, arrivals=batch(4)).run(Deciding(check))


def test_asking_for_probabilities_changes_no_schedule():
    scenario, policy = replace(STREAM, arrivals=batch(2)), make_scheduler("learned")
    asking = Watching(policy, lambda view: action_probabilities(policy, view))
    assert scenario.run(asking).end_s.tolist() == scenario.run(policy).end_s.tolist()


class LongestFirst(Scheduler):
    def reset(self, rng):
        self.is_reset = True

    def decide(self, view):
        assert self.is_reset
        return Order(max(view.open_stages, key=lambda stage: stage.task_s))


@pytest.mark.parametrize(
    ("settings", "teacher", "order"),
    [
        ({}, LongestFirst(), [2, 0, 3, 1]),
        ({"network": f"{EXAMPLES}/gat_actor.py:GatActor"}, LongestFirst(), [2, 0, 3, 1]),
        (
            {"teacher": "learned", "features": f"{EXAMPLES}/own_actor.py:Slack"},
            None,
            SHORTEST_FIRST,
        ),
    ],
    ids=["a class", "to a GAT", "a policy, with a vectorised feature"],
)
def test_any_scheduler_can_teach(tmp_path, settings, teacher, order):
    recipe = Recipe(**QUICK, **settings, imitation_share=1)
    run = train(
        Scenario(FOUR, batch(8)), tmp_path, recipe, teacher=teacher, iterations=4, workers=1
    )
    own = {key: name for key, name in settings.items() if key != "teacher"}
    assert order_of_service(tmp_path, FOUR, **own) == order
    assert run.best_score == pytest.approx(run.baselines[run.recipe.teacher], rel=0.1)


def test_a_policy_learns_to_wait_on_an_idle_cluster_for_a_lower_signal(tmp_path):
    hours = [3600 * hour for hour in range(24)]
    signal = Signal(times_s=hours, values=[9, 1] * 12, speed_up=360, busy_kw=3600)
    scenario = Scenario(single_tasks([2]), batch(1), Cluster(signal=signal))
    recipe = Recipe(**QUICK, objective="signal:4", imitate=False, learning_rate=0.02)
    train(scenario, tmp_path, recipe, iterations=12, workers=1)
    policy = make_scheduler(f"learned:{tmp_path}", parameters={"sample": False})
    for scheduler in (policy, Watching(policy, lambda view: None)):
        result = scenario.run(scheduler)
        assert (result.start_s[0], result.signal_total) == (10, pytest.approx(2))
    assert replace(scenario, cluster=Cluster()).run(policy).start_s[0] == 0


def test_training_runs_the_scenarios_processes(tmp_path):
    def extra(simulation):
        yield simulation.env.timeout(100)
        simulation.submit(FOUR.jobs[2])

    scenario = Scenario(single_tasks([1]), batch(1), sources=[extra])
    run = train(scenario, tmp_path, Recipe(**QUICK), iterations=1, workers=1)
    assert run.best_score == run.log[0]["rollout_jct_s"] == (1 + 27) / 2


def test_each_scenario_gets_the_teacher_that_is_best_on_it():
    graphs = Scenario(generate("task-graphs", 7), batch(1))
    case, heft = plan_case(graphs, Recipe(), MeanJct(), 20_000), make_scheduler("heft")
    assert best_on(case, [make_scheduler("fair"), heft, make_scheduler("fifo")]) is heft


def test_a_planner_does_not_teach_a_queue_of_jobs():
    graphs = Scenario(generate("task-graphs", 7), batch(2))
    case, fair = plan_case(graphs, Recipe(), MeanJct(), 20_000), make_scheduler("fair")
    assert best_on(case, [make_scheduler("heft"), fair]) is fair
