"""One decision of the actor: observe, choose a candidate, choose its limit, and answer.

`choose` is the entry. The decision in progress is the row `decisions[control.decisions]` of the
trace, just past the stored ones, and the next one overwrites it unless `_keep_by_chance` stores it.
`scores` holds the candidates' scores, then their probabilities, and then the same for the limits.
A limit is picked as `extra`, the executors to add to those that the job has.
"""

import math

from agents._actor.compiled.forward import Network, score_candidates, score_limits
from agents._actor.compiled.observe import list_limits, observe
from agents._actor.compiled.repeats import ONLY_CLASS, can_repeat, lead_of, note_answer
from agents._actor.compiled.trace import Control, Mode, Step, Trace
from agents._offers import best_fitting_class
from sched_sim.jit.kernels import inlined, kernel
from sched_sim.jit.tables import Table, Tables
from sched_sim.kernel_api import (
    DECLINE_ALL,
    NEVER,
    NO_LIMIT,
    NONE,
    Answer,
    State,
    Stop,
    ask_python,
    change_is_coming,
    counted_executors,
    mix,
    needs_room,
    send,
    stop_for,
    uniform,
    wait_until,
)

# A choice that was nearly certain has nearly no gradient, so few of them are stored, and those
# count for more. This keeps the gradient unbiased at a fraction of the cost.
_LEAST_KEEP_CHANCE = 0.04
_KEEP_CHANCE_PER_DOUBT = 4.0
# A huge cluster has thousands of jobs with idle executors, which are all offered after a change.
_MOST_DECLINED_IN_A_ROW = 32
_UNLIKELY = 24.0  # the lookahead tries no candidate that scores this far below the best
_CANDIDATE_DRAW, _LIMIT_DRAW, _KEEP_DRAW = range(3)


class CompiledActor(Tables):
    trace: Trace
    network: Network


@kernel
def choose(s: State, actor: CompiledActor) -> Answer:
    """Answer an offer: draw a candidate by its score, and then one of that candidate's limits."""
    t, network = actor.trace, actor.network
    if can_repeat(s, t):
        return _repeat(s, t)
    stop = begin_decision(s, t)
    if stop != Stop.DONE:
        return needs_room() if stop == Stop.NO_ROOM else ask_python()
    decision = t.decisions[t.control.decisions]
    if not decision.candidates:
        return _count_declines(s, t, _decline(s, t, 0))
    score_candidates(t, network)
    _pick_candidate(s, t)
    if decision.limits > 1:
        score_limits(t, network, decision.acted, decision.limits)
    return _conclude(s, t)


@kernel
def choose_stepwise(s: State, actor: CompiledActor) -> Answer:
    """As `choose`, but it stops for Python to write the scores, and goes on at the next call."""
    t, c = actor.trace, actor.trace.control
    if c.step == Step.OBSERVE:
        if can_repeat(s, t):
            return _repeat(s, t)
        stop = begin_decision(s, t)
        if stop != Stop.DONE:
            return needs_room() if stop == Stop.NO_ROOM else ask_python()
        if not t.decisions[c.decisions].candidates:
            return _count_declines(s, t, _decline(s, t, 0))
        c.step = Step.CANDIDATES
        return ask_python()
    if c.step == Step.CANDIDATES:
        _pick_candidate(s, t)
        if t.decisions[c.decisions].limits > 1:
            c.step = Step.LIMITS
            return ask_python()
    c.step = Step.OBSERVE
    return _conclude(s, t)


@inlined
def _repeat(s: State, t: Trace) -> Answer:
    last = t.last_answers[s.meta.offer_owner]
    last.repeats -= 1
    return _count_declines(s, t, answer_for(s, t, last.stage, ONLY_CLASS, 1))


@kernel
def begin_decision(s: State, t: Trace) -> Stop:
    """Write the offer and its candidates into the trace, and ask the teacher if there is one."""
    if signal_has_changed(s, t):
        return Stop.DECISION
    if not observe(s, t):
        return Stop.NO_ROOM
    return _ask_teacher(s, t) if t.control.imitate else Stop.DONE


