"""All that training changes: the network, its optimiser, and what is known of each scenario.

A `case` is the index of a scenario in the mix. A number called `memory` is the share of a
running figure that an update keeps.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from agents._actor.compiled.trace import Mode
from agents._actor.network.actor import load_weights, weights_of
from agents._actor.policy import Weights
from agents._training.curriculum import cases_for
from agents._training.recipe import Recipe
from agents._training.soap import Soap

# How much of a scenario's remembered figures each of its groups leaves standing.
_CRITIC_MEMORY, _SPREAD_MEMORY = 0.998, 0.95
_OUTLIER = 10  # times the usual squared advantage; a group beyond that is scaled down to it
# Of a job's mean cost. Below it, no choice mattered, and scaling would magnify rounding errors.
_LEAST_SPREAD = 0.01
_AVERAGING = 7  # the average of the weights reaches back over about a seventh of the iterations
_WARM_UP = 5  # iterations; a new optimiser's first steps are too bold for a good policy
_LAST_LEARNING_RATE = 0.03  # as a share of the first
_TEACHER_LEADS = 0.15  # of the imitation; then the actor acts, and is told what it should have done
_IMITATION_RATE, _IMITATION_MINIBATCHES, _IMITATION_ENTROPY = 1e-2, 12, 0.05


class Schedule(NamedTuple):
    """The settings of one iteration."""

    progress: float
    imitates: bool
    mode: Mode  # who acts
    learning_rate: float
    entropy_weight: float
    epochs: int
    minibatches: int


class GroupSummary(NamedTuple):
    """What a worker reports of a group's rollouts."""

    statistics: np.ndarray  # the baseline's
    square_advantage: float  # the mean, which is what the baseline leaves unexplained
    cost_per_job: float
    jobs: int
    mean_jct_s: float
    decisions: int
    stored_decisions: int
    seconds: float
    lag: float = 0.0  # behind the teacher, if the recipe asks for it


