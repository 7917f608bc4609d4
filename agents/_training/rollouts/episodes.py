"""Playing one episode, and reading off its costs."""

from typing import NamedTuple

import numpy as np

from agents._actor.player import Player
from agents._objectives import Stays
from agents._training.rollouts.cases import Case
from agents._training.updates.time_based_baseline import Episodes
from sched_sim import Simulation
from sched_sim._internal import NONE, ideal_times_s
from workloads._internal import MICROSECONDS


class Rollout(NamedTuple):
    decisions: slice  # its rows in the player's trace
    value_features: np.ndarray
    stays: Stays
    decisions_taken: int


def play(player: Player, case: Case, sequence: int, until_s: float | None) -> Rollout:
    """Run a training sequence with a player that has begun a run."""
    scenario, control = case.training, player.recorder.control
    control["tick"], control["ticks"] = round(case.tick_s * MICROSECONDS), 0
    control["time_unit"] = case.jct_s * MICROSECONDS
    first = int(control["decisions"])
    simulation = Simulation(scenario.sequence(sequence), scenario.cluster, scenario._luck(sequence))
    env = simulation.env
    scheduling = env.process(simulation._scheduling(player.driver(simulation)))
    env.run(until=scheduling if until_s is None else scheduling | env.timeout(until_s))

    state = simulation._storage.state
    outcomes = state.outcomes[state.outcomes["admitted"] > 0]
    stays = Stays(
        jobs=[scenario.workload.jobs[spec] for spec in outcomes["spec"].tolist()],
        arrival_s=outcomes["arrival"] / MICROSECONDS,
        end_s=np.where(outcomes["end"] == NONE, np.inf, outcomes["end"] / MICROSECONDS),
        ideal_s=ideal_times_s(state.job_specs[outcomes["spec"]], scenario.cluster),
    )
    return Rollout(
        decisions=slice(first, int(control["decisions"])),
        value_features=player.recorder.trace.value_features[: control["ticks"]].copy(),
        stays=stays,
        decisions_taken=int(state.meta[0]["decisions"]),
    )


def on_common_ticks(rollouts: list[Rollout], case: Case) -> Episodes:
    """A rollout that has ended sooner than the others has an empty cluster from then on."""
    ticks = max(2, *(len(rollout.value_features) for rollout in rollouts))
    ticks_s = np.arange(ticks) * case.tick_s
    features = np.zeros((len(rollouts), ticks, rollouts[0].value_features.shape[1]))
    for padded, rollout in zip(features, rollouts, strict=True):
        padded[: len(rollout.value_features)] = rollout.value_features
    costs = np.array([case.objective._costs_between(each.stays, ticks_s) for each in rollouts])
    return Episodes(ticks_s, costs, features)
