"""Rollouts for a user's own training loop."""

from pathlib import Path

import numpy as np

from agents._actor.memory import ActorMemory
from agents._actor.network.actor import build_network, weights_of
from agents._actor.policy import Policy
from agents._objectives import make_objective
from agents._training.recipe import Recipe
from agents._training.rollouts.cases import plan_cases
from agents._training.rollouts.episodes import Lesson, Rollouts, collect
from sched_sim import Scenario
from sched_sim.objectives import Objective


class Collector:
    """Plays `network`, a new torch module for you to train, on a scenario's training sequences.

    The recipe sets the network and the size of a collection, which is one of its `groups`.
    """

    def __init__(
        self, scenario: Scenario, recipe: Recipe | None = None, objective: Objective | None = None
    ) -> None:
        recipe = recipe or Recipe()
        objective = make_objective(objective or recipe.objective, [scenario])
        self._recipe = recipe = recipe.pinned_for(objective)
        (self._case,) = plan_cases([scenario], recipe, objective)
        self._rng = np.random.default_rng(scenario.seed)
        names = ActorMemory(recipe.architecture).recorder.names
        self.network = build_network(recipe.architecture, names, scenario.seed)

    def collect(self) -> Rollouts:
        """Play new sequences with the network's present weights."""
        memory = ActorMemory(self._recipe.architecture)  # new, so earlier rollouts stay good
        memory.set_weights(weights_of(self.network))
        return collect(memory, self._case, self._recipe, Lesson(), self._rng)

    def save(self, folder: str | Path) -> None:
        """Write the policy, which `learned:FOLDER` then names."""
        policy = Policy(self._recipe.architecture, weights_of(self.network))
        policy.save(Path(folder), {"recipe": self._recipe.model_dump()})
