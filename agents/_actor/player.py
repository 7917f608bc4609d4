"""A policy at work: the compiled actor, with a user's features or network where there are any."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from agents._actor.compiled import act, forward, observe
from agents._actor.compiled import critic_features as values
from agents._actor.compiled import trace as layout
from agents._actor.compiled.forward import Layer, Network
from agents._actor.compiled.recorder import Recorder
from agents._actor.compiled.trace import Mode, Trace
from agents._actor.features.own import candidate_width, resolve_features
from agents._actor.policy import Architecture, Weights
from sched_sim import Simulation, StageView, View
from sched_sim._internal import NONE, Answer, Driver, State, Stop, compiled, grown, obey, rows
from workloads import InputError

# Writes the scores of the pending decision's candidates, or of one candidate's limits.
TorchScorer = Callable[[Trace, int | None], None]


def layer_sizes(
    architecture: Architecture, candidate_features: int
) -> dict[Layer, tuple[int, int]]:
    """The inputs and outputs of each layer of the built-in network."""
    narrow, hidden = architecture.embedding_width, architecture.hidden_width
    inputs = {
        Layer.FROM_MEMBER: layout.MEMBER_FEATURES,
        Layer.FROM_OFFER: layout.OFFER_FEATURES,
        Layer.FROM_CANDIDATE: candidate_features,
        Layer.FROM_LIMIT: layout.LIMIT_FEATURES,
        **dict.fromkeys((Layer.STAGE_HIDDEN, Layer.FROM_STAGE, Layer.LIMIT_HIDDEN), hidden),
    }
    sizes = {layer: (inputs.get(layer, narrow), hidden) for layer in Layer}
    sizes |= {layer: (hidden, narrow) for layer in Layer if layer.name.endswith("_OUT")}
    sizes |= dict.fromkeys((Layer.STAGE_SCORE, Layer.LIMIT_SCORE), (hidden, 1))
    return sizes | {Layer.PREPARE: (layout.NODE_FEATURES, narrow)}


class Player:
    """Takes one run's decisions at a time, and keeps in `recorder` those that training wants."""

    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture
        feature_set, self._own_features = resolve_features(architecture.features)
        self.candidate_width = candidate_width(self._own_features)
        self.recorder = Recorder(self.candidate_width)
        control = self.recorder.control
        control["feature_set"], control["standing"] = feature_set, architecture.standing_orders
        control["limit_control"] = architecture.parallelism_control
        self._torch_scorer: TorchScorer | None = None
        self._network = self._empty_network()

    def set_weights(self, weights: Weights) -> None:
        if self.architecture.network != "default":
            from agents._actor.network.scoring import torch_scorer

            self._torch_scorer = torch_scorer(self.architecture, self.candidate_width, weights)
            return
        width = max(self.architecture.hidden_width, self.architecture.embedding_width)
        blocks = []
        for layer, (inputs, outputs) in sorted(
            layer_sizes(self.architecture, self.candidate_width).items()
        ):
            name = f"layers.{layer.name.lower()}"
            matrix, bias = (weights.get(f"{name}.{k}", np.zeros(0)) for k in ("weight", "bias"))
            if matrix.shape != (outputs, inputs) or bias.shape != (outputs,):
                raise InputError(f"the weights of {name} do not fit the policy's architecture")
            block = matrix if layer.name.endswith("_SCORE") else np.vstack([matrix.T, bias])
            blocks.append(np.pad(block, ((0, 0), (0, width - block.shape[1]))))
        first_rows = np.cumsum([0, *map(len, blocks)])
        packed = np.ascontiguousarray(np.vstack(blocks), np.float32)
        self._network = self._network._replace(weights=packed, first_rows=first_rows)
        self.clear()

    def clear(self) -> None:
        self.recorder.clear()
        progress = self._network.progress[0]
        progress["nodes"], progress["summaries"], progress["piece"] = 0, 0, NONE

    def begin(self, mode: Mode, seed: int, keep_rate: float = 0.0) -> None:
        """Prepare for a new run. Unless `keep_rate` is 0, the trace so far is kept."""
        if not keep_rate:
            self.clear()
        self.recorder.forget_jobs()
        control = self.recorder.control
        control["mode"], control["seed"], control["keep_rate"] = mode, seed, keep_rate
        control["imitate"] = control["tick"] = control["next_tick"] = 0

    def driver(self, simulation: Simulation) -> Driver:
        in_python = self._own_features or self._torch_scorer
        return partial(self._drive_in_python if in_python else self._drive, simulation)

    def answer(self, view: View, inspect: Callable[[Trace], None] | None = None) -> Answer:
        """Take one decision in steps. `inspect` sees the trace once the candidates are scored."""
        state, attempts = view._state, 0
        while not compiled(observe.observe)(state, self.recorder.trace):
            self._make_room(state, attempts)
            attempts += 1
        trace = self.recorder.trace
        decision = trace.decisions[self.recorder.control["decisions"]]
        if not decision["candidates"]:
            return Answer(NONE, 0, NONE, False)
        if self._own_features:
            self._add_own_features(view, trace, decision)
        if self._torch_scorer:
            self._torch_scorer(trace, None)
        else:
            compiled(forward.score_candidates)(trace, self._network)
        if inspect:
            inspect(trace)
        limits = compiled(act.pick_candidate)(state, trace)
        if limits > 1 and self._torch_scorer:
            self._torch_scorer(trace, int(decision["acted"]))
        elif limits > 1:
            compiled(forward.score_limits)(trace, self._network, int(decision["acted"]), limits)
        return compiled(act.conclude)(state, trace)

    def _drive(self, simulation: Simulation, until: int) -> Stop:
        state, meta = simulation._storage.state, simulation._storage.meta
        attempts, stuck_at = 0, NONE
        while True:
            stop = compiled(act.drive)(state, self.recorder.trace, self._network, until)
            if stop != Stop.FULL:
                return stop
            attempts, stuck_at = (attempts + 1) * (stuck_at == meta["decisions"]), meta["decisions"]
            self._make_room(state, attempts)

    def _drive_in_python(self, simulation: Simulation, until: int) -> Stop:
        state = simulation._storage.state
        while True:
            stop = compiled(values.advance_with_ticks)(state, self.recorder.trace, until)
            if stop == Stop.FULL:
                self._make_room(state, 0)
            elif stop != Stop.DECISION:
                return stop
            elif not compiled(obey)(state, self.answer(simulation._offer())):
                return Stop.ILLEGAL

    def _make_room(self, state: State, attempts: int) -> None:
        """Outside training, old rows are dropped, so that memory follows the jobs in the system."""
        if not self.recorder.control["keep_rate"] and not attempts:
            self.clear()
        self.recorder.grow(state)
        nodes, summaries = len(self.recorder.trace.nodes), len(self.recorder.trace.summaries)
        sizes = dict.fromkeys(("embeddings", "messages", "node_terms"), nodes)
        sizes |= dict.fromkeys(("job_vectors", "job_terms"), summaries)
        larger = {name: grown(getattr(self._network, name), size) for name, size in sizes.items()}
        self._network = self._network._replace(**larger)

    def _add_own_features(self, view: View, trace: Trace, decision: Any) -> None:
        assert self._own_features
        first, count = decision["first_candidate"], self._own_features.count
        for row in range(first, first + decision["candidates"]):
            stage = stage_view(view, int(trace.candidates[row]["stage"]))
            given = self._own_features.describe(view, stage)
            try:
                own = np.asarray(given, np.float32)
            except (TypeError, ValueError):
                own = np.zeros(0, np.float32)
            if own.shape != (count,) or not np.isfinite(own).all():
                name = self.architecture.features
                raise InputError(f"{name}: describe must give {count} finite numbers, not {given}")
            trace.candidate_features[row, -count:] = own

    def _empty_network(self) -> Network:
        narrow, hidden = self.architecture.embedding_width, self.architecture.hidden_width

        def table(count: int, width: int) -> Any:
            return np.zeros((count, width), np.float32)

        progress = rows(1, forward.PROGRESS)
        progress["message_passing"] = self.architecture.message_passing
        return Network(
            weights=table(0, hidden),
            first_rows=np.zeros(0, np.int64),
            progress=progress,
            embeddings=table(0, narrow),
            messages=table(0, narrow),
            node_terms=table(0, hidden),
            job_vectors=table(0, narrow),
            job_terms=table(0, hidden),
            hidden=table(forward.SCRATCH_ROWS, hidden),
            narrow=table(2, narrow),
        )


def stage_view(view: View, slot: int) -> StageView | None:
    if slot == NONE:
        return None
    return StageView(view._job(int(view._state.stages[slot]["job"])), slot)
