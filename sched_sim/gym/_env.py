"""The environment: one step is one decision of the simulator."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import inf
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from sched_sim._results.result import Result
from sched_sim._scenario import Scenario, begin_run
from sched_sim._scheduling.adapters import Replies
from sched_sim._scheduling.scheduler import Order, Wait
from sched_sim._scheduling.views import ClusterView, ExecutorView, StageView, View
from sched_sim._simulation import Process
from sched_sim.gym._observations import Observer, ranked_open_stages
from sched_sim.objectives import Objective, built_in_objective, check_fits, costs_between
from workloads import InputError, Poisson, generate
from workloads.io.errors import unknown_name

Observation = dict[str, Any]
Info = dict[str, Any]


class SchedulingEnv(gymnasium.Env[Observation, np.ndarray]):
    """Schedule one job sequence of `scenario`; by default, 10 synthetic jobs at a load of 0.5.

    Observation, whose tables' columns `columns` names:
        graph        a node per unfinished stage (`STAGE_FEATURES`), and links from parent to child
                     with their bytes
        job_of_node  the node's job, counted from the earliest in the system
        candidates   the nodes of up to `candidates` open stages that fit the offer, then -1
        cluster      `CLUSTER_FEATURES`, then the offered executors of each class
        executors    up to `executors` offered executors, one of each class and machine
        placements   how each candidate would fare on each of those
    Action, as (choice, amount, class, executor):
        choice       0 waits, and k sends executors to the k-th candidate. With a signal, waiting
                     is always allowed, and ends when the signal changes.
        amount       k sends up to 2**k executors, and the largest value sends all
        class        0 takes the smallest classes that fit, and k only class k - 1
        executor     0 leaves the choice to the simulator, and k sends the k-th alone, for one task
        A masked choice counts as 1, and a class or executor that is not possible as 0.
    Reward:
        Minus the cost of `objective` until the next decision, over the jobs in the sequence.
        By default, and unless processes submit more jobs, the return is minus the mean weighted
        JCT.
    Start:
        `reset` draws a training sequence. `options={"sequence": k}` gives the jobs and the luck of
        `scenario.run(scheduler, k)`.
    End:
        Terminated when all jobs have ended; `result` then holds the run's Result. Truncated at the
        first decision from `time_limit_s` of simulated time on.
    Info:
        `action_mask` (for `action_space.sample`), `now_s`, `unlisted` (open stages beyond the
        candidates), and after a step `replaced` (whether a part of the action was).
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
        executors: int = 16,
        objective: str | Objective = "weighted-jct",
    ) -> None:
        if min(candidates, executors) < 1 or not time_limit_s > 0:
            raise InputError("the environment needs candidates, executors and a time limit above 0")
        if render_mode not in (None, "rgb_array"):
            raise InputError(unknown_name("render mode", str(render_mode), ["rgb_array"]))
        given = scenario or Scenario(generate("synthetic"), Poisson(10, load=0.5))
        self.scenario = replace(
            given, processes=(*given.processes, *processes), sources=(*given.sources, *sources)
        )
        self._objective = built_in_objective(objective) if isinstance(objective, str) else objective
        check_fits(self._objective, given.workload.jobs, given.cluster)
        self.render_mode = render_mode
        self.result: Result | None = None
        self._training = self.scenario.for_training()
        self._time_limit_s = time_limit_s
        self._task_log = task_log or render_mode is not None
        cluster = self.scenario.cluster
        self._amounts = ((cluster.executors or 1) - 1).bit_length() + 1
        self.action_space = spaces.MultiDiscrete(
            [1 + candidates, self._amounts, 1 + len(cluster.classes), 1 + executors]
        )
        self._observer = Observer(len(cluster.classes), candidates, executors)
        self.observation_space, self.columns = self._observer.space(), self._observer.columns
        self._offers: Iterator[View] = iter(())
        self._offer: View | None = None
        self._candidates: list[StageView] = []
        self._executors: list[ExecutorView] = []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        if unknown := (options or {}).keys() - {"sequence"}:
            raise InputError(unknown_name("option", min(unknown), ["sequence"]))
        if options:
            scenario, number = self.scenario, options["sequence"]
        else:
            scenario, number = self._training, int(self.np_random.integers(2**62))
        self._run = begin_run(scenario, number, self._task_log)
        self._replies = Replies(self._run.viewer, "the agent")
        self._offers = self._run.offers(self._replies.drive)
        self._jobs = len(scenario.sequence(number))
        self._charged_until_s, self._charged_tasks = 0.0, 0
        self.result = None
        return self._run_on()

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, Info]:
        if self._offer is None:
            raise gymnasium.error.ResetNeeded("no decision is due: call reset")
        if np.asarray(action) not in self.action_space:
            raise InputError(f"the action {action!r} is not in {self.action_space}")
        order, replaced = self._order(self._offer, *map(int, action))
        present_before = self._present()
        self._replies.send_order(self._offer, order, 0)
        observation, info = self._run_on()
        terminated = self._offer is None
        truncated = not terminated and bool(info["now_s"] >= self._time_limit_s)
        reward = -self._cost(present_before | self._present(), info["now_s"]) / self._jobs
        return observation, reward, terminated, truncated, info | {"replaced": replaced}

    def action_masks(self) -> np.ndarray:
        """The action mask as one array of booleans, as sb3-contrib wants it."""
        return np.concatenate(self._masks()).astype(bool)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        from sched_sim.gym._render import draw

        return draw(self._run.engine.state, len(self._run.executors.kinds))

    def _order(
        self, view: View, choice: int, amount: int, kind: int, executor: int
    ) -> tuple[Order | Wait | None, bool]:
        """Return an action's answer, and whether a part of it had to be replaced."""
        if choice == 0 and view.signal:
            return Wait(view.signal.until_s), False
        if choice == 0 and view.may_wait:
            return None, False
        listed = 1 <= choice <= len(self._candidates)
        stage = self._candidates[choice - 1 if listed else 0]
        if 1 <= executor <= len(self._executors):
            named = self._executors[executor - 1]
            if stage.fits(named.executor_class):
                return Order(stage, executor=named.number), not listed
        usable = kind == 0 or (view.offered_by_class[kind - 1] > 0 and stage.fits(kind - 1))
        limit = None if amount == self._amounts - 1 else stage.job.executors + 2**amount
        order = Order(stage, limit, kind - 1 if kind and usable else None)
        return order, not (listed and usable) or executor > 0

    def _run_on(self) -> tuple[Observation, Info]:
        self._offer = None  # also if the run raises an error
        self._offer = next(self._offers, None)
        view: ClusterView = self._offer or self._run.viewer.cluster()
        if self._offer is None:
            self.result = self._run.result()
        stages = ranked_open_stages(view.jobs)
        self._candidates = stages[: self._observer.candidates]
        self._executors = self._observer.distinct_executors(self._offer)
        info = {
            "action_mask": self._masks(),
            "now_s": view.now_s if self.result is None else float(self.result.end_s.max()),
            "unlisted": len(stages) - len(self._candidates),
        }
        return self._observer.observe(view, self._candidates, self._executors), info

    def _masks(self) -> tuple[np.ndarray, ...]:
        masks = tuple(np.ones(size, np.int8) for size in self.action_space.nvec)
        choices, _, kinds, executors = masks
        executors[1 + len(self._executors) :] = 0
        choices[1 + len(self._candidates) :] = 0
        if self._offer:
            choices[0] = self._offer.may_wait or self._offer.signal is not None
            kinds[1:] = [count > 0 for count in self._offer.offered_by_class]
        return masks

    def _present(self) -> set[int]:
        return {job.number for job in self._offer.jobs} if self._offer else set()

    def _cost(self, present: set[int], now_s: float) -> float:
        """The cost since the last step. No job comes and goes without a decision."""
        stays = self._run.stays(sorted(present), self._charged_tasks)
        (cost,) = costs_between(self._objective, stays, np.array([self._charged_until_s, now_s]))
        self._charged_until_s, self._charged_tasks = now_s, self._run.engine.state.meta.log_size
        return float(cost)
