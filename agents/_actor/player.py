"""A policy at work: the compiled actor, with a user's features or network where there are any."""

from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from agents._actor.compiled import act, forward
from agents._actor.compiled.recorder import Recorder
from agents._actor.compiled.trace import Mode, Trace
from agents._actor.compiled.weights import compiled_network
from agents._actor.features import table
from agents._actor.features.columns import GROUPS, blanked
from agents._actor.features.own import own_features, write_features
from agents._actor.features.signal import following_signal, note_signal
from agents._actor.policy import Architecture, Weights
from sched_sim import View
from sched_sim.jit.library import library_of
from sched_sim.jit.tables import array_of
from sched_sim.kernel_api import NONE, Answer, State, Stop, wait
from sched_sim.runs import Driver, KernelScheduler, Replies, Viewer, ask_rule, viewer_of

if TYPE_CHECKING:
    from agents._actor.network.scoring import TorchScorer

T = TypeVar("T")
# Plays a run with the player that it is given, and yields whenever the player's driver stops.
Episode = Callable[["Player"], Generator[Any, None, T]]

_MOST_IN_LOCKSTEP = 128
KERNELS = (
    act.choose,
    act.begin_decision,
    forward.score_candidates,
    act.pick_candidate,
    forward.score_limits,
    act.finish_decision,
    act.forget,
    *(each.value for listed in ((table.UNUSED,), *GROUPS.values()) for each in listed),
)


class _Steps(NamedTuple):
    """The kernels of a decision that Python takes part in, as one run calls them."""

    viewer: Viewer
    begin: Callable[..., int]
    score_candidates: Callable[..., None]
    pick: Callable[..., int]
    score_limits: Callable[..., None]


