"""The loop that takes a heuristic's decisions without returning to Python."""

from enum import IntEnum
from typing import Any

from agents._heuristics.queues import random_order, serve_in_order, tetris
from agents._heuristics.shares import declines_all, share_out
from agents._heuristics.spark import by_pool, by_submission
from agents._heuristics.tuned import follow_formula
from sched_sim._internal import (
    NONE,
    Answer,
    State,
    Stop,
    advance,
    decline_repeats,
    kernel,
    obey,
    only_repeats_are_due,
)


class Rule(IntEnum):
    RANDOM = 0
    FIFO = 1
    SMALLEST_FIRST = 2
    TETRIS = 3
    SHARES = 4
    FORMULA = 5
    FAIR = 6
    SPARK_FIFO = 7
    SPARK_FAIR = 8


@kernel
def choose(s: State, heuristic: Any) -> Answer:
    """`heuristic` has one row: the rule, a seed, and the parameters of all rules by name."""
    row = heuristic[0]
    if row.rule == Rule.RANDOM:
        return random_order(s, row.seed)
    if row.rule == Rule.TETRIS:
        return tetris(s)
    if row.rule == Rule.SPARK_FIFO:
        return by_submission(s)
    if row.rule == Rule.SPARK_FAIR or (row.rule == Rule.FAIR and s.rules[0].has_pools):
        return by_pool(s)
    if row.rule == Rule.SHARES or row.rule == Rule.FAIR:
        return share_out(s, row)
    if row.rule == Rule.FORMULA:
        return follow_formula(s, row)
    return serve_in_order(s, row.rule == Rule.SMALLEST_FIRST)


@kernel
def drive(s: State, heuristic: Any, until: int) -> Stop:
    while True:
        stop = advance(s, until)
        if stop != Stop.DECISION:
            return stop
        answer = choose(s, heuristic)
        if not obey(s, answer):
            return Stop.ILLEGAL
        # A large cluster has hundreds of jobs with idle executors, all due after every change.
        shares = heuristic[0].rule == Rule.SHARES or heuristic[0].rule == Rule.FAIR
        if shares and answer.stage == NONE and only_repeats_are_due(s) and declines_all(s):
            s.meta[0].decisions += decline_repeats(s)
