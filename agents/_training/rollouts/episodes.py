"""Playing one episode, and reading off its costs."""

from typing import NamedTuple

import numpy as np

from agents._actor.player import Player
from agents._objectives import Stays, costs_between
from agents._training.rollouts.cases import Case
from agents._training.rollouts.critic_features import CriticSampler
from agents._training.updates.time_based_baseline import Episodes
from sched_sim._internal import MICROSECONDS, NONE, Run, array_of, ideal_times_s, run_seed


class Rollout(NamedTuple):
    decisions: slice  # its rows in the player's trace
    value_features: np.ndarray
    stays: Stays
    decisions_taken: int


def play(player: Player, case: Case, sequence: int, until_s: float | None) -> Rollout:
    """Run a training sequence with a player that has begun a run."""
    scenario, control = case.training, player.recorder.control
    first = control.decisions
    run = Run(scenario.sequence(sequence), scenario.cluster, run_seed(scenario, sequence))
    tick, unit = round(case.tick_s * MICROSECONDS), case.jct_s * MICROSECONDS
    sampler = CriticSampler(run.engine, player.driver(run.viewer), tick, unit)
    run.finish(sampler, until_s)

    state = run.engine.state
    outcomes = array_of(state.outcomes)
    outcomes = outcomes[outcomes["admitted"] > 0]
    stays = Stays(
        jobs=[scenario.workload.jobs[spec] for spec in outcomes["spec"].tolist()],
        arrival_s=outcomes["arrival"] / MICROSECONDS,
        end_s=np.where(outcomes["end"] == NONE, np.inf, outcomes["end"] / MICROSECONDS),
        ideal_s=ideal_times_s(array_of(state.job_specs)[outcomes["spec"]], scenario.cluster),
    )
    return Rollout(
        decisions=slice(first, control.decisions),
        value_features=sampler.features,
        stays=stays,
        decisions_taken=state.meta.decisions,
    )


def on_common_ticks(rollouts: list[Rollout], case: Case) -> Episodes:
    """A rollout that has ended sooner than the others has an empty cluster from then on."""
    ticks = max(2, *(len(rollout.value_features) for rollout in rollouts))
    ticks_s = np.arange(ticks) * case.tick_s
    features = np.zeros((len(rollouts), ticks, rollouts[0].value_features.shape[1]))
    for padded, rollout in zip(features, rollouts, strict=True):
        padded[: len(rollout.value_features)] = rollout.value_features
    costs = np.array([costs_between(case.objective, each.stays, ticks_s) for each in rollouts])
    return Episodes(ticks_s, costs, features)
