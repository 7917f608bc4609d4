"""Train sb3-contrib's MaskablePPO through the Gymnasium environment: pip install sb3-contrib"""

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from agents import make_scheduler
from sched_sim import Cluster, Scenario
from sched_sim.gym import FixedSize
from workloads import Job, LogNormal, Stage, Workload, batch

JOBS = [
    Job(f"map-reduce-{maps}", [Stage(maps, LogNormal(4, 0.2)), Stage(2, LogNormal(2, 0.2), [0])])
    for maps in (4, 8, 16, 32, 64)
]
SCENARIO = Scenario(Workload(JOBS), batch(5), Cluster(executors=8, move_delay_s=1))


def make_env() -> FixedSize:
    env = gymnasium.make("DagScheduling-v1", scenario=SCENARIO, candidates=5, executors=1)
    return FixedSize(env)


def mean_jct_s(model: MaskablePPO, sequence: int) -> float:
    env = make_env()
    observation, _ = env.reset(options={"sequence": sequence})
    terminated = False
    while not terminated:
        action, _ = model.predict(observation, action_masks=env.action_masks(), deterministic=True)
        observation, _, terminated, _, _ = env.step(action)
    return env.unwrapped.result.mean_jct_s


def main(steps: int = 60_000, sequences: int = 50) -> dict[str, list[float]]:
    envs = VecNormalize(make_vec_env(make_env, n_envs=8), norm_obs=False, gamma=1)
    # Steps take unequal times: with a discount per step, the agent learns to dawdle.
    model = MaskablePPO(
        "MlpPolicy",
        envs,
        gamma=1,
        learning_rate=1e-3,
        n_steps=128,
        batch_size=256,
        n_epochs=4,
        seed=0,
    )
    model.learn(steps)
    scores = {"MaskablePPO": [mean_jct_s(model, k) for k in range(sequences)]}
    for name in ("random", "fair", "sjf-cp"):
        scores[name] = [SCENARIO.run(make_scheduler(name), k).mean_jct_s for k in range(sequences)]
    for name, jcts in scores.items():
        wins = np.less(jcts, scores["random"]).sum()
        print(f"{name}: mean JCT {np.mean(jcts):.1f} s, below random's in {wins} of {sequences}")
    return scores


if __name__ == "__main__":
    torch.set_num_threads(1)
    main()
