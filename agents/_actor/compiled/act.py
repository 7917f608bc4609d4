"""From scores to an answer."""

import math

from agents._actor.compiled.forward import Network, score_candidates, score_limits
from agents._actor.compiled.observe import list_limits, observe
from agents._actor.compiled.trace import Control, Mode, Trace
from agents._offers import best_fitting_class, prefers_own
from sched_sim.jit.kernels import inlined, kernel
from sched_sim.jit.tables import Table, Tables
from sched_sim.kernel_api import (
    NO_LIMIT,
    NONE,
    UNDECIDED,
    Answer,
    State,
    counted_executors,
    mix,
    send,
    undecided,
    uniform,
    wait,
    wait_until,
)

# A choice that was nearly certain has nearly no gradient, so few of them are stored, and those
# count for more. This keeps the gradient unbiased at a fraction of the cost.
_LEAST_KEEP_CHANCE = 0.04
_KEEP_CHANCE_PER_DOUBT = 4.0
# In a huge cluster, the rest of the line is asked after the next change, and then goes first.
_MOST_DECLINED_IN_A_ROW = 32
_UNLIKELY = 8.0  # in scores below the best


@inlined
def _draw(s: State, t: Trace, index: int) -> float:
    return uniform(mix(t.control.seed, s.meta.decisions), index)


@kernel
def _pick(scores: Table[float], count: int, c: Control, draw: float) -> int:
    """Turn the scores into probabilities, and return the best or a sample."""
    best = 0
    for index in range(count):
        if scores[index] > scores[best]:
            best = index
    if c.mode == Mode.GREEDY:
        return best
    top, total = scores[best], 0.0
    for index in range(count):
        scores[index] = math.exp((scores[index] - top) / (1 + c.heat))
        scores[index] *= scores[index] >= c.least_odds
        total += scores[index]
    for index in range(count):
        scores[index] /= total
    for index in range(count):
        draw -= scores[index]
        if draw < 0:
            return index
    return best


@inlined
def _pass_over_best(t: Trace, count: int) -> None:
    """Leave only one candidate in the running."""
    c, scores = t.control, t.scores
    best, top = 0, -math.inf
    for rank in range(c.pass_over + 1):
        scores[best] = -math.inf if rank else scores[best]
        for index in range(count):
            best = index if scores[index] > scores[best] else best
        top = max(top, scores[best])
    c.pass_over = 0 if scores[best] > top - _UNLIKELY else NONE
    for index in range(count):
        scores[index] = 0.0 if index == best else -math.inf


@inlined
def _ask_teacher(s: State, t: Trace) -> bool:
    c, answer = t.control, t.teacher.choose(s, t.teacher.memory)
    c.label_stage, c.label_kind = max(answer.stage, NONE), answer.kind
    if answer.stage >= 0:
        stage = s.stages[answer.stage]
        c.label_extra = answer.limit - counted_executors(s, stage.job)
        if answer.executor != NONE:
            c.label_kind, c.label_extra = s.executors[answer.executor].kind, 1
        elif answer.kind == NONE:
            c.label_kind = best_fitting_class(s, stage)
    return answer.stage != UNDECIDED


@inlined
def _find_label(t: Trace) -> None:
    c = t.control
    c.label = NONE
    for index in range(t.decisions[c.decisions].candidates):
        candidate = t.candidates[c.candidates + index]
        if candidate.stage == c.label_stage and candidate.kind in (NONE, c.label_kind):
            c.label = index


@kernel
def pick_candidate(s: State, t: Trace) -> int:
    """Choose from the scored candidates, and return how many limits are listed for scoring."""
    c = t.control
    decision = t.decisions[c.decisions]
    if c.pass_over > 0:
        _pass_over_best(t, decision.candidates)
    decision.chosen = decision.acted = _pick(t.scores, decision.candidates, c, _draw(s, t, 0))
    if c.imitate:
        _find_label(t)
        if c.label != NONE:
            decision.chosen = c.label
            if c.mode == Mode.OBEY_TEACHER:
                decision.acted = c.label
    if c.keep_rate:
        decision.log_probability = math.log(t.scores[decision.chosen] + 1e-300)
    # Where the actor departs from its teacher, it is taught the candidate alone.
    decision.limits = list_limits(s, t, t.candidates[c.candidates + decision.acted])
    return decision.limits


@inlined
def _pick_limit(s: State, t: Trace) -> int:
    """Return how many executors to add, and note the choice that training should look at."""
    c = t.control
    decision = t.decisions[c.decisions]
    picked = _pick(t.scores, decision.limits, c, _draw(s, t, 1)) if decision.limits > 1 else 0
    if decision.limits <= 1 or decision.acted != decision.chosen:
        decision.limits = 0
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
    c = t.control
    decision = t.decisions[c.decisions]
    if (decision.candidates == 1 and not decision.limits) or (c.imitate and c.label == NONE):
        return
    doubt = 1 - math.exp(decision.log_probability)
    chance = c.keep_rate * min(_LEAST_KEEP_CHANCE + _KEEP_CHANCE_PER_DOUBT * doubt, 1.0)
    if _draw(s, t, 2) < chance:
        decision.weight = 1 / min(chance, 1.0)
        decision.first_limit = c.limits
        c.decisions += 1
        c.candidates += decision.candidates
        c.limits += decision.limits


@kernel
def conclude(s: State, t: Trace) -> Answer:
    """Choose from the scored limits, perhaps store the decision, and return the answer."""
    c = t.control
    candidate = t.candidates[c.candidates + t.decisions[c.decisions].acted]
    extra = _pick_limit(s, t)
    if c.keep_rate:
        _keep_by_chance(s, t)
    if candidate.stage == NONE:
        return wait_until(t.context.signal_until)  # 0 without a signal, which is plain waiting
    counted = counted_executors(s, s.stages[candidate.stage].job)
    limit = counted + extra if c.limit_control else NO_LIMIT
    return send(candidate.stage, limit, candidate.kind, bool(c.standing))


class CompiledActor(Tables):
    trace: Trace
    network: Network


@kernel
def begin_decision(s: State, t: Trace) -> int:
    """Return the number of candidates, or NONE if the trace or the teacher needs more room."""
    s.meta.patience = _MOST_DECLINED_IN_A_ROW
    s.meta.own_job_first = t.control.own_job_first and prefers_own(s)
    if not observe(s, t) or (t.control.imitate and not _ask_teacher(s, t)):
        return NONE
    return t.decisions[t.control.decisions].candidates


@kernel
def choose(s: State, actor: CompiledActor) -> Answer:
    t, n = actor.trace, actor.network
    candidates = begin_decision(s, t)
    if candidates <= 0:
        return undecided() if candidates == NONE else wait()
    score_candidates(t, n)
    limits = pick_candidate(s, t)
    if limits > 1:
        score_limits(t, n, t.decisions[t.control.decisions].acted, limits)
    return conclude(s, t)


@kernel
def forget(actor: CompiledActor) -> None:
    """Empty the trace, which is how the actor turns to another state."""
    c, progress = actor.trace.control, actor.network.progress
    c.nodes = c.edges = c.pooled = c.summaries = c.members = c.pieces = 0
    progress.nodes = progress.summaries = 0
    c.piece_key = progress.piece = NONE
    for slot in range(len(actor.trace.known_jobs)):
        actor.trace.known_jobs[slot].number_plus_one = 0


@kernel
def finish_decision(s: State, actor: CompiledActor) -> Answer:
    """The rule for a decision whose earlier steps Python has taken."""
    return conclude(s, actor.trace)
