"""A stored policy as a scheduler."""

from collections import defaultdict
from collections.abc import Generator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from agents._actor.compiled import act
from agents._actor.compiled.trace import Mode
from agents._actor.player import KERNELS, Player
from agents._actor.policy import Policy, load_policy
from agents.user_code import names_user_code
from sched_sim import Order, Result, Scenario, Scheduler, View, Wait
from sched_sim.kernel_api import State
from sched_sim.runs import (
    CompiledScheduler,
    Driver,
    KernelScheduler,
    Viewer,
    as_kernel,
    as_order,
    begin_run,
    viewer_of,
)
from workloads import InputError


class PolicyScheduler(CompiledScheduler):
    def __init__(self, policy: Policy, device: str = "cpu") -> None:
        self._policy = policy
        self.player = Player(policy.architecture, device)
        self.player.set_weights(policy.weights)

    def __reduce__(self) -> tuple[Any, ...]:
        return PolicyScheduler, (self._policy,)  # the player's buffers need not travel

    def reset(self, rng: np.random.Generator) -> None:
        self._begin(self.player, rng)

    def _begin(self, player: Player, rng: np.random.Generator) -> None:
        mode = Mode.SAMPLE if self._policy.architecture.sample else Mode.GREEDY
        player.begin(mode, int(rng.integers(2**62)))

    def decide(self, view: View) -> Order | Wait | None:
        return as_order(viewer_of(view), self.player.answer(view))

    def driver(self, viewer: Viewer) -> Driver:
        return self.player.driver(viewer)

    @property
    def likes_lockstep(self) -> bool:
        return self._policy.architecture.network != "default"

    def run_all(
        self, scenario: Scenario, sequences: Sequence[int], task_log: bool = False
    ) -> list[Result]:
        """As `scenario.run` on each, but in lockstep if the network is a user's."""

        def play(sequence: int, player: Player) -> Generator[View, None, Result]:
            run = begin_run(scenario, sequence, task_log)
            self._begin(player, run.scheduler_rng)
            yield from run.offers(player.driver(run.viewer, in_lockstep=True))
            return run.result()

        return self.player.play([partial(play, sequence) for sequence in sequences])


class _PolicyKernel(KernelScheduler):
    choose, compiled_with = staticmethod(act.choose), KERNELS

    def __init__(self, player: Player) -> None:
        self._player = player

    def new_memory(self, viewer: Viewer) -> act.CompiledActor:
        return self._player.compiled()

    def make_room(self, memory: act.CompiledActor, state: State) -> None:
        self._player.make_room(state, 0)


def as_teacher(scheduler: Scheduler) -> KernelScheduler:
    """For one run, after `reset`."""
    if isinstance(scheduler, PolicyScheduler) and scheduler.player.is_built_in:
        return _PolicyKernel(scheduler.player)
    return as_kernel(scheduler)


def action_probabilities(policy: Scheduler, view: View) -> dict[Order | Wait | None, float]:
    """Return each answer that a learned policy could give, with its probability, likeliest first.

    This leaves the run, and the policy's own random numbers, as they are.
    """
    if not isinstance(policy, PolicyScheduler):
        raise InputError(f"only a learned policy has probabilities, not {type(policy).__name__}")
    chances: dict[Order | Wait | None, float] = defaultdict(float)
    for answer, chance in policy.player.answers(view):
        chances[as_order(viewer_of(view), answer)] += chance
    return dict(sorted(chances.items(), key=lambda pair: -pair[1]))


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
    ) -> None:
        stored = load_policy(Path(str(folder)))  # --param turns a name like 3 into a number
        given: dict[str, Any] = {"features": features, "network": network, "sample": sample}
        given["least_odds"] = least_odds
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
