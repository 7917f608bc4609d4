"""Allocating, growing and emptying the actor's trace."""

import numpy as np

from agents._actor.compiled.trace import (
    MOST_STAGES,
    OLDEST_JOBS,
    SMALLEST_JOBS,
    Choice,
    Control,
    KnownJob,
    LastAnswer,
    Node,
    Option,
    Ranked,
    Span,
    Trace,
    Values,
)
from agents._actor.features.columns import GROUPS, Columns, features_named, input_names
from agents._actor.features.scales import Context
from sched_sim.jit.library import Library
from sched_sim.jit.tables import array_of, rows, zeros_like
from sched_sim.kernel_api import MAX_CLASSES, NONE, State

_MOST_CANDIDATES = MOST_STAGES * MAX_CLASSES + 1
# Each counter of `Control`, and the tables that it counts the rows of.
TABLES = (
    ("nodes", ("nodes", "node_features")),
    ("edges", ("edges", "edge_features")),
    ("pooled", ("pooled",)),
    ("summaries", ("summaries",)),
    ("members", ("members", "member_features")),
    ("pieces", ("pieces",)),
    ("decisions", ("decisions", "offer_features")),
    ("candidates", ("candidates", "candidate_features")),
    ("limits", ("limits", "limit_features")),
)
SPARE_ROWS = 4096


class Recorder:
    def __init__(self, columns: Columns, own_features: int) -> None:
        self.names = input_names(columns, own_features)
        values = {
            group: tuple(each.value for each in features_named(group, names))
            for group, names in columns.items()
        }
        self.control = Control()
        self.trace = Trace(
            control=self.control,
            context=Context(),
            values=Values(**values),
            teacher=0,
            known_jobs=rows(KnownJob),
            last_answers=rows(LastAnswer),
            nodes=rows(Node),
            summaries=rows(Span),
            pieces=rows(Span),
            decisions=rows(Choice),
            candidates=rows(Option),
            scores=np.zeros(_MOST_CANDIDATES),
            listed_jobs=rows(Ranked, SMALLEST_JOBS + OLDEST_JOBS + 1),
            oldest_jobs=np.zeros(OLDEST_JOBS, np.int64),
            **{
                name: np.zeros(0, np.int64)
                for name in ("stage_nodes", "edges", "pooled", "members", "limits")
            },
            **{
                f"{name}_features": np.zeros((0, len(names)), np.float32)
                for name, names in self.names.items()
            },
        )
        self.forget_jobs()

    def link(self, library: Library) -> None:
        """Tell compiled code where the features' kernels are."""
        values = self.trace.values
        for group in GROUPS:
            values.link(
                group, np.array(list(map(library.address, getattr(values, group))), np.int64)
            )

    def forget_jobs(self) -> None:
        """Make the next decision store its graphs and its piece afresh."""
        array_of(self.trace.known_jobs)["number_plus_one"] = 0
        self.control.piece_key = NONE

    def clear(self) -> None:
        self.forget_jobs()
        for counter, _ in TABLES:
            setattr(self.control, counter, 0)

    def release(self) -> None:
        """Start from empty tables, as their sizes decide when old rows are dropped."""
        self.clear()
        for name in ("known_jobs", "stage_nodes", *(t for _, tables in TABLES for t in tables)):
            setattr(self.trace, name, zeros_like(getattr(self.trace, name), 0))

    def grow(self, state: State) -> None:
        self.trace.reserve(known_jobs=len(state.jobs), stage_nodes=len(state.stages))
        self.trace.reserve(last_answers=len(self.trace.known_jobs))
        for counter, tables in TABLES:
            wanted = self.control.wanted if counter in ("nodes", "edges", "pooled") else 0
            if counter == "candidates":
                wanted = MOST_STAGES * len(state.classes)
            self._reserve(counter, tables, wanted)

    def _reserve(self, counter: str, tables: tuple[str, ...], wanted: int) -> None:
        size = getattr(self.control, counter) + wanted + SPARE_ROWS
        self.trace.reserve(**dict.fromkeys(tables, size))

    def stored(self) -> np.ndarray:
        """The rows of its decisions since the last `clear`."""
        return np.arange(self.control.decisions)
