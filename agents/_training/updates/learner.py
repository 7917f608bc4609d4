"""Everything that training changes, and one iteration of changing it."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

from agents._actor.compiled.trace import Mode
from agents._actor.network.actor import load_weights, weights_of
from agents._actor.policy import Weights
from agents._training.recipe import Recipe
from agents._training.rollouts.critic_features import VALUE_FEATURES
from agents._training.rollouts.worker import Collect, Collected, Learn, Worker
from agents._training.updates.losses import Phase, Rule
from agents._training.updates.time_based_baseline import fit_critic
from agents._workers.pool import Workers

_CRITIC_MEMORY = 0.998  # per group of the same case
_SCALE_MEMORY = 0.95
_WILD = 10  # times the usual squared advantage
_AVERAGING = 7  # the average of the weights reaches back over about a seventh of the iterations
_LAST_LEARNING_RATE = 0.03  # as a share of the first
_TEACHER_LEADS = 0.15  # of the imitation; then the actor acts, and is told what it should have done
_IMITATION_RATE = 1e-2
_IMITATION_PARTS = 12
_IMITATION_ENTROPY = 0.05
_STEP_LOG = ("actor_loss", "entropy", "kl", "clip_fraction", "gradient_norm")


def _cases_in_turn(iteration: int, count: int, cases: int) -> list[int]:
    """Return an iteration's cases. Each comes up equally often, in changing company."""
    laps, places = np.divmod(np.arange(count) + iteration * count, cases)
    each = zip(laps, places, strict=True)
    return [int(np.random.default_rng(lap).permutation(cases)[place]) for lap, place in each]


class Learner:
    """`averaged` follows the network's weights with less noise. It is what gets validated."""

    def __init__(self, recipe: Recipe, network: nn.Module, cases: int) -> None:
        self._recipe = recipe
        self._network = network
        self._optimiser = self._new_optimiser()
        self._critic_moments = np.zeros((cases, VALUE_FEATURES, VALUE_FEATURES + 1))
        self._square_advantages = np.zeros(cases)
        self._groups_seen = np.zeros(cases, np.int64)
        self._phase_steps = np.zeros(2, np.int64)  # imitating, and after it
        self.averaged = weights_of(network)

    def iterate(
        self, workers: Workers[Worker], iteration: int, progress: float
    ) -> dict[str, object]:
        """Collect experience and learn from it. `progress` runs from 0 to 1 over the budget."""
        recipe = self._recipe
        rule, mode, rate = self._schedule(progress)
        imitating = rule.phase == Phase.IMITATION
        if not imitating and not self._phase_steps[1]:
            self._optimiser = self._new_optimiser()  # imitation's gradients have another scale
        self._phase_steps[int(not imitating)] += 1
        for group in self._optimiser.param_groups:
            group["lr"] = rate

        cases = _cases_in_turn(iteration, recipe.groups, len(self._square_advantages))
        weights = weights_of(self._network)
        tasks = [
            Collect(iteration, group, case, weights, self._critic(case), rule.phase, mode, progress)
            for group, case in enumerate(cases)
        ]
        collected = workers.deal(Worker.collect, tasks, keep=True)
        if not all(np.isfinite(group.square_advantage) for group in collected):
            raise FloatingPointError("a cost is not finite")
        if mode != Mode.OBEY_TEACHER:
            for case, group_result in zip(cases, collected, strict=True):
                self._absorb(case, group_result)

        epochs, parts = (recipe.epochs, recipe.minibatches) if rule.phase == Phase.PPO else (1, 1)
        parts = _IMITATION_PARTS if imitating else parts
        steps = [
            self._step(workers, cases, epoch, part, parts, rule)
            for epoch in range(epochs)
            for part in range(parts)
        ]
        memory = max(1 - _AVERAGING / (self._phase_steps[1] + _AVERAGING - 1), 0.0)
        self.averaged = {
            name: (memory * self.averaged[name] + (1 - memory) * value).astype(value.dtype)
            for name, value in weights_of(self._network).items()
        }
        row = {name: float(np.mean([step.get(name, 0) for step in steps])) for name in _STEP_LOG}
        return row | {
            "phase": rule.phase.value,
            "learning_rate": rate,
            "baseline_loss": float(np.mean([group.square_advantage for group in collected])),
            "rollout_jct_s": float(np.mean([group.mean_jct_s for group in collected])),
            "decisions": sum(group.decisions for group in collected),
            "stored_decisions": sum(group.stored_decisions for group in collected),
            "rollout_cpu_s": sum(group.seconds for group in collected),
            "learning_cpu_s": sum(step["seconds"] for step in steps),
        }

    def _schedule(self, progress: float) -> tuple[Rule, Mode, float]:
        recipe = self._recipe
        share = recipe.imitation_share if recipe.imitate and not recipe.start_from else 0.0
        if progress < share and not self._phase_steps[1]:  # a longer budget does not go back to it
            done = progress / share
            mode = Mode.OBEY_TEACHER if done < _TEACHER_LEADS else Mode.SAMPLE
            rule = Rule(Phase.IMITATION, _IMITATION_ENTROPY, recipe.clip_range)
            return rule, mode, _IMITATION_RATE * (1 - 0.7 * done)
        done = max(progress - share, 0) / max(1 - share, 1e-9)
        entropy = recipe.entropy_start + done * (recipe.entropy_end - recipe.entropy_start)
        # A new optimiser's first steps are too bold for a policy that is already good.
        warm_up = min((self._phase_steps[1] + 1) / 5, 1.0)
        rate = recipe.learning_rate * warm_up * (1 - done * (1 - _LAST_LEARNING_RATE))
        return Rule(Phase(recipe.algorithm), entropy, recipe.clip_range), Mode.SAMPLE, float(rate)

    def _critic(self, case: int) -> np.ndarray:
        return fit_critic(self._critic_moments[case])

    def _absorb(self, case: int, collected: Collected) -> None:
        new = collected.square_advantage
        if not new > 0:
            return
        # Memory starts short, so that an untrained actor's wild costs are soon forgotten.
        self._groups_seen[case] += 1
        youth = (self._groups_seen[case] - 1) / (self._groups_seen[case] + 4)
        memory = min(_SCALE_MEMORY, youth)
        scale = self._square_advantages[case] ** memory * new ** (1 - memory)
        self._square_advantages[case] = scale
        # Dividing by the group's own spread would teach the critic from quiet sequences alone.
        self._critic_moments[case] *= min(_CRITIC_MEMORY, youth)
        self._critic_moments[case] += collected.critic_moments / max(scale, new / _WILD)

    def _step(
        self,
        workers: Workers[Worker],
        cases: list[int],
        epoch: int,
        part: int,
        parts: int,
        rule: Rule,
    ) -> dict[str, float]:
        weights = weights_of(self._network)
        scales = np.sqrt(self._square_advantages) + 1e-12
        tasks = [
            Learn(group, epoch, part, parts, weights, float(scales[case]), rule)
            for group, case in enumerate(cases)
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

    def _new_optimiser(self) -> torch.optim.Adam:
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
            "phase_steps": self._phase_steps.copy(),
            **{f"{title}/{k}": v for title, part in sections.items() for k, v in part.items()},
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._critic_moments = state["critic_moments"].copy()
        self._square_advantages = state["square_advantages"].copy()
        self._groups_seen = state["groups_seen"].copy()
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