class Player:
    """Takes one run's decisions at a time, and keeps in `recorder` those that training wants.

    With a user's torch network, it has mates that play other runs in lockstep. `trace` holds the
    decisions of them all.
    """

    def __init__(
        self, architecture: Architecture, device: str = "cpu", mate_of: "Player | None" = None
    ) -> None:
        self.architecture = architecture
        self._own_features = own = own_features(architecture.features)
        columns, count = architecture.all_columns, own.count if own else 0
        if own and not own.keep_built_in:
            columns = blanked(columns)
        self._scorer: TorchScorer | None = mate_of._scorer if mate_of else None  # noqa: SLF001
        if architecture.network == "default":
            self.recorder = Recorder(columns, count)
        else:
            from agents._actor.network import scoring, shared_trace

            self._scorer = self._scorer or scoring.TorchScorer(
                architecture, shared_trace.SharedTrace(columns, count), device
            )
            self.recorder = shared_trace.BlockRecorder(columns, count, self._scorer.shared)
        self.trace = (self._scorer.shared if self._scorer else self.recorder).trace
        self.recorder.control.standing = architecture.standing_orders
        self.recorder.control.limit_control = architecture.parallelism_control
        self.recorder.control.own_job_first = architecture.own_job_first
        self.recorder.control.paced = architecture.paced
        self.recorder.control.least_odds = architecture.least_odds
        self.recorder.control.graphs_change = architecture.graphs_change
        self._teacher: KernelScheduler | None = None
        self._actor = act.CompiledActor(trace=self.recorder.trace, network=0)
        self._sees_signal = table.SIGNAL[0] in architecture.all_columns["offer"]
        self._mates: list[Player] = []
        self._steps: _Steps | None = None
        self._stage_slots: tuple[Any, Any] = None, None  # a table, and its column
        self._is_linked = False

    def set_weights(self, weights: Weights) -> None:
        """This empties the trace."""
        if self._scorer:
            self._scorer.set_weights(weights)
            self._scorer.shared.clear()
        else:
            self._actor.network = compiled_network(self.architecture, self.recorder.names, weights)
            self._fit_network_to_trace()
            self.clear()

    def clear(self) -> None:
        self.recorder.clear()
        if network := self._actor.network:
            network.progress.nodes, network.progress.summaries, network.progress.piece = 0, 0, NONE

    def begin(self, mode: Mode, seed: int, keep_rate: float = 0.0) -> None:
        """Prepare for a new run. Unless `keep_rate` is 0, the trace so far is kept."""
        if not keep_rate:
            self.clear()
            if not self._scorer:
                self.recorder.release()
        self.recorder.forget_jobs()
        control = self.recorder.control
        control.mode, control.seed, control.keep_rate, control.imitate = mode, seed, keep_rate, 0
        control.least_odds = 0.0 if keep_rate else self.architecture.least_odds

    def imitate(self, teacher: KernelScheduler, viewer: Viewer) -> None:
        """For the run that has begun, store the teacher's choices in place of the actor's."""
        self._teacher, self.recorder.trace.teacher = teacher, teacher.rule(viewer)
        self.recorder.control.imitate = True

    @property
    def is_built_in(self) -> bool:
        return not (self._own_features or self._scorer)

    def compiled(self) -> act.CompiledActor:
        """Return what another kernel needs to call `act.choose`, once that is compiled."""
        library_of(*KERNELS).is_ready(wait=True)
        self._link()
        return self._actor

    def play(self, episodes: Sequence[Episode[T]]) -> list[T]:
        """Return what each episode returns. A torch network scores for many in each call."""
        width = min(len(episodes), _MOST_IN_LOCKSTEP) if self._scorer else 1
        while len(self._mates) < width - 1:
            self._mates.append(Player(self.architecture, mate_of=self))
        unplayed, outcomes = iter(enumerate(episodes)), {}

        def turns(player: Player) -> Iterator[Any]:
            for index, episode in unplayed:
                outcomes[index] = yield from episode(player)

        playing = [(each.recorder, turns(each)) for each in (self, *self._mates)]
        while playing := [pair for pair in playing if next(pair[1], None)]:
            assert self._scorer
            self._scorer.score([recorder for recorder, _ in playing])
        return [outcomes[index] for index in range(len(episodes))]

    def driver(self, viewer: Viewer, in_lockstep: bool = False) -> Driver:
        """In lockstep, it stops at a decision whenever it needs the torch network's scores."""
        engine, context = viewer.engine, self.recorder.trace.context
        if self._sees_signal:
            note_signal(engine, engine.now(), context)
            if engine.signal and hasattr(engine, "env"):  # in a fork, it stays as it is
                engine.env.process(following_signal(engine, context))
            else:
                context.signal_until = context.may_idle = 0
        if self._own_features or self._scorer:
            return self._driver_in_python(viewer, in_lockstep)
        drive = viewer.engine.driving(act.choose, self._actor, KERNELS)
        self._link()
        return partial(self._drive, viewer.state, drive)

    def answer(self, view: View, inspect: Callable[[Trace], None] | None = None) -> Answer:
        """Take one decision in steps. `inspect` sees the trace once the candidates are scored."""
        steps = self._steps_at(view)
        if not self._alone(self._score_candidates(steps)):
            return wait()
        if inspect:
            inspect(self.recorder.trace)
        self._alone(self._score_limits(steps))
        return ask_rule(steps.viewer, act.finish_decision, self._actor, KERNELS)

    def answers(self, view: View) -> Iterator[tuple[Answer, float]]:
        """Yield all that it could answer, with the probabilities, by forcing each in turn."""
        steps, trace = self._steps_at(view), self.recorder.trace
        if not (candidates := self._alone(self._score_candidates(steps))):
            yield wait(), 1.0
        for chance in self._forcing_each(candidates):
            limits = max(self._alone(self._score_limits(steps)), 1)
            for limit_chance in self._forcing_each(limits):
                trace.decisions[trace.control.decisions].limits = limits
                answer = ask_rule(steps.viewer, act.finish_decision, self._actor, KERNELS)
                yield answer, chance * limit_chance

    def _forcing_each(self, count: int) -> Iterator[float]:
        scores = array_of(self.recorder.trace.scores)[:count]
        weights = np.exp(scores - scores.max()) if count > 1 else np.ones(count)  # one is unscored
        weights[weights < self.recorder.control.least_odds] = 0
        for index, weight in enumerate(weights):
            scores[:] = -np.inf
            scores[index] = 0
            yield float(weight / weights.sum())

    def _driver_in_python(self, viewer: Viewer, in_lockstep: bool) -> Driver:
        steps, replies, horizon = self._steps_of(viewer), Replies(viewer), 0
        conclude = replies.asking(act.finish_decision, self._actor, KERNELS)

        def stops() -> Iterator[int]:
            while True:
                while (stop := replies.run_until(horizon)) == Stop.DECISION:
                    if (yield from self._score_candidates(steps)):
                        yield from self._score_limits(steps)
                        conclude()
                    else:
                        replies.send(wait(), 0)
                yield stop

        def drive(until: int) -> int:
            nonlocal horizon
            horizon = until
            while (stop := next(running)) == Stop.DECISION and not in_lockstep:
                assert self._scorer
                self._scorer.score([self.recorder])
            return stop

        running = stops()
        return drive

    def _score_candidates(self, steps: _Steps) -> Generator[int, None, int]:
        """Like the next, it yields for a torch network to score, and returns how many there are."""
        state, trace, attempts = steps.viewer.state, self.recorder.trace, 0
        while (candidates := steps.begin(state, trace)) == NONE:
            self.make_room(state, attempts)
            attempts += 1
        if not candidates:
            return 0
        decision = trace.decisions[trace.control.decisions]
        if own := self._own_features:
            if self._stage_slots[0] is not trace.candidates:
                self._stage_slots = trace.candidates, array_of(trace.candidates)["stage"]
            rows = slice(first := decision.first_candidate, first + candidates)
            x = array_of(trace.candidate_features)[rows, -own.count :]
            write_features(own, steps.viewer.offer(), self._stage_slots[1][rows], x)
        if not self._scorer:
            steps.score_candidates(trace, self._actor.network)
        elif candidates == 1 or trace.control.mode == Mode.OBEY_TEACHER:
            array_of(trace.scores)[:candidates] = 0  # they would change nothing
        else:
            decision.limits = 0
            yield Stop.DECISION
        return candidates

    def _score_limits(self, steps: _Steps) -> Generator[int, None, int]:
        trace = self.recorder.trace
        limits = steps.pick(steps.viewer.state, trace)
        if limits > 1 and self._scorer and trace.control.mode == Mode.OBEY_TEACHER:
            array_of(trace.scores)[:limits] = 0
        elif limits > 1 and self._scorer:
            yield Stop.DECISION
        elif limits > 1:
            acted = trace.decisions[trace.control.decisions].acted
            steps.score_limits(trace, self._actor.network, acted, limits)
        return limits

    def _alone(self, scoring: Generator[int, None, int]) -> int:
        try:
            while next(scoring) and self._scorer:
                self._scorer.score([self.recorder])
        except StopIteration as done:
            return int(done.value)
        raise AssertionError("only a torch network is waited for")

    def _steps_at(self, view: View) -> _Steps:
        viewer = viewer_of(view)
        if self._sees_signal:
            note_signal(viewer.engine, viewer.state.meta.now, self.recorder.trace.context)
        return self._steps_of(viewer)

    def _steps_of(self, viewer: Viewer) -> _Steps:
        if not self._steps or self._steps.viewer is not viewer:
            self.recorder.forget_jobs()
            kernel: Any = partial(viewer.engine.kernel, entries=KERNELS)
            candidates = map(kernel, (act.begin_decision, forward.score_candidates))
            limits = map(kernel, (act.pick_candidate, forward.score_limits))
            self._steps = _Steps(viewer, *candidates, *limits)
            self._link()
        return self._steps

    def _link(self) -> None:
        if not self._is_linked and (library := library_of(*KERNELS)).is_ready(wait=False):
            self.recorder.link(library)
            self._is_linked = True

    def _drive(self, state: State, drive: Driver, until: int) -> int:
        attempts, stuck_at = 0, NONE
        while (stop := drive(until)) == Stop.DECISION:
            attempts = (attempts + 1) * (stuck_at == state.meta.decisions)
            stuck_at = state.meta.decisions
            self.make_room(state, attempts)
        return stop

    def make_room(self, state: State, attempts: int) -> None:
        """Outside training, old rows are dropped, so that memory follows the jobs in the system."""
        if not self.recorder.control.keep_rate and not attempts:
            self.clear()
        if self._teacher and self.recorder.control.imitate:
            self._teacher.make_room(self.recorder.trace.teacher.memory, state)
        self.recorder.grow(state)
        self._fit_network_to_trace()

    def _fit_network_to_trace(self) -> None:
        if network := self._actor.network:
            nodes, summaries = len(self.recorder.trace.nodes), len(self.recorder.trace.summaries)
            network.reserve(embeddings=nodes, messages=nodes, node_terms=nodes)
            network.reserve(job_vectors=summaries, job_terms=summaries)
