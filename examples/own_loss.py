"""A learning rule of one's own: inside the trainer, or in a loop that one writes oneself.

sched-sim train --algorithm examples/own_loss.py:KlPenalty --out runs/kl
python examples/own_loss.py
"""

import numpy as np
import torch
from torch import Tensor

from agents import Recipe, make_scheduler
from agents.learning import Choices, Collector, Loss, TimeBasedBaseline, evaluate
from sched_sim import Cluster, Scenario
from workloads import batch, generate


class KlPenalty(Loss):
    """PPO's other form, which pays for moving away from the old policy in place of clipping."""

    def __call__(self, choices: Choices, advantage: Tensor, old_log_probability: Tensor) -> Tensor:
        log_ratio = (choices.log_probability - old_log_probability).clamp(max=3)
        ratio = log_ratio.exp()
        return -ratio * advantage + 0.5 * (ratio - 1 - log_ratio)


def train_by_hand(scenario: Scenario, folder: str, iterations: int = 40) -> None:
    collector = Collector(scenario, Recipe(rollouts=6, decisions_per_rollout=1000))
    optimiser = torch.optim.Adam(collector.network.parameters(), lr=0.01)
    baseline, loss = TimeBasedBaseline(critic_horizon=None), KlPenalty()
    for _ in range(iterations):
        rollouts = collector.collect()
        gains = np.concatenate([a for g in rollouts.groups for a in baseline.advantages(g, None)])
        columns = np.array([gains / gains.std(), rollouts.log_probability, rollouts.weight])
        advantage, old, weight = torch.tensor(columns, dtype=torch.float32)
        decisions = rollouts.batch()
        for _ in range(3):
            optimiser.zero_grad()
            losses = loss(evaluate(collector.network, decisions), advantage, old)
            (losses @ weight / weight.sum()).backward()
            optimiser.step()
    collector.save(folder)


if __name__ == "__main__":
    scenario = Scenario(generate("workflows"), batch(8), Cluster(executors=10))
    train_by_hand(scenario, "runs/by-hand")
    for name in ("random", "fair", "learned:runs/by-hand"):
        scheduler = make_scheduler(name)
        jcts_s = [scenario.run(scheduler, sequence).mean_jct_s for sequence in range(50)]
        print(f"{name}: mean JCT {np.mean(jcts_s):.0f} s")
