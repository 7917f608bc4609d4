"""Which stages feed which, according to the SQL plan.

An operator in the plan lists the accumulators of its metrics, and a stage lists the accumulators
that it updated. That places each stage in the plan. Broadcasts and subqueries hang below their
readers, so the plan shows the dependencies that the stages' parent links leave out.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import msgspec
from msgspec import Raw, Struct


class _Metric(Struct, rename="camel"):
    accumulator_id: int


class _Operator(Struct):
    children: list["_Operator"] = []
    metrics: list[_Metric] = []


def stages_below(plan: Raw, accumulators: Mapping[int, Sequence[int]]) -> dict[int, int]:
    """Map each stage found in the plan to the stages at or below its operators.

    The result is a bit set, in which a stage's bit is its position in `accumulators`. It is empty
    for a plan that is absent or unreadable, which leaves the order to the timing.
    """
    try:
        operators = [(msgspec.json.decode(plan, type=_Operator), -1)]
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return {}
    for position, (operator, _) in enumerate(operators):
        operators.extend((child, position) for child in operator.children)
    updated_by: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for bit, (stage, updated) in enumerate(accumulators.items()):
        for accumulator in updated:
            updated_by[accumulator].append((bit, stage))

    below_operator = [0] * (len(operators) + 1)  # the last entry is the root's parent
    below_stage: dict[int, int] = defaultdict(int)
    for position in reversed(range(len(operators))):
        operator, parent = operators[position]
        here = {pair for m in operator.metrics for pair in updated_by.get(m.accumulator_id, ())}
        for bit, _ in here:
            below_operator[position] |= 1 << bit
        for _, stage in here:
            below_stage[stage] |= below_operator[position]
        below_operator[parent] |= below_operator[position]
    return dict(below_stage)
