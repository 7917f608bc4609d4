"""The compiled actor against the torch model, and batching against single decisions."""

import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

from agents import Recipe, make_scheduler
from agents._actor.compiled.trace import Mode
from agents._actor.familiarity import ranges_of
from agents._actor.features.columns import GROUPS, KNOWN
from agents._actor.memory import ActorMemory
from agents._actor.network.actor import build_network, weights_of
from agents._actor.network.state_change_batching import make_batch
from agents._actor.network.widening import widened
from agents._actor.players import play_in_lockstep, player_for
from agents._actor.policy import Policy, load_policy
from agents._actor.scheduler import PolicyScheduler
from agents._training.cases import plan_case
from agents._training.episodes import Lesson, _play
from agents._training.losses import Imitation, Ppo, Reinforce, Targets, evaluate, weighted_loss
from sched_sim import (
    Cluster,
    ExecutorClass,
    Failures,
    Network,
    Scenario,
    Scheduler,
    simulate,
    validate,
)
from sched_sim.jit.tables import array_of
from sched_sim.objectives import MeanJct
from sched_sim.runs import begin_run
from workloads import (
    Constant,
    InputError,
    InputWarning,
    Job,
    JobSequence,
    Poisson,
    Stage,
    Workload,
    batch,
    generate,
)

CLASSES = [ExecutorClass(count=6, memory=0.5), ExecutorClass(count=6, memory=1, speed=2)]
SMALL = generate("synthetic", jobs=12, seed=3)
STREAM = Scenario(SMALL, Poisson(8, load=0.7), Cluster(executors=12))
WITH_CLASSES = Scenario(SMALL.with_random_memory(), batch(6), Cluster(classes=CLASSES))
MACHINES = [ExecutorClass(count=8, speed=speed, slots_per_machine=4) for speed in (1, 2)]
WITH_NETWORK = Scenario(
    generate("random", 6, seed=3),
    batch(4),
    Cluster(classes=MACHINES, network=Network(bandwidth=1e8)),
)


def names_of(recipe):
    return ActorMemory(recipe.architecture).recorder.names


def batch_of(trace, rows):
    return make_batch(trace, names_of(Recipe()), rows)


def opinionated_network(recipe):
    """An untrained network scores everything nearly alike, which would hide differences."""
    network = build_network(recipe.architecture, names_of(recipe), seed=1)
    with torch.no_grad():
        for name, parameter in network.named_parameters():
            if not parameter.any():  # layers that start at zero
                parameter += torch.linspace(-0.3, 0.3, parameter.numel()).view_as(parameter).sin()
            parameter *= 30 if "score" in name else 2
    return network


def record(recipe, scenario, keep_rate=100.0, seed=5):
    network = opinionated_network(recipe)
    memory = ActorMemory(recipe.architecture)
    memory.set_weights(weights_of(network))
    case = replace(plan_case(scenario, recipe, MeanJct(), 1), keep_rate=keep_rate, episode_s=None)
    (played,) = play_in_lockstep(memory, [partial(_play, case, Lesson(), 0, None, seed)])
    return network, memory.trace, played.rows


@pytest.mark.parametrize(
    ("recipe", "scenario"),
    [
        (Recipe(), STREAM),
        (Recipe(), WITH_CLASSES),
        (Recipe(), WITH_NETWORK),
        (Recipe(two_way=False), WITH_NETWORK),
        (Recipe(preset="paper"), STREAM),
        (Recipe(message_passing=False, hidden_width=10, embedding_width=14), STREAM),
    ],
    ids=["default", "classes", "network", "one way", "paper", "odd widths without messages"],
)
def test_compiled_and_torch_actor_agree(recipe, scenario):
    network, trace, rows = record(recipe, scenario)
    compiled = array_of(trace.decisions)["log_probability"][rows]
    assert compiled.std() > 0.3
    assert array_of(trace.decisions)["limits"][rows].max() > 2
    with torch.no_grad():
        in_torch = evaluate(network, batch_of(trace, rows)).log_probability
    np.testing.assert_allclose(in_torch.numpy(), compiled, atol=2e-4)


