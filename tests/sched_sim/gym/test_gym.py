import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from sched_sim import Cluster, ExecutorClass, Network, Order, Scenario, Signal, validate
from sched_sim.gym import CLUSTER_FEATURES, STAGE_FEATURES, FixedSize, SchedulingEnv
from sched_sim.objectives import built_in_objective
from tests.sched_sim.cases import Deciding, random_case, sequence_of, stage
from workloads import Constant, Fixed, InputError, Job, Poisson, Stage, Workload, generate

ALL = 6  # the largest amount on 50 executors


def scenario_of(sequence, cluster):
    rows = tuple((time, sequence.job(k).name) for k, time in enumerate(sequence.arrivals_s))
    return Scenario(sequence.workload, Fixed({0: rows}), cluster)


def started(*jobs, cluster=None, **options):
    env = SchedulingEnv(scenario_of(sequence_of(*jobs), cluster or Cluster()), **options)
    return env, *env.reset(options={"sequence": 0})


def play(env, choose, **reset):
    """Return the rewards, and the last step's flags."""
    observation, info = env.reset(**reset)
    rewards, ended = [], [False]
    while not any(ended):
        assert observation in env.observation_space
        observation, reward, *ended, info = env.step(choose(info))
        rewards.append(reward)
    assert observation in env.observation_space
    return rewards, ended


def test_check_env_passes_without_a_warning():
    env = gymnasium.make("sched_sim.gym:DagScheduling-v1")
    with warnings.catch_warnings(action="error"):
        check_env(env.unwrapped)
        warnings.filterwarnings("ignore", message=".*different from the unwrapped version")
        check_env(FixedSize(env), skip_render_check=True)


@pytest.mark.parametrize("masked", [False, True])
def test_any_actions_give_a_valid_schedule_and_a_return_of_minus_the_mean_jct(masked):
    for seed in range(12):
        scenario = scenario_of(*random_case(seed))
        env = SchedulingEnv(scenario, candidates=3, task_log=True, objective="jct")
        space = env.action_space
        space.seed(seed)
        rewards, ended = play(
            FixedSize(env) if seed % 2 else env,
            lambda info, space=space: space.sample(info["action_mask"] if masked else None),
            options={"sequence": 0},
        )
        validate(env.result)
        assert ended == [True, False]
        assert len(rewards) == env.result.decisions
        assert sum(rewards) == pytest.approx(-env.result.mean_jct_s)


def test_a_numbered_sequence_is_the_one_that_schedulers_get():
    def like_choice_one(view):
        return Order(min(view.open_stages[0].job.open_stages, key=lambda s: not s.is_runnable))

    scenario = Scenario(generate("synthetic", 4), Poisson(3, load=0.5), seed=5)
    env = SchedulingEnv(scenario, task_log=True)
    play(env, lambda _: [1, ALL, 0, 0], options={"sequence": 2})
    expected = scenario.run(Deciding(like_choice_one), 2, task_log=True)
    assert env.result.task_log.tolist() == expected.task_log.tolist()


def test_the_observation_and_the_mask():
    first = [stage(3, 2), stage(1, 5, memory=0.5), stage(2, 1, 0, 1)]
    env, observation, info = started(first, [stage(4, 1)], candidates=4)
    assert observation["graph"].edge_links.tolist() == [[0, 2], [1, 2]]
    assert observation["job_of_node"].tolist() == [0, 0, 0, 1]
    assert observation["candidates"].tolist() == [0, 3, 1, -1]
    assert info["action_mask"][0].tolist() == [0, 1, 1, 1, 0]

    observation, reward, _, _, info = env.step([1, 1, 0, 0])
    assert (reward, info["replaced"]) == (0, False)
    assert dict(zip(STAGE_FEATURES, observation["graph"].nodes[0], strict=True)) == {
        "unclaimed_tasks": 1,
        "running_tasks": 2,
        "task_s": 2,
        "remaining_work_s": 6,
        "critical_path_s": 3,
        "cpu": 0,
        "memory": 0,
        "is_open": 1,
        "is_runnable": 1,
        "job_remaining_work_s": 13,
        "job_age_s": 0,
        "job_executors": 2,
        "job_is_source": 0,
        "job_weight": 1,
        "job_has_deadline": 0,
        "job_time_to_deadline_s": 0,
        "input_bytes": 0,
    }
    assert observation["cluster"].tolist() == [2, 17, 50, 48, 0, 1] + [0] * 7 + [48]
    assert FixedSize(env).action_masks().tolist() == [1, 1, 1, 1, 0] + [1] * (ALL + 1 + 2 + 17)
    flat = np.expm1(FixedSize(env).observation(observation))
    rows = flat[len(CLUSTER_FEATURES) + 1 :][: 4 * len(STAGE_FEATURES)].reshape(4, -1)
    assert rows[:3] == pytest.approx(observation["graph"].nodes[[0, 3, 1]], rel=1e-5)
    assert not rows[3].any()


