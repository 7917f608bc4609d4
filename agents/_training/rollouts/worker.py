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
from agents._actor.network.actor import build_network, load_weights
from agents._actor.network.state_change_batching import make_batch
from agents._actor.player import Player
from agents._actor.policy import Policy, Weights
from agents._actor.scheduler import PolicyScheduler
from agents._heuristics.tuned import Formula
from agents._training.recipe import Recipe
from agents._training.rollouts.cases import Case
from agents._training.rollouts.critic_features import VALUE_FEATURES
from agents._training.rollouts.episodes import Rollout, on_common_ticks, play
from agents._training.updates import time_based_baseline as baselines
from agents._training.updates.losses import Phase, Rule, Targets, loss
from sched_sim import Scheduler
from sched_sim._internal import MICROSECONDS, array_of

_FITTING_HORIZON = 1.0  # in mean completion times; longer is less biased, but much noisier
_BLOCK = 128  # consecutive decisions, which mostly share their pieces and graphs
_MOST_CANDIDATES = 30_000  # in one pass, which bounds the memory of a gradient


class Collect(NamedTuple):
    iteration: int
    group: int
    case: int
    weights: Weights
    critic: np.ndarray
    phase: Phase
    mode: Mode
    progress: float


class Collected(NamedTuple):
    critic_moments: np.ndarray
    square_advantage: float  # the mean, which is what the baseline leaves unexplained
    mean_jct_s: float
    decisions: int
    stored_decisions: int
    seconds: float


class Learn(NamedTuple):
    group: int
    epoch: int
    part: int
    parts: int
    weights: Weights
    advantage_scale: float
    rule: Rule


class Learned(NamedTuple):
    gradient: np.ndarray
    logged: dict[str, float]
    seconds: float


class _Experience(NamedTuple):
    advantages: np.ndarray
    seed: Sequence[int]


@dataclass
class Worker:
    recipe: Recipe
    cases: Sequence[Case]
    teacher: Formula
    seed: int
    device: str
    _players: dict[int, Player] = field(default_factory=dict)
    _experience: dict[int, _Experience] = field(default_factory=dict)

    def collect(self, task: Collect) -> Collected:
        """Play one group's episodes, and keep their decisions with their advantages."""
        started, case = process_time(), self.cases[task.case]
        seed = (self.seed, task.iteration, task.group)
        rng = np.random.default_rng(seed)
        if task.group not in self._players:
            self._players[task.group] = Player(self.recipe.architecture)
        player = self._players[task.group]
        player.set_weights(task.weights)
        player.clear()
        player.recorder.trace.teacher = self.teacher
        moments = np.zeros((VALUE_FEATURES, VALUE_FEATURES + 1))
        advantages: list[np.ndarray] = []
        played: list[Rollout] = []
        for _ in range(case.sequences):
            rollouts = self._play_siblings(player, task, rng)
            times = array_of(player.recorder.trace.decisions)["time"]
            times_s = [times[rollout.decisions] / MICROSECONDS for rollout in rollouts]
            ticks_s, costs, features = episodes = on_common_ticks(rollouts, case)
            values = np.einsum("rtf,f->rt", features, task.critic)
            discount = case.decay_per_tick(self.recipe.discount_horizon)
            carry = case.decay_per_tick(self.recipe.critic_horizon)
            returns = baselines.discounted_returns(costs, values, discount, carry)
            advantages += baselines.advantages(ticks_s, returns, values, times_s)
            if self.recipe.critic_horizon:
                fitting_carry = case.decay_per_tick(_FITTING_HORIZON)
                moments += baselines.critic_moments(episodes, discount, fitting_carry)
            played += rollouts
        joined = np.concatenate(advantages)
        self._experience[task.group] = _Experience(joined, seed)
        ages = np.concatenate([r.stays.end_s - r.stays.arrival_s for r in played])
        ended = ages[np.isfinite(ages)]
        return Collected(
            critic_moments=moments,
            square_advantage=float(np.mean(joined**2)) if len(joined) else 0.0,
            mean_jct_s=float(ended.mean()) if len(ended) else np.nan,
            decisions=sum(rollout.decisions_taken for rollout in played),
            stored_decisions=len(joined),
            seconds=process_time() - started,
        )

    def _play_siblings(
        self, player: Player, task: Collect, rng: np.random.Generator
    ) -> list[Rollout]:
        case, until_s = self.cases[task.case], self.cases[task.case].episode_s
        if until_s and self.recipe.growing_episodes:
            mean_share = 0.25 + task.progress
            until_s *= min(rng.exponential(mean_share), 3.0) + 0.02
        sequence, rollouts = int(rng.integers(2**62)), []
        for sibling in range(self.recipe.rollouts):
            if sibling and (not self.recipe.shared_sequences or task.mode == Mode.OBEY_TEACHER):
                sequence += 1
            player.begin(task.mode, int(rng.integers(2**62)), case.keep_rate)
            player.recorder.control.imitate = task.phase == Phase.IMITATION
            rollouts.append(play(player, case, sequence, until_s))
        return rollouts

    @cached_property
    def _network(self) -> nn.Module:
        names = next(iter(self._players.values())).recorder.names
        return build_network(self.recipe.architecture, names).to(self.device)

    def learn(self, task: Learn) -> Learned:
        """Return the gradient of the mean loss over one part of a group's decisions."""
        started, network = process_time(), self._network
        recorder, experience = self._players[task.group].recorder, self._experience[task.group]
        count = len(experience.advantages)
        block = int(np.clip(count // (4 * task.parts), 1, _BLOCK))
        rng = np.random.default_rng((*experience.seed, task.epoch))
        parts = rng.permutation(count // block + 1) % task.parts
        rows = np.flatnonzero(parts[np.arange(count) // block] == task.part)
        decisions = array_of(recorder.trace.decisions)[rows]
        columns = (
            decisions["weight"] / decisions["weight"].sum(),
            experience.advantages[rows] / task.advantage_scale,
            decisions["log_probability"],
        )
        load_weights(network, task.weights)
        network.zero_grad()
        logged: dict[str, float] = {}
        passes = np.cumsum(decisions["candidates"]) // _MOST_CANDIDATES
        for chunk in (passes == number for number in np.unique(passes)):
            tensors = (torch.tensor(c[chunk], dtype=torch.float32).to(self.device) for c in columns)
            batch = make_batch(recorder.trace, recorder.names, rows[chunk], self.device)
            total, sums = loss(network, batch, Targets(*tensors), task.rule)
            torch.autograd.backward(total)
            logged = {name: logged.get(name, 0) + value for name, value in sums.items()}
        gradients = [
            torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
            for parameter in network.parameters()
        ]
        gradient = nn.utils.parameters_to_vector(gradients).cpu().numpy()
        return Learned(gradient, logged, process_time() - started)

    def validate(self, task: tuple[Weights | Scheduler, int, int]) -> float:
        """Score a policy's weights, or a heuristic, on one validation sequence of one case."""
        scheduler, position, sequence = task
        case = self.cases[position]
        if not isinstance(scheduler, Scheduler):
            scheduler = PolicyScheduler(Policy(self.recipe.architecture, scheduler))
        return case.objective.score(case.validation.run(scheduler, sequence))
