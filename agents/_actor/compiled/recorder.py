"""Allocating, growing and emptying the actor's trace."""

from typing import Any

import numpy as np

from agents._actor.compiled import trace as layout
from agents._actor.compiled.trace import Trace
from agents._heuristics.classes import HEURISTIC
from sched_sim._internal import MAX_CLASSES, NONE, State, grown, rows

_MOST_CANDIDATES = layout.MOST_STAGES * MAX_CLASSES + 1
# Each counter of CONTROL, and the tables that it counts the rows of.
_TABLES = (
    ("nodes", ("nodes", "node_features")),
    ("edges", ("edges",)),
    ("pooled", ("pooled",)),
    ("summaries", ("summaries",)),
    ("members", ("members", "member_features")),
    ("pieces", ("pieces",)),
    ("decisions", ("decisions", "offer_features")),
    ("candidates", ("candidates", "candidate_features")),
    ("limits", ("limits", "limit_features")),
    ("ticks", ("value_features",)),
)
_SPARE_ROWS = 4096


class Recorder:
    """Owns a `trace`, which is replaced whenever a table grows. `control` never moves."""

    def __init__(self, candidate_width: int) -> None:
        def features(width: int) -> Any:
            return np.zeros((0, width), np.float32)

        def indices() -> Any:
            return np.zeros(0, np.int64)

        ranked = layout.SMALLEST_JOBS + layout.LARGEST_JOBS + 1
        self.trace = Trace(
            control=rows(1, layout.CONTROL),
            teacher=rows(1, HEURISTIC),
            known_jobs=rows(0, layout.KNOWN_JOB),
            stage_nodes=indices(),
            nodes=rows(0, layout.NODE),
            node_features=features(layout.NODE_FEATURES),
            edges=indices(),
            pooled=indices(),
            summaries=rows(0, layout.SUMMARY),
            members=indices(),
            member_features=features(layout.MEMBER_FEATURES),
            pieces=rows(0, layout.PIECE),
            decisions=rows(0, layout.DECISION),
            offer_features=features(layout.OFFER_FEATURES),
            candidates=rows(0, layout.CANDIDATE),
            candidate_features=features(candidate_width),
            limits=indices(),
            limit_features=features(layout.LIMIT_FEATURES),
            value_features=np.zeros((0, layout.VALUE_FEATURES)),
            ranked=rows(3 * ranked, layout.RANKED).reshape(3, ranked),
            scores=np.zeros(_MOST_CANDIDATES),
        )
        self.control = self.trace.control[0]
        self.forget_jobs()

    def forget_jobs(self) -> None:
        """Make the next decision store its graphs and its piece afresh."""
        self.trace.known_jobs["number_plus_one"] = 0
        self.control["piece_key"] = NONE

    def clear(self) -> None:
        self.forget_jobs()
        for counter, _ in _TABLES:
            self.control[counter] = 0

    def grow(self, state: State) -> None:
        larger = {
            "known_jobs": grown(self.trace.known_jobs, len(state.jobs)),
            "stage_nodes": grown(self.trace.stage_nodes, len(state.stages)),
        }
        for counter, tables in _TABLES:
            wanted = self.control["wanted"] if counter in ("nodes", "edges", "pooled") else 0
            size = int(self.control[counter] + wanted + _SPARE_ROWS)
            larger |= {table: grown(getattr(self.trace, table), size) for table in tables}
        self.trace = self.trace._replace(**larger)
