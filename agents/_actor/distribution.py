"""All that a policy could answer to an offer, with the odds by which it draws."""

from functools import partial
from typing import NamedTuple

import numpy as np

from agents._actor.compiled import act, observe
from agents._actor.compiled.repeats import ONLY_CLASS, can_repeat
from agents._actor.compiled.trace import Step
from agents._actor.memory import KERNELS, ActorMemory
from agents._actor.players import StepwisePlayer
from sched_sim import Order, View, Wait
from sched_sim.jit.tables import array_of
from sched_sim.runs import as_order, viewer_of


class ScoredCandidate(NamedTuple):
    """A stage with an executor class, or waiting."""

    score: float
    probability: float
    features: dict[str, float]
    orders: dict[Order | Wait | None, float]  # one for each limit, with its share of `probability`


def repeated_answer(memory: ActorMemory, view: View) -> dict[Order | Wait | None, float]:
    """Return the answer that this offer gets without scoring, as a certain one; or nothing."""
    viewer, trace = viewer_of(view), memory.recorder.trace
    memory.turn_to(viewer.state)
    if not can_repeat(viewer.state, trace):
        return {}
    stage = trace.last_answers[viewer.state.meta.offer_owner].stage
    return {as_order(viewer, act.answer_for(viewer.state, trace, stage, ONLY_CLASS, 1)): 1.0}


def distribution(memory: ActorMemory, view: View) -> list[ScoredCandidate]:
    """This leaves the run, and the policy's own random numbers, as they are."""
    viewer, trace, control = viewer_of(view), memory.recorder.trace, memory.control
    begin = viewer.engine.kernel(act.begin_decision, KERNELS)
    list_limits = viewer.engine.kernel(observe.list_limits, KERNELS)
    player = StepwisePlayer(memory, viewer)

    def scores_at(step: Step, count: int) -> tuple[list[float], list[float]]:
        control.step = step
        player.decide()
        control.step = Step.OBSERVE
        scores = array_of(trace.scores)[:count].tolist()
        act.to_probabilities(trace.scores, count, control)
        return scores, array_of(trace.scores)[:count].tolist()

    player.run(begin, viewer.state, trace)
    decision = trace.decisions[control.decisions]
    if not decision.candidates:
        return []
    scored = []
    scores, probabilities = scores_at(Step.CANDIDATES, decision.candidates)
    for index, (score, probability) in enumerate(zip(scores, probabilities, strict=True)):
        row = decision.first_candidate + index
        candidate = trace.candidates[row]
        decision.acted, decision.limits = index, list_limits(viewer.state, trace, candidate)
        shares = scores_at(Step.LIMITS, decision.limits)[1] if decision.limits > 1 else [1.0]
        answer = partial(act.answer_for, viewer.state, trace, candidate.stage, candidate.kind)
        orders = {
            as_order(viewer, answer(int(extra))): share
            for extra, share in zip(array_of(trace.limits)[control.limits :], shares, strict=False)
        }
        values = np.asarray(trace.candidate_features[row]).tolist()
        features = dict(zip(memory.recorder.names["candidate"], values, strict=True))
        scored.append(ScoredCandidate(score, probability, features, orders))
    return scored
