"""One iteration of training, from top to bottom.

`iterate` runs in the main process, and hands each group of rollouts to a `Worker`:

1. `Worker.collect` plays a scenario's sequences several times each, and judges every decision
   against the time-based baseline. The decisions stay in the worker.
2. `Worker.gradient` batches some of them by state change, and differentiates the loss.
3. `iterate` averages the groups' gradients and takes a step, once for each minibatch.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from time import process_time
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from agents._actor.compiled.trace import Mode
from agents._actor.memory import ActorMemory
from agents._actor.network.actor import load_weights, weights_of
from agents._actor.policy import Weights
from agents._training.cases import Case
from agents._training.episodes import Lesson, Rollouts, collect, lag_behind
from agents._training.learner import GroupSummary, Learner, Schedule
from agents._training.losses import Imitation, Loss, Targets, weighted_loss
from agents._training.recipe import Recipe
from agents._training.record import LogRow
from agents._training.start import new_network
from agents._training.time_based_baseline import Baseline
from agents.workers.pool import Workers
from sched_sim import Scheduler
from workloads import InputError

_BLOCK = 128  # consecutive decisions, which mostly share their pieces and graphs
_MOST_CANDIDATES = 30_000  # in one batch, which bounds the memory of a gradient
_LOGGED = ("actor_loss", "entropy", "kl", "clip_fraction", "gradient_norm")


def iterate(learner: Learner, workers: "Workers[Worker]", number: int, progress: float) -> LogRow:
    """`progress` runs from 0 to 1 over the budget. Return the iteration's figures for the log."""
    schedule = learner.begin_iteration(progress)
    cases, weights = learner.cases_for(number), weights_of(learner.network)

    tasks = []
    for group, case in enumerate(cases):
        memory, own_schedule = learner.baseline_memory(case), learner.schedule_for(case, schedule)
        tasks.append(Collect(number, group, case, weights, memory, own_schedule))
    # `keep` sends each group's later tasks to the worker that holds its decisions.
    groups = workers.deal(Worker.collect, tasks, keep=True)
    if not all(np.isfinite(group.square_advantage) for group in groups):
        raise FloatingPointError("a cost is not finite")

    # Each scenario's advantages are divided by their usual spread, so that all count alike.
    spreads = [1.0] * len(cases)
    if schedule.mode != Mode.OBEY_TEACHER:
        spreads = [learner.remember(case, group) for case, group in zip(cases, groups, strict=True)]

    steps, learning_s = [], 0.0
    for epoch in range(schedule.epochs):
        for minibatch in range(schedule.minibatches):
            weights = weights_of(learner.network)
            shares = [
                Minibatch(group, epoch, minibatch, weights, spread)
                for group, spread in enumerate(spreads)
            ]
            results = workers.deal(Worker.gradient, shares)
            gradients = [result.gradient for result in results]
            if learner.recipe.most_lag:
                gradients = _none_dominating(gradients)
            norm = learner.step(np.mean(gradients, axis=0))
            steps += [result.logged | {"gradient_norm": norm} for result in results]
            learning_s += sum(result.seconds for result in results)
    learner.update_average()

    # In units of a job's cost, since the scenarios of a mix differ by orders of magnitude.
    unexplained = [group.square_advantage / (group.cost_per_job**2 or 1) for group in groups]
    return {name: float(np.mean([step.get(name, 0) for step in steps])) for name in _LOGGED} | {
        "phase": "imitation" if schedule.imitates else learner.recipe.algorithm,
        "learning_rate": schedule.learning_rate,
        "baseline_loss": float(np.mean(unexplained)),
        "rollout_jct_s": float(np.mean([group.mean_jct_s for group in groups])),
        "decisions": sum(group.decisions for group in groups),
        "stored_decisions": sum(group.stored_decisions for group in groups),
        "rollout_cpu_s": sum(group.seconds for group in groups),
        "learning_cpu_s": learning_s,
    }


def _none_dominating(gradients: list[np.ndarray]) -> list[np.ndarray]:
    """Imitating what the policy is sure is wrong gives far longer gradients than PPO does."""
    lengths = [float(np.linalg.norm(gradient)) for gradient in gradients]
    most = 2 * float(np.median(lengths))
    pairs = zip(gradients, lengths, strict=True)
    return [each * (most / length) if length > most > 0 else each for each, length in pairs]


class Collect(NamedTuple):
    iteration: int
    group: int
    case: int
    weights: Weights
    baseline_memory: np.ndarray | None
    schedule: Schedule


class Minibatch(NamedTuple):
    group: int
    epoch: int
    number: int
    weights: Weights
    advantage_spread: float


class Gradient(NamedTuple):
    gradient: np.ndarray  # of all parameters, end to end
    logged: dict[str, float]
    seconds: float


