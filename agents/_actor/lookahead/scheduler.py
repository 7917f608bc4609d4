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
from agents._actor.player import KERNELS
from agents._actor.policy import load_policy
from agents._actor.scheduler import PolicyScheduler
from agents._heuristics.planners.following import Heft
from agents.names import SchedulerName
from agents.user_code import names_user_code
from sched_sim.jit.library import library_of
from sched_sim.jit.tables import rows
from sched_sim.kernel_api import Rule, State, copy_run, drive, empty_fork
from sched_sim.runs import ENTRIES, KernelScheduler, Viewer
from workloads import InputError
from workloads.io.errors import unknown_name

_MOST_MOVES = 4096  # of a future that are kept to be followed


class Lookahead(KernelScheduler):
    """Tries the best few choices of a policy on forks, which that policy plays to their end.

    For each stage that arrives, up to 100 a job, it may spend `effort` decisions on forks. The
    `objective` is `jct` or `makespan`, of the jobs in the system.
    """

    choose = staticmethod(look_ahead)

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
        self._planner = Heft(replan=False)
        self._effort, self._objective, self._seed = effort, objective, 0

    def reset(self, rng: np.random.Generator) -> None:
        self._seed = int(rng.integers(2**62))

    def new_memory(self, viewer: Viewer) -> Search:
        mode = Mode.SAMPLE if self._policy.architecture.sample else Mode.GREEDY
        player = PolicyScheduler(self._policy).player
        has_network = viewer.state.rules.has_network
        search = Search(
            control=SearchControl(
                seed=self._seed,
                mode=mode,
                makespan=self._objective == "makespan",
                actor_is_away=True,
            ),
            budget=Budget(effort=self._effort),
            fork=empty_fork(viewer.state),
            actor=player.compiled(),
            playing=0,
            planner=self._planner.rule(viewer) if has_network else 0,
            plan=self._planner.memory(viewer) if has_network else 0,
            trial=rows(Move, _MOST_MOVES),
            best=rows(Move, _MOST_MOVES),
            costs=np.zeros(SAMPLES),
            **dict.fromkeys(("copy_run", "drive", "choose", "forget")),
        )
        search.playing = Rule(choose=play, memory=search)
        library_of(play).link(search.playing, "choose", play)
        library_of(look_ahead).is_ready(wait=True)
        for kernel, entries in (
            (copy_run, ENTRIES),
            (drive, ENTRIES),
            (act.choose, KERNELS),
            (act.forget, KERNELS),
        ):
            library_of(*entries).link(search, kernel.__name__, kernel)
        vars(search)["player"] = player
        return search

    def make_room(self, memory: Search, state: State) -> None:
        memory.fork = empty_fork(state)
        vars(memory)["player"].make_room(state, 0)
        if memory.plan:
            self._planner.make_room(memory.plan, state)
