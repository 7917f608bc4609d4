"""A stored policy as a scheduler."""

from pathlib import Path
from typing import Any

import numpy as np

from agents._actor.compiled.trace import Mode
from agents._actor.player import Player
from agents._actor.policy import Policy, load_policy
from agents._heuristics.classes import Fair
from agents._user_code import names_user_code
from sched_sim import Order, Scenario, Scheduler, Simulation, View
from sched_sim._internal import Driver, decode_answer
from workloads import Constant, InputError, Job, Stage, Workload


class PolicyScheduler(Scheduler):
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._player = Player(policy.architecture)
        self._player.set_weights(policy.weights)

    def __reduce__(self) -> tuple[Any, ...]:
        return PolicyScheduler, (self._policy,)  # the player's buffers need not travel

    def reset(self, rng: np.random.Generator) -> None:
        mode = Mode.SAMPLE if self._policy.architecture.sample else Mode.GREEDY
        self._player.begin(mode, int(rng.integers(2**62)))

    def decide(self, view: View) -> Order | None:
        return decode_answer(view, self._player.answer(view))

    def _driver(self, simulation: Simulation, rng: np.random.Generator) -> Driver:
        self.reset(rng)
        return self._player.driver(simulation)


class Learned(PolicyScheduler):
    """The policy in a folder.

    One that was trained with a user's `features` or `network` needs them named again, because
    nothing that a checkpoint says is ever run.
    """

    def __init__(
        self,
        folder: str | Path,
        features: str | None = None,
        network: str | None = None,
        sample: bool | None = None,
    ) -> None:
        stored = load_policy(Path(str(folder)))  # --param turns a name like 3 into a number
        given: dict[str, Any] = {"features": features, "network": network, "sample": sample}
        for key in ("features", "network"):
            reference = getattr(stored.architecture, key)
            if given[key] is None and names_user_code(reference):
                raise InputError(
                    f"the policy needs the user's code {reference}; "
                    f"to run it, set the scheduler's parameter {key}={reference}"
                )
        changes = {key: value for key, value in given.items() if value is not None}
        architecture = type(stored.architecture)(**(stored.architecture.model_dump() | changes))
        super().__init__(Policy(architecture, stored.weights))


def fill_kernel_cache(policy: Policy, _: None) -> None:
    """Run the heuristics' and the actor's kernels once, so that they are compiled and on disk."""
    scenario = Scenario(Workload([Job("any", [Stage(2, Constant(1))])], executors=2))
    for scheduler in (Fair(), PolicyScheduler(policy)):
        scenario.run(scheduler)