class _Experience(NamedTuple):
    rollouts: Rollouts
    advantages: np.ndarray
    schedule: Schedule
    seed: Sequence[int]


@dataclass
class Worker:
    recipe: Recipe
    cases: Sequence[Case]
    loss: Loss
    baseline: Baseline
    teachers: Sequence[Scheduler]  # by case
    seed: int
    device: str
    _memories: dict[int, ActorMemory] = field(default_factory=dict)  # by group, as is the next
    _experience: dict[int, _Experience] = field(default_factory=dict)

    def collect(self, task: Collect) -> GroupSummary:
        """Play one group's rollouts, and keep their decisions with their advantages."""
        started, seed = process_time(), (self.seed, task.iteration, task.group)
        case, teacher, schedule = self.cases[task.case], self.teachers[task.case], task.schedule
        if task.group not in self._memories:
            self._memories[task.group] = ActorMemory(self.recipe.architecture, self.device)
        memory = self._memories[task.group]
        memory.set_weights(task.weights)

        # The rollouts of a sequence meet the same jobs and the same luck, and differ in choices.
        lesson = Lesson(schedule.mode, teacher if schedule.imitates else None, schedule.progress)
        rollouts = collect(memory, case, self.recipe, lesson, np.random.default_rng(seed))

        # A decision's advantage is how much less its rollout cost from then on than the others
        # did from the same simulated time.
        by_rollout: list[np.ndarray] = []
        for sequence in rollouts.groups:  # despite the name, one for each sequence of this group
            own = self.baseline.advantages(sequence, task.baseline_memory)
            if [np.shape(each) for each in own] != [times.shape for times in sequence.times_s]:
                raise InputError(
                    f"{type(self.baseline).__name__}: `advantages` must return an array for each "
                    "rollout, with a number for each of its `times_s`"
                )
            by_rollout += own
        advantages = np.concatenate(by_rollout)
        self._experience[task.group] = _Experience(rollouts, advantages, schedule, seed)

        wants_lag = self.recipe.focus or self.recipe.most_lag
        cost = sum(abs(sequence.costs).sum() for sequence in rollouts.groups)
        return GroupSummary(
            statistics=np.sum([self.baseline.statistics(each) for each in rollouts.groups], axis=0),
            square_advantage=float(np.mean(advantages**2)) if len(rollouts) else 0.0,
            cost_per_job=cost / max(rollouts.jobs, 1),
            jobs=rollouts.jobs,
            lag=lag_behind(teacher, rollouts, case) if wants_lag else 0.0,
            mean_jct_s=float(rollouts.jct_s.mean()) if len(rollouts.jct_s) else np.nan,
            decisions=rollouts.decisions_taken,
            stored_decisions=len(rollouts),
            seconds=process_time() - started,
        )

    def gradient(self, task: Minibatch) -> Gradient:
        """Differentiate the mean loss over one minibatch of a group's decisions."""
        started, network = process_time(), self._network
        rollouts, advantages, schedule, seed = self._experience[task.group]
        rng = np.random.default_rng((*seed, task.epoch))
        rows = _minibatch(len(rollouts), task.number, schedule.minibatches, rng)
        targets = np.array(
            [
                rollouts.weight[rows] / rollouts.weight[rows].sum(),
                advantages[rows] / task.advantage_spread,
                rollouts.log_probability[rows],
            ],
            np.float32,
        )
        loss = Imitation() if schedule.imitates else self.loss
        load_weights(network, task.weights)
        network.zero_grad()
        logged: dict[str, float] = {}
        batch_of_row = np.cumsum(rollouts.candidates[rows]) // _MOST_CANDIDATES
        for number in np.unique(batch_of_row):
            # The batch holds a job's graph and the cluster's summary once for each change of the
            # state, however many of its decisions came between two changes.
            is_in = batch_of_row == number
            batch = rollouts.batch(rows[is_in], self.device)
            own = Targets(*torch.from_numpy(targets[:, is_in]).to(self.device))
            total, sums = weighted_loss(
                network, batch, own, loss, schedule.entropy_weight, self.recipe.clip_range
            )
            torch.autograd.backward(total)
            logged = {name: logged.get(name, 0) + value for name, value in sums.items()}
        gradients = [
            torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
            for parameter in network.parameters()
        ]
        gradient = nn.utils.parameters_to_vector(gradients).cpu().numpy()
        return Gradient(gradient, logged, process_time() - started)

    @cached_property
    def _network(self) -> nn.Module:
        return new_network(self.recipe, self.seed).to(self.device)


def _minibatch(decisions: int, number: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Share blocks of decisions among `count` minibatches, and return those of one."""
    block = int(np.clip(decisions // (4 * count), 1, _BLOCK))
    minibatch_of_block = rng.permutation(decisions // block + 1) % count
    return np.flatnonzero(minibatch_of_block[np.arange(decisions) // block] == number)
