"""A worker's part of an iteration. Experience stays where it was made; only gradients travel."""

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
from agents._actor.network.actor import build_network, load_weights
from agents._actor.policy import Policy, Weights
from agents._actor.scheduler import PolicyScheduler
from agents._training.recipe import Recipe
from agents._training.rollouts.cases import Case
from agents._training.rollouts.episodes import Lesson, Rollouts, collect, lag_behind
from agents._training.updates.losses import Imitation, Loss, Rule, Targets, loss
from agents._training.updates.time_based_baseline import Baseline
from sched_sim import Scheduler
from workloads import InputError

_BLOCK = 128  # consecutive decisions, which mostly share their pieces and graphs
_MOST_CANDIDATES = 30_000  # in one pass, which bounds the memory of a gradient


class Collect(NamedTuple):
    iteration: int
    group: int
    case: int
    weights: Weights
    memory: np.ndarray | None  # the baseline's
    imitating: bool
    mode: Mode
    progress: float


class Collected(NamedTuple):
    statistics: np.ndarray  # the baseline's
    square_advantage: float  # the mean, which is what the baseline leaves unexplained
    cost_per_job: float
    jobs: int
    mean_jct_s: float
    decisions: int
    stored_decisions: int
    seconds: float
    lag: float = 0.0  # behind the teacher, if the recipe has a focus


class Learn(NamedTuple):
    group: int
    epoch: int
    part: int
    parts: int
    weights: Weights
    advantage_scale: float
    entropy_weight: float


class Learned(NamedTuple):
    gradient: np.ndarray
    logged: dict[str, float]
    seconds: float


class _Experience(NamedTuple):
    rollouts: Rollouts
    advantages: np.ndarray
    loss: Loss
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
    _players: dict[int, ActorMemory] = field(default_factory=dict)
    _experience: dict[int, _Experience] = field(default_factory=dict)

    def collect(self, task: Collect) -> Collected:
        """Play one group's episodes, and keep their decisions with their advantages."""
        started, seed = process_time(), (self.seed, task.iteration, task.group)
        if task.group not in self._players:
            self._players[task.group] = ActorMemory(self.recipe.architecture, self.device)
        player, rng = self._players[task.group], np.random.default_rng(seed)
        player.set_weights(task.weights)
        case, teacher = self.cases[task.case], self.teachers[task.case]
        lesson = Lesson(task.mode, teacher if task.imitating else None, task.progress)
        rollouts = collect(player, case, self.recipe, lesson, rng)
        groups = rollouts.groups
        each = [part for group in groups for part in self.baseline.advantages(group, task.memory)]
        if list(map(np.shape, each)) != [times.shape for g in groups for times in g.times_s]:
            raise InputError(
                f"{type(self.baseline).__name__}: `advantages` must return an array for each "
                "rollout, with a number for each of its `times_s`"
            )
        advantages, rule = np.concatenate(each), Imitation() if task.imitating else self.loss
        self._experience[task.group] = _Experience(rollouts, advantages, rule, seed)
        return Collected(
            statistics=np.sum([self.baseline.statistics(group) for group in groups], axis=0),
            square_advantage=float(np.mean(advantages**2)) if len(rollouts) else 0.0,
            cost_per_job=sum(abs(group.costs).sum() for group in groups) / max(rollouts.jobs, 1),
            jobs=rollouts.jobs,
            lag=lag_behind(teacher, rollouts, case) if self.recipe.focus else 0.0,
            mean_jct_s=float(rollouts.jct_s.mean()) if len(rollouts.jct_s) else np.nan,
            decisions=rollouts.decisions_taken,
            stored_decisions=len(rollouts),
            seconds=process_time() - started,
        )

    @cached_property
    def _network(self) -> nn.Module:
        names = next(iter(self._players.values())).recorder.names
        return build_network(self.recipe.architecture, names).to(self.device)

    def learn(self, task: Learn) -> Learned:
        """Return the gradient of the mean loss over one part of a group's decisions."""
        started, network = process_time(), self._network
        experience = self._experience[task.group]
        rollouts, count = experience.rollouts, len(experience.rollouts)
        block = int(np.clip(count // (4 * task.parts), 1, _BLOCK))
        rng = np.random.default_rng((*experience.seed, task.epoch))
        parts = rng.permutation(count // block + 1) % task.parts
        rows = np.flatnonzero(parts[np.arange(count) // block] == task.part)
        rule = Rule(experience.loss, task.entropy_weight, self.recipe.clip_range)
        columns = (
            rollouts.weight[rows] / rollouts.weight[rows].sum(),
            experience.advantages[rows] / task.advantage_scale,
            rollouts.log_probability[rows],
        )
        load_weights(network, task.weights)
        network.zero_grad()
        logged: dict[str, float] = {}
        passes = np.cumsum(rollouts.candidates[rows]) // _MOST_CANDIDATES
        for chunk in (passes == number for number in np.unique(passes)):
            tensors = (torch.tensor(c[chunk], dtype=torch.float32).to(self.device) for c in columns)
            batch = rollouts.batch(rows[chunk], self.device)
            total, sums = loss(network, batch, Targets(*tensors), rule)
            torch.autograd.backward(total)
            logged = {name: logged.get(name, 0) + value for name, value in sums.items()}
        gradients = [
            torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
            for parameter in network.parameters()
        ]
        gradient = nn.utils.parameters_to_vector(gradients).cpu().numpy()
        return Learned(gradient, logged, process_time() - started)

    def validate(self, task: tuple[Weights | Scheduler, int, Sequence[int]]) -> list[float]:
        """Score a policy's weights, or a heuristic, on some validation sequences of one case."""
        scheduler, position, sequences = task
        case = self.cases[position]
        if isinstance(scheduler, Scheduler):
            results = [case.validation.run(scheduler, sequence) for sequence in sequences]
        else:
            policy = PolicyScheduler(Policy(self.recipe.architecture, scheduler), self.device)
            results = policy.run_all(case.validation, sequences)
        return [case.objective.score(result) for result in results]
