"""The part of a stage's queueing that is put down to limits, and to a slow scheduler."""

from collections.abc import Iterator
from functools import partial

from experiments._airflow.fullness import Fullness, with_capacities
from experiments._airflow.words import PARALLELISM, instruction, title_of
from experiments._diagnose.causes import Cause, Lead, Seen
from experiments._text import duration

_REACTION = Cause(
    "reaction",
    "the scheduler's own delay",
    advice="It is paid for every task, so fewer and longer tasks pay less",
)


def limit_leads(seen: Seen, number: int, fullness: Fullness) -> Iterator[Lead]:
    """What these leave of the step's queueing is a wait for an executor."""
    stage, queueing_s, ready_s = seen.stage, seen.step.queueing_s, seen.ready_s
    if not stage.parents and (turn_s := fullness.turn_s[number] - ready_s + seen.step.driver_s) > 0:
        turn_s = min(float(turn_s), queueing_s)
        evidence = f"waits {duration(turn_s)} for earlier runs to end"
        yield Lead(_cause(seen.job.limit, fullness), turn_s, evidence)
        queueing_s, ready_s = queueing_s - turn_s, ready_s + turn_s
    last_start_s = max(seen.end_s - stage.duration.nominal_s, ready_s + queueing_s)
    full_s = {
        limit: fullness.full_s(limit, amount, number, ready_s, last_start_s)
        for limit, amount in {**stage.holds, PARALLELISM: 1}.items()
    }
    share = queueing_s / (max(sum(full_s.values()), last_start_s - ready_s) or 1)
    for limit in stage.holds:
        if waited_s := share * full_s[limit]:
            evidence = f"waits {duration(waited_s)} for it"
            yield Lead(_cause(limit, fullness), waited_s, evidence)
    if reaction_s := seen.scenario.cluster.reaction_s:
        evidence = f"could run, but the scheduler takes {duration(reaction_s)} for each round"
        yield Lead(_REACTION, queueing_s - share * sum(full_s.values()), evidence)


def _cause(limit: str, fullness: Fullness) -> Cause:
    title, size = title_of(limit), fullness.capacities[limit]
    remedy = f"{title} at {2 * size:,} in place of {size:,}".replace("{", "{{").replace("}", "}}")
    advice = instruction(limit, 2 * size)
    advice = advice[0].upper() + advice[1:]
    return Cause(limit, title, remedy, advice, partial(with_capacities, sizes={limit: 2 * size}))