class Learner:
    """`averaged` follows the network's weights with less noise. It is what gets validated.

    `sizes` says how much each scenario counts, and `single_step` is that of the loss.
    """

    def __init__(
        self, recipe: Recipe, network: nn.Module, single_step: bool, sizes: Sequence[int]
    ) -> None:
        self.recipe, self.network, self.averaged = recipe, network, weights_of(network)
        self._single_step, self._sizes = single_step, np.array(sizes)
        self._optimiser = self._new_optimiser()
        self._imitated = self._reinforced = 0  # iterations
        # By scenario:
        self._critic_moments = np.zeros((len(sizes), 0))  # or whatever the baseline remembers
        self._square_advantages = np.zeros(len(sizes))
        self._groups_seen = np.zeros(len(sizes), np.int64)
        # How far the policy is behind its teacher, and how much its choices change the cost.
        # Under a `focus`, these decide how often the scenario is played.
        self._lags, self._log_stakes = np.full((2, len(sizes)), np.nan)

    def imitates(self, progress: float) -> bool:
        """A run whose budget is raised does not go back to it."""
        return progress < self._imitation_share and not self._reinforced

    @property
    def _imitation_share(self) -> float:
        return self.recipe.imitation_share if self.recipe.imitate else 0.0

    def begin_iteration(self, progress: float) -> Schedule:
        if self.imitates(progress):
            self._imitated += 1
            schedule = self._imitation(progress)
        else:
            if not self._reinforced:  # imitation's gradients have another scale
                self._optimiser = self._new_optimiser()
            self._reinforced += 1
            schedule = self._reinforcement(progress)
        for group in self._optimiser.param_groups:
            group["lr"] = schedule.learning_rate
        return schedule

    def _imitation(self, progress: float) -> Schedule:
        done = progress / self._imitation_share
        return Schedule(
            progress,
            imitates=True,
            mode=Mode.OBEY_TEACHER if done < _TEACHER_LEADS else Mode.SAMPLE,
            learning_rate=_IMITATION_RATE * (1 - 0.7 * done),
            entropy_weight=_IMITATION_ENTROPY,
            epochs=self.recipe.epochs,
            minibatches=max(_IMITATION_MINIBATCHES, self.recipe.minibatches),
        )

    def _reinforcement(self, progress: float) -> Schedule:
        recipe, share = self.recipe, self._imitation_share
        done = max(progress - share, 0) / max(1 - share, 1e-9)
        rate = min(self._reinforced / _WARM_UP, 1.0) * (1 - done * (1 - _LAST_LEARNING_RATE))
        return Schedule(
            progress,
            imitates=False,
            mode=Mode.SAMPLE,
            learning_rate=rate * recipe.learning_rate,
            entropy_weight=(1 - done) * recipe.entropy_start + done * recipe.entropy_end,
            epochs=1 if self._single_step else recipe.epochs,
            minibatches=1 if self._single_step else recipe.minibatches,
        )

    def cases_for(self, iteration: int) -> list[int]:
        """The scenario that each group plays."""
        groups, focus = self.recipe.groups, self.recipe.focus
        return cases_for(iteration, groups, focus, self._sizes, self._lags, self._log_stakes)

    def schedule_for(self, case: int, schedule: Schedule) -> Schedule:
        if self.recipe.most_lag and self._lags[case] > np.log(self.recipe.most_lag):
            return schedule._replace(imitates=True)
        return schedule

    def baseline_memory(self, case: int) -> np.ndarray | None:
        return self._critic_moments[case] if self._groups_seen[case] else None

    def remember(self, case: int, group: GroupSummary) -> float:
        """Take in a group, and return the spread by which to divide its advantages."""
        self._lags[case] = np.nanmean([self._lags[case], group.lag])
        square = max(group.square_advantage, (_LEAST_SPREAD * group.cost_per_job) ** 2)
        if not square > 0:
            return 1.0
        stakes = square**0.5 * group.decisions / max(group.cost_per_job * group.jobs, 1e-9)
        self._log_stakes[case] = np.nanmean([self._log_stakes[case], np.log(max(stakes, 1e-9))])
        if self._critic_moments.shape[1:] != group.statistics.shape:
            self._critic_moments = np.zeros((len(self._sizes), *group.statistics.shape))
        # Memory starts short, so that an untrained actor's huge costs are soon forgotten.
        longest_memory = self._groups_seen[case] / (self._groups_seen[case] + 5)
        self._groups_seen[case] += 1
        memory = min(_SPREAD_MEMORY, longest_memory)
        usual = self._square_advantages[case] ** memory * square ** (1 - memory)
        self._square_advantages[case] = usual
        # Dividing by the group's own spread would teach the critic from quiet sequences alone.
        usual = max(usual, square / _OUTLIER)
        self._critic_moments[case] *= min(_CRITIC_MEMORY, longest_memory)
        self._critic_moments[case] += group.statistics / usual
        return float(usual**0.5)

    def step(self, gradient: np.ndarray) -> float:
        """Take a step of the optimiser, and return the gradient's length before it was cut."""
        if not np.isfinite(gradient).all():
            raise FloatingPointError("the gradient is not finite")
        parameters = list(self.network.parameters())
        pieces = torch.split(torch.from_numpy(gradient), [each.numel() for each in parameters])
        for parameter, piece in zip(parameters, pieces, strict=True):
            parameter.grad = piece.view_as(parameter)
        norm = nn.utils.clip_grad_norm_(parameters, self.recipe.max_gradient_norm)
        self._optimiser.step()
        return float(norm)

    def update_average(self) -> None:
        memory = max(1 - _AVERAGING / (self._reinforced + _AVERAGING - 1), 0.0)
        self.averaged = {
            name: (memory * self.averaged[name] + (1 - memory) * value).astype(value.dtype)
            for name, value in weights_of(self.network).items()
        }

    def _new_optimiser(self) -> torch.optim.Optimizer:
        if self.recipe.optimiser == "soap":
            return Soap(self.network.parameters())
        return torch.optim.Adam(self.network.parameters(), betas=(0.9, 0.99), foreach=True)

    def state(self) -> dict[str, np.ndarray]:
        """A copy of all that `restore` needs to go on exactly."""
        moments = {
            f"{index}.{name}": value.numpy().copy()
            for index, entry in self._optimiser.state_dict()["state"].items()
            for name, value in entry.items()
        }
        # Stored runs call the optimiser's section "adam", whichever optimiser it is.
        sections = {"weights": weights_of(self.network), "averaged": self.averaged, "adam": moments}
        return {
            "critic_moments": self._critic_moments.copy(),
            "square_advantages": self._square_advantages.copy(),
            "groups_seen": self._groups_seen.copy(),
            "lags": self._lags.copy(),
            "log_stakes": self._log_stakes.copy(),
            "phase_steps": np.array([self._imitated, self._reinforced]),
            **{f"{title}/{k}": v for title, part in sections.items() for k, v in part.items()},
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._critic_moments = state["critic_moments"].copy()
        self._square_advantages = state["square_advantages"].copy()
        self._groups_seen = state["groups_seen"].copy()
        self._lags, self._log_stakes = state["lags"].copy(), state["log_stakes"].copy()
        self._imitated, self._reinforced = state["phase_steps"].tolist()
        load_weights(self.network, _section(state, "weights"))
        self.averaged = dict(_section(state, "averaged"))
        optimiser = self._optimiser.state_dict()
        for key, value in _section(state, "adam").items():
            index, name = key.split(".")
            optimiser["state"].setdefault(int(index), {})[name] = torch.tensor(value)
        self._optimiser.load_state_dict(optimiser)


def _section(state: Mapping[str, np.ndarray], title: str) -> Weights:
    prefix = f"{title}/"
    return {key.removeprefix(prefix): v for key, v in state.items() if key.startswith(prefix)}
