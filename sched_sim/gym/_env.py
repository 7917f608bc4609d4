"""The environment: one step is one decision of the simulator."""

from collections.abc import Iterable, Iterator
from math import inf
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from sched_sim._core.jobs.packed import MICROSECONDS
from sched_sim._jit.tables import array_of
from sched_sim._results.result import Result
from sched_sim._scenario import Scenario, run_seed
from sched_sim._scheduling.drivers import Replies
from sched_sim._scheduling.scheduler import Order
from sched_sim._scheduling.views import ClusterView, StageView, View
from sched_sim._simulation import Process, Simulation, start
from sched_sim.gym._observations import observation_space, observe, ranked_open_stages
from workloads import InputError, Poisson, generate
from workloads._internal import unknown_name

Observation = dict[str, Any]
Info = dict[str, Any]


class SchedulingEnv(gymnasium.Env[Observation, np.ndarray]):
    """Schedule one job sequence of `scenario`; by default, 10 synthetic jobs at a load of 0.5.

    Observation:
        graph        a node per unfinished stage (`STAGE_FEATURES`), and links from parent to child
        job_of_node  the node's job, counted from the earliest in the system
        candidates   the nodes of up to `candidates` open stages that fit the offer, then -1
        cluster      `CLUSTER_FEATURES`, then the offered executors of each class
    Action, as (choice, amount, class):
        choice       0 waits, and k sends executors to the k-th candidate
        amount       k sends up to 2**k executors, and the largest value sends all
        class        0 takes the smallest classes that fit, and k only class k - 1
        A masked choice counts as 1, and a class that is not offered or does not fit as 0.
    Reward:
        Minus the seconds that jobs spent in the system until the next decision, over the jobs in
        the sequence. Unless processes submit more jobs, the return is minus the mean JCT.
    Start:
        `reset` draws a training sequence. `options={"sequence": k}` gives the jobs and the luck of
        `scenario.run(scheduler, k)`.
    End:
        Terminated when all jobs have ended; `result` then holds the run's Result. Truncated at the
        first decision from `time_limit_s` of simulated time on.
    Info:
        `action_mask` (for `action_space.sample`), `now_s`, `unlisted` (open stages beyond the
        candidates), and after a step `replaced` (whether a part of the action was).
    Versions:
        v0: the first.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    action_space: spaces.MultiDiscrete

    def __init__(
        self,
        scenario: Scenario | None = None,
        *,
        candidates: int = 256,
        time_limit_s: float = inf,
        task_log: bool = False,
        processes: Iterable[Process] = (),
        sources: Iterable[Process] = (),
        render_mode: str | None = None,
    ) -> None:
        if candidates < 1 or not time_limit_s > 0:
            raise InputError("the environment needs 1 or more candidates and a time limit above 0")
        if render_mode not in (None, "rgb_array"):
            raise InputError(unknown_name("render mode", str(render_mode), ["rgb_array"]))
        self.scenario = scenario or Scenario(generate("synthetic"), Poisson(10, load=0.5))
        self.render_mode = render_mode
        self.result: Result | None = None
        self._training = self.scenario.for_training()
        self._slots, self._time_limit_s = candidates, time_limit_s
        self._task_log = task_log or render_mode is not None
        self._processes, self._sources = tuple(processes), tuple(sources)
        cluster = self.scenario.cluster
        self._amounts = ((cluster.executors or 1) - 1).bit_length() + 1
        sizes = 1 + candidates, self._amounts, 1 + len(cluster.classes)
        self.action_space = spaces.MultiDiscrete(list(sizes))
        self.observation_space = observation_space(len(cluster.classes), candidates)
        self._offers: Iterator[View] = iter(())
        self._offer: View | None = None
        self._candidates: list[StageView] = []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        for key in (options or {}).keys() - {"sequence"}:
            raise InputError(unknown_name("option", key, ["sequence"]))
        if options:
            scenario, number = self.scenario, options["sequence"]
        else:
            scenario, number = self._training, int(self.np_random.integers(2**62))
        sequence = scenario.sequence(number)
        draws = run_seed(scenario, number)
        simulation = Simulation(sequence, scenario.cluster, draws, self._task_log)
        self._run = start(simulation, self._processes, self._sources)
        self._replies = Replies(self._run.viewer)
        self._offers = self._run.offers(self._replies.run_until)
        self._jobs, self._charged_until = len(sequence), 0
        self.result = None
        return self._run_on()

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, Info]:
        if self._offer is None:
            raise gymnasium.error.ResetNeeded("no decision is due: call reset")
        if np.asarray(action) not in self.action_space:
            raise InputError(f"the action {action!r} is not in {self.action_space}")
        order, replaced = self._order(self._offer, *map(int, action))
        present_before = self._present()
        self._replies.send_order(self._offer, order, 0, "the agent")
        observation, info = self._run_on()
        terminated = self._offer is None
        truncated = not terminated and bool(info["now_s"] >= self._time_limit_s)
        reward = -self._job_seconds(present_before | self._present()) / self._jobs
        return observation, reward, terminated, truncated, info | {"replaced": replaced}

    def action_masks(self) -> np.ndarray:
        """The action mask as one array of booleans, as sb3-contrib wants it."""
        return np.concatenate(self._masks()).astype(bool)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        from sched_sim.gym._render import draw

        return draw(self._run.engine.state, len(self._run.executors.kinds))

    def _order(self, view: View, choice: int, amount: int, kind: int) -> tuple[Order | None, bool]:
        if choice == 0 and view.may_wait:
            return None, False
        listed = 1 <= choice <= len(self._candidates)
        stage = self._candidates[choice - 1 if listed else 0]
        usable = kind == 0 or (view.offered_by_class[kind - 1] > 0 and stage.fits(kind - 1))
        limit = None if amount == self._amounts - 1 else stage.job.executors + 2**amount
        return Order(stage, limit, kind - 1 if kind and usable else None), not (listed and usable)

    def _run_on(self) -> tuple[Observation, Info]:
        self._offer = None  # also if the run raises an error
        self._offer = next(self._offers, None)
        view: ClusterView = self._offer or self._run.viewer.cluster()
        if self._offer is None:
            self.result = self._run.result()
        stages = ranked_open_stages(view.jobs)
        self._candidates = stages[: self._slots]
        info = {
            "action_mask": self._masks(),
            "now_s": view.now_s if self.result is None else float(self.result.end_s.max()),
            "unlisted": len(stages) - len(self._candidates),
        }
        return observe(view, self._candidates, self._slots), info

    def _masks(self) -> tuple[np.ndarray, ...]:
        choices, amounts, kinds = (np.ones(size, np.int8) for size in self.action_space.nvec)
        choices[1 + len(self._candidates) :] = 0
        if self._offer:
            choices[0] = self._offer.may_wait
            kinds[1:] = [count > 0 for count in self._offer.offered_by_class]
        return choices, amounts, kinds

    def _present(self) -> set[int]:
        return {job.number for job in self._offer.jobs} if self._offer else set()

    def _job_seconds(self, present: set[int]) -> float:
        """Time in the system since the last step. No job comes and goes without a decision."""
        state = self._run.engine.state
        now = state.meta.now
        stays = array_of(state.outcomes)[sorted(present)]
        ends = np.where(stays["end"] < 0, now, stays["end"])
        total = (ends - np.maximum(stays["arrival"], self._charged_until)).sum()
        self._charged_until = now
        return float(total / MICROSECONDS)
