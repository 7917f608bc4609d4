"""The DAG of one query: Spark's own links, those behind skipped stages, and inferred ones."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import reduce
from operator import or_

from workloads._readers.spark.records import Query, StageRun
from workloads.io.errors import InputError

MAX_INFERRED_EDGES_PER_QUERY = 1_000_000


def find_parents(
    query: Query, stages: Sequence[StageRun], tally: Counter[str]
) -> dict[int, dict[int, bool]]:
    """Map each stage's id to its parents' ids, and those to whether it reads their shuffle.

    `tally` counts the edges of each kind.
    """
    # Every edge points forward in this order, so no log can produce a cycle.
    stages = sorted(stages, key=lambda stage: stage.ended)
    parents = _linked_parents(stages, tally)
    linked = [set(own) for own in parents]
    _add_inferred_parents(query, stages, parents, tally)
    return {
        stage.id: {stages[parent].id: parent in shuffled for parent in own}
        for stage, own, shuffled in zip(stages, parents, linked, strict=True)
    }


def _linked_parents(stages: Sequence[StageRun], tally: Counter[str]) -> list[set[int]]:
    earlier: dict[int, int] = {}
    shuffle_writers: dict[int | None, list[int]] = defaultdict(list)
    parents = []
    for position, stage in enumerate(stages):
        named = stage.parents or {}
        own = {earlier[parent] for parent in named if parent in earlier}
        direct = len(own)
        # A skipped parent stands in for the stage that wrote the same final RDD. One RDD that is
        # shuffled in two ways has two writers, and then as many stand-ins.
        stand_ins = Counter(rdd for parent, rdd in named.items() if parent not in earlier)
        for rdd, count in stand_ins.items():
            own.update(shuffle_writers[rdd][-count:])
        tally["recorded edges"] += direct
        tally["recovered edges"] += len(own) - direct
        tally["outside parents"] += sum(
            not shuffle_writers[rdd] for rdd in stand_ins.keys() - {None}
        )
        parents.append(own)
        earlier[stage.id] = position
        if stage.writes_shuffle and stage.final_rdd is not None:
            shuffle_writers[stage.final_rdd].append(position)
    return parents


def _add_inferred_parents(
    query: Query, stages: Sequence[StageRun], parents: list[set[int]], tally: Counter[str]
) -> None:
    """Order the stages that no link reads: broadcasts, subqueries and samples.

    Their results went to the driver, so their readers were submitted after they ended. Of those
    later stages the plan picks the readers; where it is silent, all are taken to wait. Sets of
    stages are bit sets of positions, which keeps queries of thousands of stages quick.
    """
    linked = set().union(*parents)
    unread = sum(1 << position for position in range(len(stages)) if position not in linked)
    ends = [stage.ended for stage in stages]
    candidates = [
        unread & ((1 << min(bisect_left(ends, release), position)) - 1)
        for position, release in enumerate(_releases(query, stages))
    ]
    inputs = _plan_inputs(query, stages)
    explained = reduce(or_, (below & candidates[at] for at, below in inputs.items()), 0)

    ancestors: list[int] = []
    inferred = 0
    for position, own in enumerate(parents):
        reached = reduce(or_, (ancestors[parent] | 1 << parent for parent in own), 0)
        wanted = candidates[position]
        if position in inputs:
            wanted &= inputs[position] | ~explained
        while wanted := wanted & ~reached:  # latest first, which leaves out implied edges
            parent = wanted.bit_length() - 1
            own.add(parent)
            reached |= ancestors[parent] | 1 << parent
            by_plan = inputs.get(position, 0) >> parent & 1
            tally["edges from plans" if by_plan else "edges from timing"] += 1
            inferred += 1
        if inferred > MAX_INFERRED_EDGES_PER_QUERY:
            raise InputError(f"over the limit of {MAX_INFERRED_EDGES_PER_QUERY:,} inferred edges")
        ancestors.append(reached)


def _releases(query: Query, stages: Sequence[StageRun]) -> list[int]:
    """For each stage, the position in the log by which the driver had all that it needs."""
    first_job = {stage: job.position for job in reversed(query.jobs) for stage in job.stages}
    # The oldest logs name no parents, so there the stages of one Spark job need ordering too.
    return [stage.submitted if stage.parents is None else first_job[stage.id] for stage in stages]


def _plan_inputs(query: Query, stages: Sequence[StageRun]) -> dict[int, int]:
    """`query.below`, with the stages' positions here in place of their ids and bits."""
    positions = {stage.id: position for position, stage in enumerate(stages)}
    # Few stages are left out in between, so the bits move in a few groups.
    by_shift: dict[int, int] = defaultdict(int)
    for bit, stage in enumerate(query.plan_stages):
        if stage in positions:
            by_shift[positions[stage] - bit] |= 1 << bit
    return {
        positions[stage]: sum(
            (below & bits) << shift if shift >= 0 else (below & bits) >> -shift
            for shift, bits in by_shift.items()
        )
        for stage, below in query.below.items()
        if stage in positions
    }