@pytest.mark.parametrize("rule", [Imitation(), Reinforce(), Ppo(0.2)])
def test_batched_gradients_equal_per_decision_gradients(rule):
    network, trace, rows = record(Recipe(), STREAM)
    rows = np.concatenate([rows[:12], rows[:: len(rows) // 12][1:]])
    rng = np.random.default_rng(0)
    old = array_of(trace.decisions)["log_probability"][rows] + rng.normal(0, 0.2, len(rows))
    targets = torch.tensor(np.array([rng.random(len(rows)), rng.normal(size=len(rows)), old]))

    def gradient(batches):
        network.zero_grad()
        for picks in batches:
            own = Targets(*targets[:, picks].float())
            weighted_loss(network, batch_of(trace, rows[picks]), own, rule, 0.1, 0.2)[0].backward()
        return {name: parameter.grad.clone() for name, parameter in network.named_parameters()}

    together = gradient([list(range(len(rows)))])
    apart = gradient([[index] for index in range(len(rows))])
    assert together["layers.message_in.weight"].abs().max() > 1e-3
    torch.testing.assert_close(together, apart, atol=1e-4, rtol=1e-3)


def test_decisions_share_their_pieces_and_graphs():
    _, trace, rows = record(Recipe(), STREAM)
    stages = sum(len(STREAM.for_training().sequence().job(n).stages) for n in range(8))
    together = batch_of(trace, rows)
    assert len(together.node_features) == len(together.pooled_node)
    assert together.summaries <= stages
    assert together.pieces <= stages + 8 < len(rows) / 2


def test_a_graph_that_never_changes_is_stored_once():
    _, trace, rows = record(Recipe(preset="paper"), STREAM)
    stages = sum(len(STREAM.for_training().sequence().job(n).stages) for n in range(8))
    assert len(batch_of(trace, rows).node_features) == stages


def test_a_stage_hears_of_its_sibling_only_if_messages_go_both_ways():
    def embedding(two_way, siblings_tasks):
        stages = [Stage(2, Constant(1)), Stage(2, Constant(1)), Stage(1, Constant(1), (0, 1))]
        scenario = Scenario(Workload([Job("join", stages)]), batch(1), Cluster(executors=2))
        network, trace, rows = record(Recipe(two_way=two_way), scenario)
        first = batch_of(trace, rows[:1])
        first.node_features[-1, 0] = siblings_tasks
        return network._gcn(first)[-2]

    assert torch.equal(embedding(False, 0), embedding(False, 1))
    assert not torch.allclose(embedding(True, 0), embedding(True, 1))


def test_a_widened_policy_acts_as_before():
    old = load_policy(Path(__file__).parents[2] / "stored/version-1/training")
    recipe = Recipe(hidden_width=40)
    fresh = weights_of(build_network(recipe.architecture, names_of(recipe)))
    wider = Policy(recipe.architecture, widened(old, recipe.architecture, fresh))
    before, after = (STREAM.run(PolicyScheduler(each)).jct_s for each in (old, wider))
    assert before.tolist() == after.tolist()


def test_faster_executors_look_the_same_if_moves_are_as_much_faster():
    def first_features(speed, paced):
        cluster = Cluster(classes=[ExecutorClass(count=4, speed=speed)], move_delay_s=8 / speed)
        scenario = Scenario(Workload([Job("one", [Stage(9, Constant(4))])]), batch(2), cluster)
        _, trace, rows = record(Recipe(paced=paced), scenario)
        return batch_of(trace, rows[:1]).offer_features.numpy()

    assert first_features(4, True) == pytest.approx(first_features(2, True), abs=1e-4)
    assert first_features(4, False) != pytest.approx(first_features(2, False), abs=1e-2)


def test_the_actor_sees_that_a_slow_executor_would_hold_up_a_stage():
    """Two fast executors end the other two tasks in 1 s, and then this one in another."""
    classes = [ExecutorClass(count=2, speed=10), ExecutorClass(count=1)]
    workload = Workload([Job("one", [Stage(3, Constant(10))])])
    _, trace, rows = record(Recipe(), Scenario(workload, batch(1), Cluster(classes=classes)))
    first = batch_of(trace, rows[:1])
    column = first.feature_names["candidate"].index("stage.holds_up_stage")
    assert sorted({*first.candidate_features[:, column].tolist()}) == pytest.approx(
        [0, np.log(1 + 10 / 2)], abs=1e-4
    )


def test_a_scheduler_that_has_run_before_repeats_itself():
    reused, long = scheduler(), Scenario(SMALL, Poisson(60, load=0.7), Cluster(executors=12))
    first = long.run(reused).jct_s
    WITH_CLASSES.run(reused)
    assert long.run(reused).jct_s.tolist() == first.tolist()


def test_a_policy_says_when_it_is_far_from_its_training(tmp_path):
    recipe = Recipe()
    weights = weights_of(opinionated_network(recipe))
    Policy(recipe.architecture, weights, ranges_of([STREAM])).save(tmp_path, {})
    with warnings.catch_warnings(action="error"):
        make_scheduler(f"learned:{tmp_path}", replace(STREAM, cluster=Cluster(executors=20)))
    cluster = Cluster(executors=500, network=Network(bandwidth=1))
    with pytest.warns(InputWarning, match="executors: 500 here, 12 in training; network: on"):
        make_scheduler(f"learned:{tmp_path}", replace(STREAM, cluster=cluster))


def test_weights_make_up_for_the_decisions_that_are_not_stored():
    _, whole, every = record(Recipe(), STREAM)
    totals = []
    for seed in range(30):
        _, _, full = record(Recipe(), STREAM, seed=seed)
        _, trace, kept = record(Recipe(), STREAM, keep_rate=0.5, seed=seed)
        assert len(kept) < 0.6 * len(full)
        totals.append(array_of(trace.decisions)["weight"][kept].sum() / len(full))
    assert (array_of(whole.decisions)["weight"][every] == 1).all()
    assert np.mean(totals) == pytest.approx(1, abs=0.05)


def scheduler(**settings):
    recipe = Recipe(**settings)
    return PolicyScheduler(Policy(recipe.architecture, weights_of(opinionated_network(recipe))))


class Stepwise(Scheduler):
    def __init__(self, inner):
        self.reset, self.inner = inner.reset, inner

    def decide(self, view):
        return self.inner.decide(view)


@pytest.mark.parametrize("settings", [{}, {"preset": "paper"}, {"parallelism_control": False}])
def test_deciding_from_python_gives_the_compiled_schedule(settings):
    fast = WITH_CLASSES.run(scheduler(**settings), task_log=True)
    slow = WITH_CLASSES.run(Stepwise(scheduler(**settings)), task_log=True)
    np.testing.assert_array_equal(fast.task_log, slow.task_log)
    validate(fast)


def test_any_weights_give_a_valid_schedule_under_failures_and_reclaim():
    failures = Failures(mean_time_to_failure_s=200, mean_repair_s=20)
    cluster = Cluster(classes=CLASSES, reclaim=True, failures=failures)
    result = Scenario(WITH_CLASSES.workload, batch(40), cluster).run(
        scheduler(sample=True), task_log=True
    )
    assert result.lost_tasks > 0
    validate(result)


def test_deep_and_wide_graphs_keep_scores_finite():
    chain = [Stage(2, Constant(1), (n - 1,) * (n > 0)) for n in range(300)]
    fan = [Stage(2, Constant(1), (0,) * (n > 0)) for n in range(5000)]
    workload = Workload([Job("deep", chain), Job("wide", fan)], executors=8)
    validate(Scenario(workload).run(scheduler(), task_log=True))
    network, trace, rows = record(Recipe(), Scenario(workload, batch(4)), keep_rate=0.01)
    in_torch = evaluate(network, batch_of(trace, rows)).log_probability
    np.testing.assert_allclose(
        in_torch.detach(), array_of(trace.decisions)["log_probability"][rows], atol=1e-3
    )


def test_a_long_run_does_not_grow_the_actors_memory():
    workload, sizes = generate("batch-trace", jobs=20), []
    for jobs in (2000, 6000):
        actor = scheduler()
        in_turn = JobSequence(workload, np.arange(jobs) % 20, np.arange(jobs) * 1e4)
        simulate(in_turn, actor, Cluster(executors=50))
        sizes.append(
            sum(len(v) for v in vars(actor.memory.recorder.trace).values() if hasattr(v, "__len__"))
        )
    assert sizes[1] <= sizes[0]


def test_a_policy_keeps_its_schedule_when_the_table_gains_a_feature(monkeypatch, tmp_path):
    Policy(Recipe().architecture, weights_of(opinionated_network(Recipe()))).save(tmp_path, {})
    names = (f"learned:{tmp_path}", "learned", "decima")
    before = [STREAM.run(make_scheduler(name)).end_s.tolist() for name in names]
    new = GROUPS["job"][0]._replace(name="new")
    for name, table in (("GROUPS", GROUPS), ("KNOWN", KNOWN)):
        more = {**table, "job": (new, *table["job"])}
        monkeypatch.setattr(f"agents._actor.features.columns.{name}", more)
    assert names_of(Recipe())["candidate"][1] == "job.new"
    assert [STREAM.run(make_scheduler(name)).end_s.tolist() for name in names] == before


def test_a_policy_with_zeroed_weights_is_refused(tmp_path):
    Policy(Recipe().architecture, weights_of(opinionated_network(Recipe()))).save(tmp_path, {})
    file = tmp_path / "policy.safetensors"
    file.write_bytes(file.read_bytes()[:-400] + bytes(400))
    with pytest.raises(InputError, match=r"policy\.safetensors: is damaged: its checksum"):
        make_scheduler(f"learned:{tmp_path}")


def test_a_batch_names_its_columns():
    _, trace, rows = record(Recipe(), STREAM)
    batch = batch_of(trace, rows)
    for name, columns in batch.feature_names.items():
        assert getattr(batch, f"{name}_features").shape[1] == len(set(columns))
    waiting = batch.candidate_features[:, batch.feature_names["candidate"].index("is_waiting")]
    assert ((waiting == 1) == (batch.candidate_node == len(batch.node_features))).all()


def test_sure_answers_are_repeated_and_cost_little():
    scenario = Scenario(generate("synthetic", 30, seed=9), Poisson(60, load=0.5))

    def scored_and_jct(lead):
        memory = make_scheduler("learned", None, {"lead_per_repeat": lead}).memory
        run = begin_run(scenario, 0, task_log=True)
        memory.begin(Mode.SAMPLE, seed=1, keep_rate=100.0)  # stores all that are scored
        run.finish(player_for(memory, run.viewer).drive)
        validate(run.result())
        return memory.control.decisions, run.result().mean_jct_s

    (every, exact_s), (fewer, repeated_s) = scored_and_jct(0), scored_and_jct(2)
    assert fewer < 0.75 * every
    assert repeated_s == pytest.approx(exact_s, rel=0.05)


def test_a_run_repeats_no_answer_of_the_run_before():
    used = make_scheduler("learned")
    ends = [STREAM.run(used, sequence).end_s.tolist() for sequence in (0, 1, 0)]
    assert ends[0] == ends[2]
    assert ends[1] == STREAM.run(make_scheduler("learned"), 1).end_s.tolist()
