"""The scheduler `lookahead`."""

from numbers import Real
from pathlib import Path

import numpy as np

from agents._actor.compiled import act
from agents._actor.compiled.trace import Mode
from agents._actor.lookahead.search import (
    SAMPLES,
    Budget,
    Move,
    Search,
    SearchControl,
    look_ahead,
    play,
)
from agents._actor.memory import KERNELS, ActorMemory
from agents._actor.policy import Policy, load_policy
from agents._heuristics.planners.following import PlanFollower
from agents._heuristics.planners.methods import Method
from agents.names import SchedulerName
from agents.user_code import names_user_code
from sched_sim.jit.library import library_of
from sched_sim.jit.tables import rows
from sched_sim.kernel_api import Rule, copy_run, drive, empty_fork
from sched_sim.runs import ENTRIES, Adapter, CompiledScheduler, Viewer
from workloads import InputError
from workloads.io.errors import unknown_name

_MOVES_PER_TASK, _MOST_MOVES = 16, 2**20  # of a future, that are kept to be followed


class Lookahead(CompiledScheduler):
    """Tries the best few choices of a policy on forks, which that policy plays to their end.

    For each stage that arrives, up to 100 a job, it may spend `effort` decisions on forks. The
    `objective` is `jct` or `makespan`, of the jobs in the system.
    """

    def __init__(
        self, policy: str = "learned", effort: float = 1000, objective: str = "jct"
    ) -> None:
        if not isinstance(effort, float | Real) or not 0 <= effort <= 1e9:
            raise InputError(f"effort must be a number from 0 to 1e9, not {effort!r}")
        if objective not in ("jct", "makespan"):
            raise InputError(unknown_name("objective", str(objective), ("jct", "makespan")))
        folder = SchedulerName.parse(str(policy)).policy_folder or Path(str(policy))
        self._policy = load_policy(folder)
        if names_user_code(self._policy.architecture.features) or names_user_code(
            self._policy.architecture.network
        ):
            raise InputError(f"{policy}: must have the built-in features and network")
        self._effort, self._objective, self._seed = effort, objective, 0

    def reset(self, rng: np.random.Generator) -> None:
        self._seed = int(rng.integers(2**62))

    def adapter(self, viewer: Viewer) -> Adapter:
        control = SearchControl(seed=self._seed, makespan=self._objective == "makespan")
        return _Searcher(viewer, self._policy, control, Budget(effort=self._effort))


class _Searcher(Adapter):
    scans = True

    def __init__(
        self, viewer: Viewer, policy: Policy, control: SearchControl, budget: Budget
    ) -> None:
        library_of(look_ahead, play).is_ready(wait=True)
        library_of(*KERNELS).is_ready(wait=True)
        control.mode = Mode.SAMPLE if policy.architecture.sample else Mode.GREEDY
        control.actor_is_away = True
        self._memory = memory = ActorMemory(policy.architecture)
        memory.set_weights(policy.weights)
        memory.link()
        self._planner = PlanFollower(viewer, Method.HEFT, replan=False)
        self._search = search = Search(
            control=control,
            budget=budget,
            fork=empty_fork(viewer.state),
            actor=memory.actor,
            playing=0,
            planner=self._planner.rule(),
            plan=self._planner.plan,
            trial=rows(Move, 1024),
            best=rows(Move, 1024),
            costs=np.zeros(SAMPLES),
            **dict.fromkeys(("copy_run", "drive", "choose", "forget")),
        )
        search.playing = Rule(choose=play, memory=search)
        library_of(look_ahead, play).link(search.playing, "choose", play)
        library_of(*ENTRIES).link(search, "copy_run", copy_run)
        library_of(*ENTRIES).link(search, "drive", drive)
        library_of(*KERNELS).link(search, "choose", act.choose)
        library_of(*KERNELS).link(search, "forget", act.forget)
        super().__init__(viewer, look_ahead, search, (look_ahead, play))

    def make_room(self) -> None:
        self._search.fork = empty_fork(self.viewer.state)
        moves = min(_MOVES_PER_TASK * self.viewer.state.meta.unended_tasks, _MOST_MOVES)
        self._search.reserve(trial=moves, best=moves)
        self._memory.make_room(self.viewer.state)
        self._planner.make_room()