@pytest.mark.parametrize(
    ("action", "replaced", "first_task"),
    [
        ([2, 0, 2, 0], False, (1, 1)),
        ([0, 0, 0, 0], True, (0, 1)),  # nothing runs, so waiting is not allowed
        ([9, 0, 0, 0], True, (0, 1)),
        ([1, 0, 1, 0], True, (0, 1)),  # too small
    ],
)
def test_the_outcome_of_an_action(action, replaced, first_task):
    cluster = Cluster(classes=[ExecutorClass(count=1, memory=m) for m in (1, 2)])
    env, _, _ = started([stage(1, 1, memory=2)], [stage(2, 9)], cluster=cluster, task_log=True)
    assert env.step(action)[-1]["replaced"] is replaced
    while env.result is None:
        env.step([0, 0, 0, 0])
    assert env.result.task_log[["job", "executor"]][0].tolist() == first_task


def test_stages_beyond_the_candidates_are_counted():
    assert started([stage(1, 1)] * 5, candidates=2)[2]["unlisted"] == 3


def test_truncation_is_not_termination():
    env, _, _ = started(*[[stage(50, 4)]] * 3, time_limit_s=5)
    rewards, ended = play(env, lambda _: [1, ALL, 0, 0], options={"sequence": 0})
    assert (rewards, ended, env.result) == (pytest.approx([-4, -8 / 3]), [False, True], None)


def test_processes_run_in_the_environment():
    def late(simulation):
        yield simulation.env.timeout(10)
        simulation.submit(Job("late", [stage(1, 2)]))

    env, _, _ = started([stage(1, 1)], sources=[late])
    rewards, _ = play(env, lambda _: [1, ALL, 0, 0], options={"sequence": 0})
    assert (rewards, env.result.end_s.tolist()) == ([-1, -2], [1, 12])


def test_a_frame_shows_each_job_for_as_long_as_it_ran():
    env, _, _ = started([stage(50, 3)], [stage(50, 1)], render_mode="rgb_array")
    play(env, lambda _: [1, ALL, 0, 0], options={"sequence": 0})
    frame = env.render()
    blue, orange = ((frame == rgb).all(axis=2).sum() for rgb in ((31, 119, 180), (255, 127, 14)))
    assert blue / orange == pytest.approx(3, rel=0.03)


def test_misuse():
    env, _, _ = started([stage(1, 1)])
    with pytest.raises(InputError, match="is not in MultiDiscrete"):
        env.step([1, 99, 0, 0])
    env.step([1, 0, 0, 0])
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step([1, 0, 0, 0])
    with pytest.raises(InputError, match="did you mean 'sequence'"):
        env.reset(options={"sequnce": 1})
    with pytest.raises(InputError, match="unknown render mode 'human'"):
        SchedulingEnv(render_mode="human")


@pytest.mark.parametrize("name", ["weighted-jct", "tardiness", "misses", "signal:40", "makespan"])
def test_the_return_is_minus_the_objective(name):
    jobs = [
        Job(f"job{k}", [stage(3, k), stage(2, 1, 0)], k - 1, {"weight": k, "deadline_s": 4})
        for k in (1, 2, 3)
    ]
    signal = Signal(times_s=[0, 3, 5], values=[4, -1, 9], busy_kw=3, idle_kw=1)
    scenario = Scenario(Workload(jobs), cluster=Cluster(executors=2, signal=signal))
    env = SchedulingEnv(scenario, candidates=2, objective=name)
    env.action_space.seed(0)
    rewards, _ = play(
        env, lambda i: env.action_space.sample(i["action_mask"]), options={"sequence": 0}
    )
    per_job = 3 if name == "makespan" else 1
    assert -sum(rewards) * per_job == pytest.approx(built_in_objective(name).score(env.result))
    assert sum(rewards) < 0


def test_the_agent_sees_deadlines_and_data_and_chooses_the_machine():
    stages = [Stage(1, Constant(4)), Stage(1, Constant(6), (0,), input_bytes=(30,))]
    classes = [ExecutorClass(count=1), ExecutorClass(count=1, speed=2)]
    cluster = Cluster(classes=classes, network=Network(bandwidth=10))
    job = Job("job", stages, 0, {"weight": 2, "deadline_s": 3})
    env = SchedulingEnv(Scenario(Workload([job]), cluster=cluster), task_log=True)
    observation, info = env.reset(options={"sequence": 0})
    assert observation["graph"].edges.tolist() == [[30]]
    assert observation["executors"][:3].tolist() == [[1, 0, 0, 1], [1, 1, 1, 2], [0, 0, 0, 0]]
    assert info["action_mask"][3][:4].tolist() == [1, 1, 1, 0]
    observation, *_, info = env.step([1, 0, 0, 1])  # the slower machine
    while info["now_s"] < 4:
        observation, *_, info = env.step([0, 0, 0, 0])
    node = dict(zip(env.columns["graph"], observation["graph"].nodes[0], strict=True))
    assert (node["job_weight"], node["job_time_to_deadline_s"], node["input_bytes"]) == (2, -1, 30)
    assert observation["placements"][0, 0].tolist() == [1, 6, 0, 1]  # the job's own has the data
    observation, *_ = env.step([0, 0, 0, 0])
    assert observation["placements"][0, 0].tolist() == [1, 3, 3, 0]  # the pool's faster machine
    env.step([1, 0, 0, 1])
    assert env.result.task_log[["executor", "end_s"]].tolist() == [(0, 4), (1, 10)]
