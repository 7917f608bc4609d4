"""What a policy keeps from one decision to the next: its trace, and its network's caches."""

from typing import TYPE_CHECKING

from agents._actor.compiled import act, forward, observe
from agents._actor.compiled.recorder import Recorder
from agents._actor.compiled.trace import Mode, Step
from agents._actor.compiled.weights import compiled_network
from agents._actor.features.columns import KNOWN, blanked
from agents._actor.features.own import own_features
from agents._actor.policy import Architecture, Weights
from sched_sim.jit.library import library_of
from sched_sim.jit.tables import array_of
from sched_sim.kernel_api import NONE, State

if TYPE_CHECKING:
    from agents._actor.network.scoring import TorchScorer

# These are compiled together, so that the kernels can call the features by their addresses.
KERNELS = (
    act.choose,
    act.choose_stepwise,
    act.begin_decision,
    act.forget,
    observe.list_limits,
    forward.score_candidates,
    forward.score_limits,
    *dict.fromkeys(feature.value for features in KNOWN.values() for feature in features),
)


class ActorMemory:
    """It serves one run at a time. In training, `recorder` keeps the decisions of several.

    A user's torch network has a `scorer` in place of a compiled network. Runs that go in lockstep
    then each have a memory, and share the scorer and its `trace`.
    """

    def __init__(
        self, architecture: Architecture, device: str = "cpu", scorer: "TorchScorer | None" = None
    ) -> None:
        self.architecture, self.scorer = architecture, scorer
        self.own_features = own = own_features(architecture.features)
        columns, own_count = architecture.all_columns, own.count if own else 0
        if own and not own.keep_built_in:
            columns = blanked(columns)
        if architecture.network == "default":
            self.recorder = Recorder(columns, own_count)
            self.trace = self.recorder.trace
        else:
            from agents._actor.network.scoring import TorchScorer
            from agents._actor.network.shared_trace import BlockRecorder, SharedTrace

            self.scorer = scorer or TorchScorer(
                architecture, SharedTrace(columns, own_count), device
            )
            self.recorder = BlockRecorder(columns, own_count, self.scorer.shared)
            self.trace = self.scorer.shared.trace
        self.control = control = self.recorder.control
        control.standing = architecture.standing_orders
        control.limit_control = architecture.parallelism_control
        control.paced = architecture.paced
        control.graphs_change = architecture.graphs_change
        control.least_odds = architecture.least_odds
        control.lead_per_repeat = architecture.lead_per_repeat
        self.actor = act.CompiledActor(trace=self.recorder.trace, network=0)
        self._state: State | None = None
        self._grown_at = NONE  # the number of the decision
        self._is_linked = False
        self._others: list[ActorMemory] = []

    def set_weights(self, weights: Weights) -> None:
        """This empties the trace."""
        if self.scorer:
            self.scorer.set_weights(weights)
            self.scorer.shared.clear()
        else:
            self.actor.network = compiled_network(self.architecture, self.recorder.names, weights)
            self._fit_network_to_trace()
            self._clear()

    def begin(self, mode: Mode, seed: int, keep_rate: float = 0.0) -> None:
        """Prepare for a new run. Unless `keep_rate` is 0, the trace so far is kept."""
        if not keep_rate:
            self._clear()
            if not self.scorer:
                self.recorder.release()
        self._state, self._grown_at = None, NONE
        control = self.control
        control.mode, control.seed, control.keep_rate = mode, seed, keep_rate
        control.least_odds = 0.0 if keep_rate else self.architecture.least_odds

    def turn_to(self, state: State) -> None:
        """Forget the jobs of another run or fork, whose numbers would be taken for this one's."""
        if state is not self._state:
            self._state = state
            self.recorder.forget_jobs()
            array_of(self.recorder.trace.last_answers)["repeats"] = 0
            self.control.step, self.control.declined_at = Step.OBSERVE, NONE

    def link(self) -> None:
        """Once the kernels are compiled, tell them where the features are."""
        if not self._is_linked and (library := library_of(*KERNELS)).is_ready(wait=False):
            self.recorder.link(library)
            self._is_linked = True

    def make_room(self, state: State) -> None:
        """Outside training, old rows are dropped, so that memory follows the jobs in the system."""
        if not self.control.keep_rate and self._grown_at != state.meta.decisions:
            self._clear()
        self._grown_at = state.meta.decisions
        self.recorder.grow(state)
        self._fit_network_to_trace()

    def for_lockstep(self, runs: int) -> list["ActorMemory"]:
        """Return a memory for each run that can go at once: with a compiled network, only one."""
        while self.scorer and 1 + len(self._others) < runs:
            self._others.append(ActorMemory(self.architecture, scorer=self.scorer))
        return [self, *self._others]

    def _clear(self) -> None:
        self.recorder.clear()
        if network := self.actor.network:
            network.progress.nodes, network.progress.summaries, network.progress.piece = 0, 0, NONE

    def _fit_network_to_trace(self) -> None:
        if network := self.actor.network:
            nodes, summaries = len(self.recorder.trace.nodes), len(self.recorder.trace.summaries)
            network.reserve(embeddings=nodes, messages=nodes, node_terms=nodes)
            network.reserve(job_vectors=summaries, job_terms=summaries)