@inlined
def signal_has_changed(s: State, t: Trace) -> bool:
    # A signal, such as carbon intensity, is an input that Python must refresh when it runs out.
    return 0 < t.context.signal_until <= s.meta.now


@inlined
def _ask_teacher(s: State, t: Trace) -> Stop:
    c, answer = t.control, t.teacher.choose(s, t.teacher.memory)
    c.label_stage, c.label_kind = max(answer.stage, NONE), answer.kind
    if answer.stage >= 0:
        stage = s.stages[answer.stage]
        c.label_extra = answer.limit - counted_executors(s, stage.job)
        if answer.executor != NONE:
            c.label_kind, c.label_extra = s.executors[answer.executor].kind, 1
        elif answer.kind == NONE:
            c.label_kind = best_fitting_class(s, stage)
    return stop_for(answer)


@inlined
def _draw(s: State, t: Trace, which: int) -> float:
    return uniform(mix(t.control.seed, s.meta.decisions), which)


@inlined
def _best_of(scores: Table[float], count: int) -> int:
    best = 0
    for index in range(count):
        if scores[index] > scores[best]:
            best = index
    return best


@inlined
def to_probabilities(scores: Table[float], count: int, c: Control) -> None:
    """Replace the scores by the probabilities with which the actor chooses."""
    best = _best_of(scores, count)
    top, total = scores[best], 0.0
    for index in range(count):
        if c.mode == Mode.GREEDY:
            odds = 1.0 if index == best else 0.0
        else:
            odds = math.exp((scores[index] - top) / (1 + c.heat))
        scores[index] = odds if odds >= c.least_odds else 0.0
        total += scores[index]
    for index in range(count):
        scores[index] /= total


@kernel
def _pick(scores: Table[float], count: int, c: Control, draw: float) -> int:
    to_probabilities(scores, count, c)
    for index in range(count):
        draw -= scores[index]
        if draw < 0:
            return index
    return _best_of(scores, count)  # rounding has left a rest


@inlined
def _skip_best(t: Trace, count: int) -> None:
    """Leave only the candidate that comes after the `skipped` best."""
    c, scores = t.control, t.scores
    best = _best_of(scores, count)
    top = scores[best]
    for _ in range(c.skipped):
        scores[best] = -math.inf
        best = _best_of(scores, count)
    c.skipped = 0 if scores[best] > top - _UNLIKELY else NONE
    for index in range(count):
        scores[index] = 0.0 if index == best else -math.inf


@inlined
def _teachers_candidate(t: Trace) -> int:
    """Return NONE if the teacher chose something that the actor cannot."""
    c = t.control
    for index in range(t.decisions[c.decisions].candidates):
        candidate = t.candidates[c.candidates + index]
        if candidate.stage == c.label_stage and candidate.kind in (NONE, c.label_kind):
            return index
    return NONE


@kernel
def _pick_candidate(s: State, t: Trace) -> None:
    """Choose from the scored candidates, and list that one's limits for scoring."""
    c = t.control
    decision = t.decisions[c.decisions]
    if c.skipped > 0:  # only when the lookahead tries out a runner-up
        _skip_best(t, decision.candidates)
    draw, best = _draw(s, t, _CANDIDATE_DRAW), _best_of(t.scores, decision.candidates)
    c.lead = lead_of(t, decision.candidates)
    decision.chosen = decision.acted = _pick(t.scores, decision.candidates, c, draw)
    if c.imitate or c.mode == Mode.GREEDY or decision.acted != best:
        c.lead = 0.0
    if c.imitate:
        c.label = _teachers_candidate(t)
        if c.label != NONE:
            decision.chosen = c.label
            if c.mode == Mode.OBEY_TEACHER:
                decision.acted = c.label
    if c.keep_rate:
        decision.log_probability = math.log(t.scores[decision.chosen] + 1e-300)
    decision.limits = list_limits(s, t, t.candidates[c.candidates + decision.acted])


