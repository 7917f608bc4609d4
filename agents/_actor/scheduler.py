"""A stored policy as a scheduler."""

from collections.abc import Generator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from agents._actor.compiled.trace import Mode
from agents._actor.distribution import distribution, repeated_answer
from agents._actor.memory import ActorMemory
from agents._actor.players import play_in_lockstep, player_for
from agents._actor.policy import Policy, load_policy
from agents.user_code import names_user_code
from sched_sim import Order, Result, Scenario, Scheduler, View, Wait
from sched_sim.runs import Adapter, CompiledScheduler, Viewer, begin_run
from workloads import InputError


class PolicyScheduler(CompiledScheduler):
    def __init__(self, policy: Policy, device: str = "cpu") -> None:
        self._policy = policy
        self._mode = Mode.SAMPLE if policy.architecture.sample else Mode.GREEDY
        self.memory = ActorMemory(policy.architecture, device)
        self.memory.set_weights(policy.weights)
        self.memory.begin(self._mode, seed=0)

    def __reduce__(self) -> tuple[Any, ...]:
        return PolicyScheduler, (self._policy,)  # the memory's buffers need not travel

    def reset(self, rng: np.random.Generator) -> None:
        self.memory.begin(self._mode, int(rng.integers(2**62)))

    def adapter(self, viewer: Viewer) -> Adapter:
        return player_for(self.memory, viewer)

    @property
    def likes_lockstep(self) -> bool:
        return self.memory.scorer is not None

    def run_all(
        self, scenario: Scenario, sequences: Sequence[int], task_log: bool = False
    ) -> list[Result]:
        """As `scenario.run` on each, but in lockstep if the network is a user's."""

        def play(sequence: int, memory: ActorMemory) -> Generator[View, None, Result]:
            run = begin_run(scenario, sequence, task_log)
            memory.begin(self._mode, int(run.scheduler_rng.integers(2**62)))
            yield from run.offers(player_for(memory, run.viewer, in_lockstep=True).drive)
            return run.result()

        return play_in_lockstep(self.memory, [partial(play, sequence) for sequence in sequences])


def action_probabilities(policy: Scheduler, view: View) -> dict[Order | Wait | None, float]:
    """Return each answer that a learned policy could give, with its probability, likeliest first.

    This leaves the run, and the policy's own random numbers, as they are.
    """
    if not isinstance(policy, PolicyScheduler):
        raise InputError(f"only a learned policy has probabilities, not {type(policy).__name__}")
    chances = repeated_answer(policy.memory, view) or {
        order: candidate.probability * share
        for candidate in distribution(policy.memory, view)
        for order, share in candidate.orders.items()
    }
    return dict(sorted(chances.items(), key=lambda pair: -pair[1])) or {None: 1.0}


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
        least_odds: float | None = None,
        lead_per_repeat: float | None = None,
    ) -> None:
        stored = load_policy(Path(str(folder)))  # --param turns a name like 3 into a number
        given: dict[str, Any] = {"features": features, "network": network, "sample": sample}
        given |= {"least_odds": least_odds, "lead_per_repeat": lead_per_repeat}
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
        self.trained_on = stored.trained_on
