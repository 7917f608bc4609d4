"""A policy in one run: wholly compiled, or with Python computing some of each decision."""

from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from agents._actor.compiled import act, forward
from agents._actor.compiled.trace import Mode, Step
from agents._actor.features.own import write_features
from agents._actor.features.signal import note_signal
from agents._actor.memory import KERNELS, ActorMemory
from sched_sim.jit.tables import array_of
from sched_sim.kernel_api import Answer
from sched_sim.runs import Adapter, Viewer

T = TypeVar("T")
# Plays a run with the memory that it is given, and yields whenever it waits for scores.
Episode = Callable[[ActorMemory], Generator[Any, None, T]]

_MOST_IN_LOCKSTEP = 128


class CompiledPlayer(Adapter):
    """With a `teacher`, the trace gets that one's choices in place of the actor's."""

    _choose = staticmethod(act.choose)

    def __init__(self, memory: ActorMemory, viewer: Viewer, teacher: Adapter | None = None) -> None:
        super().__init__(viewer, self._choose, memory.actor, KERNELS)
        self.memory, self._teacher = memory, teacher
        memory.control.imitate = teacher is not None
        if teacher:
            memory.recorder.trace.teacher = teacher.rule()
        memory.link()
        memory.turn_to(viewer.state)
        self._note_signal()

    def answer(self) -> Answer:
        self.memory.link()
        self.memory.turn_to(self.viewer.state)
        return super().answer()

    def rule(self) -> Any:
        rule = super().rule()
        self.memory.link()
        return rule

    def make_room(self) -> None:
        self.memory.make_room(self.viewer.state)
        if self._teacher:
            self._teacher.make_room()

    def decide(self) -> bool:
        """Before it observes, the kernel stops for a new forecast, or for a teacher in Python."""
        if act.signal_has_changed(self.viewer.state, self.memory.recorder.trace):
            self._note_signal()
            return True
        assert self._teacher
        return self._teacher.decide()

    def _note_signal(self) -> None:
        if self.memory.architecture.sees_signal:
            note_signal(self.viewer, self.memory.recorder.trace.context)


class StepwisePlayer(CompiledPlayer):
    """For a user's features or network. The kernel stops whenever it needs scores.

    `in_lockstep`, `drive` returns at those stops, so that a torch network can score for many runs.
    """

    _choose = staticmethod(act.choose_stepwise)

    def __init__(
        self,
        memory: ActorMemory,
        viewer: Viewer,
        teacher: Adapter | None = None,
        in_lockstep: bool = False,
    ) -> None:
        self._score_candidates = viewer.engine.kernel(forward.score_candidates, KERNELS)
        self._score_limits = viewer.engine.kernel(forward.score_limits, KERNELS)
        super().__init__(memory, viewer, teacher)
        self._in_lockstep = in_lockstep
        self._candidates: Any = None  # the table that the next is a column of
        self._stage_slots = np.zeros(0)

    def decide(self) -> bool:
        memory, step = self.memory, self.memory.control.step
        if step == Step.OBSERVE:
            return super().decide()
        trace, network = memory.recorder.trace, memory.actor.network
        decision = trace.decisions[trace.control.decisions]
        if step == Step.CANDIDATES:
            self._write_own_features(decision.first_candidate, decision.candidates)
        count = decision.candidates if step == Step.CANDIDATES else decision.limits
        if not memory.scorer and step == Step.CANDIDATES:
            self._score_candidates(trace, network)
        elif not memory.scorer:
            self._score_limits(trace, network, decision.acted, count)
        elif count == 1 or trace.control.mode == Mode.OBEY_TEACHER:
            array_of(trace.scores)[:count] = 0  # no score would change the choice
        elif self._in_lockstep:
            return False
        else:
            memory.scorer.score([memory.recorder])
        return True

    def _write_own_features(self, first: int, count: int) -> None:
        own, trace = self.memory.own_features, self.memory.recorder.trace
        if not own:
            return
        if self._candidates is not trace.candidates:  # a view of a record array is slow to make
            self._candidates = trace.candidates
            self._stage_slots = array_of(trace.candidates)["stage"]
        features = array_of(trace.candidate_features)[first : first + count, -own.count :]
        write_features(own, self.viewer.offer(), self._stage_slots[first : first + count], features)


def player_for(
    memory: ActorMemory, viewer: Viewer, teacher: Adapter | None = None, in_lockstep: bool = False
) -> CompiledPlayer:
    if memory.own_features or memory.scorer:
        return StepwisePlayer(memory, viewer, teacher, in_lockstep)
    return CompiledPlayer(memory, viewer, teacher)


def play_in_lockstep(memory: ActorMemory, episodes: Sequence[Episode[T]]) -> list[T]:
    """Return what each episode returns. Those of a compiled network never wait, so go in turn."""
    unplayed, outcomes = iter(enumerate(episodes)), {}

    def play_with(own: ActorMemory) -> Iterator[Any]:
        for index, episode in unplayed:
            outcomes[index] = yield from episode(own)

    memories = memory.for_lockstep(min(len(episodes), _MOST_IN_LOCKSTEP))
    running = {own: play_with(own) for own in memories}
    while running := {own: run for own, run in running.items() if next(run, None)}:
        assert memory.scorer
        memory.scorer.score([own.recorder for own in running])
    return [outcomes[index] for index in range(len(episodes))]
