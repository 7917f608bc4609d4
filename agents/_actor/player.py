"""A policy at work: the compiled actor, with a user's features or network where there are any."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from agents._actor.compiled import act, forward
from agents._actor.compiled.recorder import Recorder
from agents._actor.compiled.trace import Choice, Mode, Trace
from agents._actor.compiled.weights import compiled_network
from agents._actor.features import table
from agents._actor.features.columns import GROUPS, blanked
from agents._actor.features.own import own_features
from agents._actor.policy import Architecture, Weights
from sched_sim import View
from sched_sim._internal import (
    NONE,
    Answer,
    Driver,
    Replies,
    State,
    Stop,
    Viewer,
    array_of,
    ask_rule,
    library_of,
    viewer_of,
    wait,
)
from workloads import InputError

_KERNELS = (
    act.choose,
    act.begin_decision,
    forward.score_candidates,
    act.pick_candidate,
    forward.score_limits,
    act.finish_decision,
    *(each.value for listed in ((table.UNUSED,), *GROUPS.values()) for each in listed),
)


class Player:
    """Takes one run's decisions at a time, and keeps in `recorder` those that training wants."""

    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture
        self._own_features = own = own_features(architecture.features)
        columns = architecture.all_columns
        if own and not own.keep_built_in:
            columns = blanked(columns)
        self.recorder = Recorder(columns, own.count if own else 0)
        self.recorder.control.standing = architecture.standing_orders
        self.recorder.control.limit_control = architecture.parallelism_control
        self._torch_scorer: Callable[[Trace, int | None], None] | None = None
        self._actor = act.CompiledActor(trace=self.recorder.trace, network=0)
        self._is_linked = False

    def set_weights(self, weights: Weights) -> None:
        if self.architecture.network == "default":
            self._actor.network = compiled_network(self.architecture, self.recorder.names, weights)
            self._fit_network_to_trace()
            self.clear()
        else:
            from agents._actor.network.scoring import torch_scorer

            self._torch_scorer = torch_scorer(self.architecture, self.recorder.names, weights)

    def clear(self) -> None:
        self.recorder.clear()
        if network := self._actor.network:
            network.progress.nodes, network.progress.summaries, network.progress.piece = 0, 0, NONE

    def begin(self, mode: Mode, seed: int, keep_rate: float = 0.0) -> None:
        """Prepare for a new run. Unless `keep_rate` is 0, the trace so far is kept."""
        if not keep_rate:
            self.clear()
        self.recorder.forget_jobs()
        control = self.recorder.control
        control.mode, control.seed, control.keep_rate, control.imitate = mode, seed, keep_rate, 0

    def driver(self, viewer: Viewer) -> Driver:
        if self._own_features or self._torch_scorer:
            return partial(self._drive_in_python, viewer, Replies(viewer))
        drive = viewer.engine.driving(act.choose, self._actor, _KERNELS)
        self._link()
        return partial(self._drive, viewer.state, drive)

    def answer(self, view: View, inspect: Callable[[Trace], None] | None = None) -> Answer:
        """Take one decision in steps. `inspect` sees the trace once the candidates are scored."""
        viewer, trace, attempts = viewer_of(view), self.recorder.trace, 0
        while (candidates := self._call(viewer, act.begin_decision, viewer.state, trace)) == NONE:
            self._make_room(viewer.state, attempts)
            attempts += 1
        if not candidates:
            return wait()
        decision = trace.decisions[trace.control.decisions]
        if self._own_features:
            self._add_own_features(view, decision)
        if self._torch_scorer:
            self._torch_scorer(trace, None)
        else:
            self._call(viewer, forward.score_candidates, trace, self._actor.network)
        if inspect:
            inspect(trace)
        limits = self._call(viewer, act.pick_candidate, viewer.state, trace)
        if limits > 1 and self._torch_scorer:
            self._torch_scorer(trace, decision.acted)
        elif limits > 1:
            network = self._actor.network
            self._call(viewer, forward.score_limits, trace, network, decision.acted, limits)
        return ask_rule(viewer, act.finish_decision, self._actor, _KERNELS)

    def _call(self, viewer: Viewer, function: Any, *arguments: Any) -> Any:
        kernel = viewer.engine.kernel(function, _KERNELS)
        self._link()
        return kernel(*arguments)

    def _link(self) -> None:
        if not self._is_linked and (library := library_of(*_KERNELS)).is_ready(wait=False):
            self.recorder.link(library)
            self._is_linked = True

    def _drive(self, state: State, drive: Driver, until: int) -> int:
        attempts, stuck_at = 0, NONE
        while (stop := drive(until)) == Stop.DECISION:
            attempts = (attempts + 1) * (stuck_at == state.meta.decisions)
            stuck_at = state.meta.decisions
            self._make_room(state, attempts)
        return stop

    def _drive_in_python(self, viewer: Viewer, replies: Replies, until: int) -> int:
        stop = replies.run_until(until)
        while stop == Stop.DECISION:
            stop = replies.send(self.answer(viewer.offer()), until)
        return stop

    def _make_room(self, state: State, attempts: int) -> None:
        """Outside training, old rows are dropped, so that memory follows the jobs in the system."""
        if not self.recorder.control.keep_rate and not attempts:
            self.clear()
        self.recorder.grow(state)
        self._fit_network_to_trace()

    def _fit_network_to_trace(self) -> None:
        if network := self._actor.network:
            nodes, summaries = len(self.recorder.trace.nodes), len(self.recorder.trace.summaries)
            network.reserve(embeddings=nodes, messages=nodes, node_terms=nodes)
            network.reserve(job_vectors=summaries, job_terms=summaries)

    def _add_own_features(self, view: View, decision: Choice) -> None:
        assert self._own_features
        trace, count = self.recorder.trace, self._own_features.count
        for row in range(decision.first_candidate, decision.first_candidate + decision.candidates):
            slot = trace.candidates[row].stage
            stage = None if slot == NONE else viewer_of(view).stage(slot)
            given = self._own_features.describe(view, stage)
            try:
                own = np.asarray(given, np.float32)
            except (TypeError, ValueError):
                own = np.zeros(0, np.float32)
            if own.shape != (count,) or not np.isfinite(own).all():
                name = self.architecture.features
                raise InputError(f"{name}: describe must give {count} finite numbers, not {given}")
            array_of(trace.candidate_features)[row, -count:] = own