@inlined
def _pick_limit(s: State, t: Trace) -> int:
    """Return how many executors to add, and note the choice that training should look at."""
    c = t.control
    decision = t.decisions[c.decisions]
    picked = 0
    if decision.limits > 1:
        picked = _pick(t.scores, decision.limits, c, _draw(s, t, _LIMIT_DRAW))
    # Where the actor departs from its teacher, it is taught the candidate alone.
    if decision.limits <= 1 or decision.acted != decision.chosen:
        decision.limits = 0  # so that none is stored
        return t.limits[c.limits + picked]
    decision.chosen_limit = picked
    if c.imitate:
        decision.chosen_limit = 0
        for index in range(decision.limits):
            if t.limits[c.limits + index] <= c.label_extra:
                decision.chosen_limit = index
        if c.mode == Mode.OBEY_TEACHER:
            picked = decision.chosen_limit
    if c.keep_rate:
        decision.log_probability += math.log(t.scores[decision.chosen_limit] + 1e-300)
    return t.limits[c.limits + picked]


@inlined
def _keep_by_chance(s: State, t: Trace) -> None:
    """A decision is stored by moving the trace's counters past its rows."""
    c = t.control
    decision = t.decisions[c.decisions]
    if (decision.candidates == 1 and not decision.limits) or (c.imitate and c.label == NONE):
        return
    doubt = 1 - math.exp(decision.log_probability)
    chance = c.keep_rate * min(_LEAST_KEEP_CHANCE + _KEEP_CHANCE_PER_DOUBT * doubt, 1.0)
    if _draw(s, t, _KEEP_DRAW) < chance:
        decision.weight = 1 / min(chance, 1.0)
        decision.first_limit = c.limits
        c.decisions += 1
        c.candidates += decision.candidates
        c.limits += decision.limits


@kernel
def _conclude(s: State, t: Trace) -> Answer:
    """Choose from the scored limits, perhaps store the decision, and return the answer."""
    c = t.control
    candidate = t.candidates[c.candidates + t.decisions[c.decisions].acted]
    extra = _pick_limit(s, t)
    if c.keep_rate:
        _keep_by_chance(s, t)
    note_answer(s, t, candidate.stage, c.lead)
    return _count_declines(s, t, answer_for(s, t, candidate.stage, candidate.kind, extra))


@inlined
def answer_for(s: State, t: Trace, stage: int, kind: int, extra: int) -> Answer:
    if stage == NONE:
        return _decline(s, t, t.context.signal_until)
    counted = counted_executors(s, s.stages[stage].job)
    limit = counted + extra if t.control.limit_control else NO_LIMIT
    return send(stage, limit, kind, bool(t.control.standing))


@inlined
def _declined_in_a_row(s: State, c: Control) -> int:
    return c.declined if c.declined_at == s.meta.changes else 0


@inlined
def _decline(s: State, t: Trace, until: int) -> Answer:
    """`until` is the latest time at which to be asked again, or 0."""
    if _declined_in_a_row(s, t.control) + 1 >= _MOST_DECLINED_IN_A_ROW and change_is_coming(s):
        return send(DECLINE_ALL, until if until else NEVER, NONE, False)
    return wait_until(until)


# Every answer passes through here, to count the offers that were declined in a row.
@inlined
def _count_declines(s: State, t: Trace, answer: Answer) -> Answer:
    c = t.control
    c.declined = _declined_in_a_row(s, c) + 1 if answer.stage < 0 else 0
    c.declined_at = s.meta.changes
    return answer


@kernel
def forget(actor: CompiledActor) -> None:
    """Empty the trace and the caches, before the actor is used on another run or fork."""
    c, progress = actor.trace.control, actor.network.progress
    c.nodes = c.edges = c.pooled = c.summaries = c.members = c.pieces = 0
    progress.nodes = progress.summaries = 0
    c.piece_key = c.declined_at = progress.piece = NONE
    for slot in range(len(actor.trace.known_jobs)):
        actor.trace.known_jobs[slot].number_plus_one = 0
        actor.trace.last_answers[slot].repeats = 0
