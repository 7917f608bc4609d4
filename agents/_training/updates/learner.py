"""Everything that training changes, and one iteration of changing it."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import nn

from agents._actor.compiled.trace import Mode
from agents._actor.network.actor import load_weights, weights_of
from agents._actor.policy import Weights
from agents._training.recipe import Recipe
from agents._training.rollouts.curriculum import cases_for
from agents._training.rollouts.worker import Collect, Collected, Learn, Worker
from agents._training.updates.losses import Loss
from agents._training.updates.soap import Soap
from agents.workers.pool import Workers

_CRITIC_MEMORY = 0.998  # per group of the same case
_SCALE_MEMORY = 0.95
_WILD = 10  # times the usual squared advantage; a group beyond that is scaled down to it
# Of a job's mean cost. Below it, no choice mattered, and scaling would magnify rounding errors.
_LEAST_SPREAD = 0.01
_AVERAGING = 7  # the average of the weights reaches back over about a seventh of the iterations
_LAST_LEARNING_RATE = 0.03  # as a share of the first
_TEACHER_LEADS = 0.15  # of the imitation; then the actor acts, and is told what it should have done
_IMITATION_RATE = 1e-2
_IMITATION_PARTS = 12
_IMITATION_ENTROPY = 0.05
_STEP_LOG = ("actor_loss", "entropy", "kl", "clip_fraction", "gradient_norm")


class Learner:
    """`averaged` follows the network's weights with less noise. It is what gets validated."""

    def __init__(
        self, recipe: Recipe, network: nn.Module, loss: Loss, sizes: Sequence[int]
    ) -> None:
        self._sizes, cases = np.array(sizes), len(sizes)
        self._recipe, self._loss = recipe, loss
        self._network = network
        self._optimiser = self._new_optimiser()
        self._critic_moments = np.zeros((cases, 0))  # or whatever else the baseline remembers
        self._square_advantages = np.zeros(cases)
        self._groups_seen = np.zeros(cases, np.int64)
        self._lags, self._log_stakes = np.full((2, cases), np.nan)
        self._phase_steps = np.zeros(2, np.int64)  # imitating, and after it
        self.averaged = weights_of(network)

    def iterate(
        self, workers: Workers[Worker], iteration: int, progress: float
    ) -> dict[str, object]:
        """Collect experience and learn from it. `progress` runs from 0 to 1 over the budget."""
        recipe = self._recipe
        imitating = self.imitates(progress)
        mode, entropy, rate = self._schedule(progress)
        if not imitating and not self._phase_steps[1]:
            self._optimiser = self._new_optimiser()  # imitation's gradients have another scale
        self._phase_steps[int(not imitating)] += 1
        for group in self._optimiser.param_groups:
            group["lr"] = rate

        cases = cases_for(
            iteration, recipe.groups, recipe.focus, self._sizes, self._lags, self._log_stakes
        )
        weights = weights_of(self._network)
        tasks = [
            Collect(iteration, group, case, weights, self._memory(case), imitating, mode, progress)
            for group, case in enumerate(cases)
        ]
        collected = workers.deal(Worker.collect, tasks, keep=True)
        if not all(np.isfinite(group.square_advantage) for group in collected):
            raise FloatingPointError("a cost is not finite")
        scales = [1.0] * len(cases)
        if mode != Mode.OBEY_TEACHER:
            scales = [self._absorb(*pair) ** 0.5 for pair in zip(cases, collected, strict=True)]

        epochs, parts = (1, 1) if self._loss.single_step else (recipe.epochs, recipe.minibatches)
        if imitating:
            epochs, parts = recipe.epochs, max(_IMITATION_PARTS, recipe.minibatches)
        steps = [
            self._step(workers, scales, epoch, part, parts, entropy)
            for epoch in range(epochs)
            for part in range(parts)
        ]
        memory = max(1 - _AVERAGING / (self._phase_steps[1] + _AVERAGING - 1), 0.0)
        self.averaged = {
            name: (memory * self.averaged[name] + (1 - memory) * value).astype(value.dtype)
            for name, value in weights_of(self._network).items()
        }
        row = {name: float(np.mean([step.get(name, 0) for step in steps])) for name in _STEP_LOG}
        # In units of a job's cost, since the cases of a mix differ by orders of magnitude.
        unexplained = [g.square_advantage / (g.cost_per_job**2 or 1) for g in collected]
        return row | {
            "phase": "imitation" if imitating else recipe.algorithm,
            "learning_rate": rate,
            "baseline_loss": float(np.mean(unexplained)),
            "rollout_jct_s": float(np.mean([group.mean_jct_s for group in collected])),
            "decisions": sum(group.decisions for group in collected),
            "stored_decisions": sum(group.stored_decisions for group in collected),
            "rollout_cpu_s": sum(group.seconds for group in collected),
            "learning_cpu_s": sum(step["seconds"] for step in steps),
        }

    def imitates(self, progress: float) -> bool:
        """A longer budget does not go back to it."""
        return progress < self._imitation_share and not self._phase_steps[1]

    @property
    def _imitation_share(self) -> float:
        recipe = self._recipe
        has_teacher = recipe.teachers or not recipe.start_from
        return recipe.imitation_share if recipe.imitate and has_teacher else 0.0

    def _schedule(self, progress: float) -> tuple[Mode, float, float]:
        """Return who acts, the weight of the entropy, and the learning rate."""
        recipe, share = self._recipe, self._imitation_share
        if self.imitates(progress):
            done = progress / share
            mode = Mode.OBEY_TEACHER if done < _TEACHER_LEADS else Mode.SAMPLE
            return mode, _IMITATION_ENTROPY, _IMITATION_RATE * (1 - 0.7 * done)
        done = max(progress - share, 0) / max(1 - share, 1e-9)
        entropy = recipe.entropy_start + done * (recipe.entropy_end - recipe.entropy_start)
        # A new optimiser's first steps are too bold for a policy that is already good.
        warm_up = min((self._phase_steps[1] + 1) / 5, 1.0)
        rate = recipe.learning_rate * warm_up * (1 - done * (1 - _LAST_LEARNING_RATE))
        return Mode.SAMPLE, entropy, float(rate)

    def _memory(self, case: int) -> np.ndarray | None:
        return self._critic_moments[case] if self._groups_seen[case] else None

    def _absorb(self, case: int, collected: Collected) -> float:
        """Remember a group, and return the square of the scale of its advantages."""
        self._lags[case] = np.nanmean([self._lags[case], collected.lag])
        new = max(collected.square_advantage, (_LEAST_SPREAD * collected.cost_per_job) ** 2)
        if not new > 0:
            return 1.0
        stakes = new**0.5 * collected.decisions / max(collected.cost_per_job * collected.jobs, 1e-9)
        self._log_stakes[case] = np.nanmean([self._log_stakes[case], np.log(max(stakes, 1e-9))])
        if self._critic_moments.shape[1:] != collected.statistics.shape:
            self._critic_moments = np.zeros((len(self._groups_seen), *collected.statistics.shape))
        # Memory starts short, so that an untrained actor's wild costs are soon forgotten.
        self._groups_seen[case] += 1
        youth = (self._groups_seen[case] - 1) / (self._groups_seen[case] + 4)
        memory = min(_SCALE_MEMORY, youth)
        scale = self._square_advantages[case] ** memory * new ** (1 - memory)
        self._square_advantages[case] = scale
        # Dividing by the group's own spread would teach the critic from quiet sequences alone.
        scale = max(scale, new / _WILD)
        self._critic_moments[case] *= min(_CRITIC_MEMORY, youth)
        self._critic_moments[case] += collected.statistics / scale
        return float(scale)

    def _step(
        self,
        workers: Workers[Worker],
        scales: list[float],
        epoch: int,
        part: int,
        parts: int,
        entropy_weight: float,
    ) -> dict[str, float]:
        weights = weights_of(self._network)
        tasks = [
            Learn(group, epoch, part, parts, weights, scale, entropy_weight)
            for group, scale in enumerate(scales)
        ]
        learned = workers.deal(Worker.learn, tasks)
        gradient = torch.from_numpy(np.mean([group.gradient for group in learned], axis=0))
        if not gradient.isfinite().all():
            raise FloatingPointError("the gradient is not finite")
        parameters = list(self._network.parameters())
        pieces = torch.split(gradient, [parameter.numel() for parameter in parameters])
        for parameter, piece in zip(parameters, pieces, strict=True):
            parameter.grad = piece.view_as(parameter)
        norm = nn.utils.clip_grad_norm_(parameters, self._recipe.max_gradient_norm)
        self._optimiser.step()
        logged = {
            name: float(np.mean([g.logged.get(name, 0) for g in learned])) for name in _STEP_LOG
        }
        return logged | {"gradient_norm": float(norm), "seconds": sum(g.seconds for g in learned)}

    def _new_optimiser(self) -> torch.optim.Optimizer:
        if self._recipe.optimiser == "soap":
            return Soap(self._network.parameters())
        return torch.optim.Adam(self._network.parameters(), betas=(0.9, 0.99), foreach=True)

    def state(self) -> dict[str, np.ndarray]:
        """A copy of all that `restore` needs to go on exactly."""
        moments = {
            f"{index}.{name}": value.numpy().copy()
            for index, entry in self._optimiser.state_dict()["state"].items()
            for name, value in entry.items()
        }
        sections = {
            "weights": weights_of(self._network),
            "averaged": self.averaged,
            "adam": moments,
        }
        return {
            "critic_moments": self._critic_moments.copy(),
            "square_advantages": self._square_advantages.copy(),
            "groups_seen": self._groups_seen.copy(),
            "lags": self._lags.copy(),
            "log_stakes": self._log_stakes.copy(),
            "phase_steps": self._phase_steps.copy(),
            **{f"{title}/{k}": v for title, part in sections.items() for k, v in part.items()},
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._critic_moments = state["critic_moments"].copy()
        self._square_advantages = state["square_advantages"].copy()
        self._groups_seen = state["groups_seen"].copy()
        self._lags = state.get("lags", self._lags).copy()
        self._log_stakes = state.get("log_stakes", self._log_stakes).copy()
        self._phase_steps = state["phase_steps"].copy()
        load_weights(self._network, section(state, "weights"))
        self.averaged = dict(section(state, "averaged"))
        adam = self._optimiser.state_dict()
        for key, value in section(state, "adam").items():
            index, name = key.split(".")
            adam["state"].setdefault(int(index), {})[name] = torch.tensor(value)
        self._optimiser.load_state_dict(adam)


def section(state: Mapping[str, np.ndarray], title: str) -> Weights:
    prefix = f"{title}/"
    return {key.removeprefix(prefix): v for key, v in state.items() if key.startswith(prefix)}
