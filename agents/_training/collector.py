"""Rollouts for a user's own training loop."""

from pathlib import Path

import numpy as np

from agents._actor.memory import ActorMemory
from agents._actor.network.actor import weights_of
from agents._actor.policy import Policy
from agents._objectives import objectives_for
from agents._training.cases import plan_cases
from agents._training.episodes import Lesson, Rollouts, collect
from agents._training.recipe import Recipe
from agents._training.start import settled, starting_network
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
        objectives = objectives_for(objective or recipe.objective, [scenario], recipe.ageing)
        if not recipe.start_from:
            recipe = recipe.model_copy(update={"imitate": False})
        self._recipe = recipe = settled(recipe, bool(objectives[0].signal_weight))
        (self._case,) = plan_cases([scenario], recipe, objectives)
        self._rng = np.random.default_rng(scenario.seed)
        self.network = starting_network(recipe, scenario.seed)

    def collect(self) -> Rollouts:
        """Play new sequences with the network's present weights."""
        memory = ActorMemory(self._recipe.architecture)  # new, so earlier rollouts stay good
        memory.set_weights(weights_of(self.network))
        return collect(memory, self._case, self._recipe, Lesson(), self._rng)

    def save(self, folder: str | Path) -> None:
        """Write the policy, which `learned:FOLDER` then names."""
        policy = Policy(self._recipe.architecture, weights_of(self.network))
        policy.save(Path(folder), {"recipe": self._recipe.model_dump()})
