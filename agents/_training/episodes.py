"""Playing the episodes of some sequences, and reading off their costs.

`collect` plays one of an iteration's groups. That has one or more sequences, and the rollouts of
each make a `Group`, the unit in which the baseline compares them.
"""

from collections.abc import Generator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from agents._actor.compiled.trace import Mode, Trace
from agents._actor.memory import ActorMemory
from agents._actor.network.state_change_batching import Batch, make_batch
from agents._actor.players import play_in_lockstep, player_for
from agents._training.cases import Case
from agents._training.critic_features import CriticSampler
from agents._training.recipe import Recipe
from agents._training.time_based_baseline import Group
from sched_sim import Scenario, Scheduler, View
from sched_sim.jit.tables import array_of
from sched_sim.objectives import Stays, costs_between
from sched_sim.runs import MICROSECONDS, adapter_of, begin_run


@dataclass(frozen=True, eq=False)
class Rollouts:
    """Stored decisions, numbered group by group, and in a group rollout by rollout.

    A decision that was nearly certain is seldom stored, so sums over decisions need `weight`.
    """

    groups: Sequence[Group]
    weight: np.ndarray
    log_probability: np.ndarray  # of each decision's action, when it was taken
    jct_s: np.ndarray  # of the jobs that ended
    jobs: int  # that arrived, in all rollouts
    decisions_taken: int  # stored or not
    _trace: Trace = field(repr=False)
    _names: Mapping[str, tuple[str, ...]] = field(repr=False)
    _rows: np.ndarray = field(repr=False)
    # Each group's scenario, the number of its sequence, and where that was cut:
    _episodes: Sequence[tuple[Scenario, int, float | None]] = field(repr=False)

    def __len__(self) -> int:
        return len(self._rows)

    def batch(self, decisions: np.ndarray | None = None, device: str = "cpu") -> Batch:
        """The network's input for the decisions with these numbers, or for all."""
        rows = self._rows if decisions is None else self._rows[np.asarray(decisions)]
        return make_batch(self._trace, self._names, rows, device)

    @property
    def candidates(self) -> np.ndarray:
        """How many each decision had."""
        return np.asarray(array_of(self._trace.decisions)["candidates"][self._rows])


class Lesson(NamedTuple):
    """With a teacher, its choices are stored in place of the actor's."""

    mode: Mode = Mode.SAMPLE
    teacher: Scheduler | None = None
    progress: float = 1.0


class _Played(NamedTuple):
    rows: np.ndarray
    critic_features: np.ndarray
    stays: Stays  # when each job arrived and ended
    decisions_taken: int


def collect(
    memory: ActorMemory, case: Case, recipe: Recipe, lesson: Lesson, rng: np.random.Generator
) -> Rollouts:
    """Play one group. The rollouts refer to the memory, until that gets new weights."""
    episodes, by_group = [], []
    for _ in range(case.sequences):
        episode, until_s = case.at_some_hour(rng), case.episode_s
        if until_s and recipe.growing_episodes:
            until_s *= min(rng.exponential(0.25 + lesson.progress), 3.0) + 0.02
        sequence = int(rng.integers(2**62))
        by_group.append((episode.training, sequence, until_s))
        for rollout in range(recipe.rollouts):
            # Rollouts that obey the teacher would only repeat each other on the same sequence.
            if rollout and (not recipe.shared_sequences or lesson.mode == Mode.OBEY_TEACHER):
                sequence += 1
            seed = int(rng.integers(2**62))
            episodes.append(partial(_play, episode, lesson, sequence, until_s, seed))
    played = play_in_lockstep(memory, episodes)
    rows, decisions = (
        np.concatenate([each.rows for each in played]),
        array_of(memory.trace.decisions),
    )
    ages = np.concatenate([each.stays.end_s - each.stays.arrival_s for each in played])
    return Rollouts(
        groups=[
            _group(played[first : first + recipe.rollouts], case, decisions["time"])
            for first in range(0, len(played), recipe.rollouts)
        ],
        weight=decisions["weight"][rows],
        log_probability=decisions["log_probability"][rows],
        jct_s=ages[np.isfinite(ages)],
        jobs=len(ages),
        decisions_taken=sum(each.decisions_taken for each in played),
        _trace=memory.trace,
        _names=memory.recorder.names,
        _rows=rows,
        _episodes=by_group,
    )


def lag_behind(rival: Scheduler, rollouts: Rollouts, case: Case) -> float:
    """The log of the rollouts' cost over the rival's on the same sequences."""
    ours, theirs = sum(group.costs.sum(axis=1).mean() for group in rollouts.groups), 0.0
    for scenario, sequence, until_s in rollouts._episodes:  # noqa: SLF001
        run = begin_run(scenario, sequence)
        run.finish(adapter_of(rival, run.viewer, run.scheduler_rng).drive, until_s)
        stays = run.stays()
        span_s = np.array([0, until_s or stays.end_s.max()])
        theirs += costs_between(case.objective, stays, span_s).sum()
    return float(np.log(ours / theirs)) if ours > 0 and theirs > 0 else 0.0


def _play(
    case: Case, lesson: Lesson, sequence: int, until_s: float | None, seed: int, memory: ActorMemory
) -> Generator[View, None, _Played]:
    run = begin_run(case.training, sequence)
    memory.begin(lesson.mode, seed, case.keep_rate)
    teacher = None
    if lesson.teacher:  # a copy, since runs may go in lockstep
        teacher = adapter_of(deepcopy(lesson.teacher), run.viewer, run.scheduler_rng)
    player = player_for(memory, run.viewer, teacher, in_lockstep=True)
    before = len(memory.recorder.stored())
    tick, unit = round(case.tick_s * MICROSECONDS), case.jct_s * MICROSECONDS
    sampler = CriticSampler(run.engine, player.drive, tick, unit)
    yield from run.offers(sampler, until_s)
    rows, taken = memory.recorder.stored()[before:], run.engine.state.meta.decisions
    return _Played(rows, sampler.features, run.stays(), taken)


def _group(played: Sequence[_Played], case: Case, times: np.ndarray) -> Group:
    """A rollout that has ended sooner than the others has an empty cluster from then on."""
    ticks = max(2, *(len(each.critic_features) for each in played))
    ticks_s = np.arange(ticks) * case.tick_s
    features = np.zeros((len(played), ticks, played[0].critic_features.shape[1]))
    for padded, each in zip(features, played, strict=True):
        padded[: len(each.critic_features)] = each.critic_features
    costs = np.array([costs_between(case.objective, each.stays, ticks_s) for each in played])
    times_s = [times[each.rows] / MICROSECONDS for each in played]
    return Group(ticks_s, costs, features, times_s, case.jct_s)
