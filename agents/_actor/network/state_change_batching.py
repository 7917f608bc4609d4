"""Per-state-change batching: decisions, and once each the pieces and graphs that they share."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from agents._actor.compiled.trace import Trace
from sched_sim.jit.tables import array_of

Names = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Batch:
    """Many decisions as one disjoint graph. A tensor `a_b` gives each `a` the row of its `b`.

    A summary is one job's unfinished stages. A piece is the list of jobs (its members) between
    two changes of the cluster's state. A candidate is a stage with an executor class, or waiting.
    """

    node_features: Tensor  # [nodes, columns]; children come before parents
    edge_index: Tensor  # [2, edges]: child and parent, sorted by parent
    edge_features: Tensor  # [edges, columns]
    level_nodes: list[int]  # where each height above the leaves starts in the nodes, and their end
    pooled_node: Tensor  # for each pair of a summary and one of its stages: the node
    pooled_summary: Tensor  # and the summary
    summaries: int  # how many there are
    member_features: Tensor  # [members, columns]
    member_summary: Tensor  # [members]
    member_piece: Tensor  # [members]
    pieces: int  # how many there are
    offer_features: Tensor  # [decisions, columns]
    decision_piece: Tensor  # [decisions]
    candidate_features: Tensor  # [candidates, columns]; a user's own come last
    candidate_decision: Tensor  # [candidates]
    candidate_node: Tensor  # [candidates]; for waiting, the number of nodes
    candidate_summary: Tensor  # [candidates]; for waiting in the pool, the number of summaries
    limit_features: Tensor  # [limits, columns], of the chosen candidates that have several
    limit_candidate: Tensor  # [limits]
    limit_decision: Tensor  # [limits]
    chosen_candidates: Tensor  # [decisions]; for losses, and no input for a network
    chosen_limits: Tensor  # [decisions that have limits]; likewise
    feature_names: Names  # the columns of each kind of features


def _ranges(firsts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Concatenate ranges of rows. Return the rows, the range of each, and where ranges start."""
    owners = np.repeat(np.arange(len(counts)), counts)
    starts = np.cumsum(counts) - counts
    return np.arange(len(owners)) + (firsts - starts)[owners], owners, starts


def _renumbering(kept: np.ndarray, size: int) -> np.ndarray:
    """Map old rows to their place in `kept`, and -1 to one past its end."""
    places = np.empty(size + 1, np.int64)
    places[kept], places[-1] = np.arange(len(kept)), len(kept)
    return places


def _distinct(size: int, *references: np.ndarray) -> np.ndarray:
    used = np.zeros(size + 1, bool)
    for rows in references:
        used[rows] = True
    return np.flatnonzero(used[:-1])


def make_batch(trace: Trace, names: Names, rows: np.ndarray, device: str = "cpu") -> Batch:
    """Gather the given decisions of a trace."""
    used = trace.control
    decisions = array_of(trace.decisions)[rows]
    candidate_rows, candidate_decision, candidate_starts = _ranges(
        decisions["first_candidate"], decisions["candidates"]
    )
    candidate_summaries = array_of(trace.candidates)["summary"][candidate_rows]
    limit_rows, limit_decision, limit_starts = _ranges(
        decisions["first_limit"], decisions["limits"]
    )
    chosen = candidate_starts + decisions["chosen"]

    piece_rows, decision_piece = np.unique(decisions["piece"], return_inverse=True)
    pieces = array_of(trace.pieces)[piece_rows]
    member_rows, member_piece, _ = _ranges(pieces["first"], pieces["count"])

    summary_rows = _distinct(
        used.summaries, array_of(trace.members)[member_rows], candidate_summaries
    )
    new_summary = _renumbering(summary_rows, used.summaries)
    summaries = array_of(trace.summaries)[summary_rows]
    pooled_rows, pooled_summary, _ = _ranges(summaries["first"], summaries["count"])

    # An unfinished stage has only unfinished descendants, so no other node is needed.
    node_rows = _distinct(used.nodes, array_of(trace.pooled)[pooled_rows])
    node_rows = node_rows[np.argsort(array_of(trace.nodes)["height"][node_rows], kind="stable")]
    new_node = _renumbering(node_rows, used.nodes)
    nodes = array_of(trace.nodes)[node_rows]
    edge_rows, parents, _ = _ranges(nodes["first_edge"], nodes["edges"])
    level_nodes = np.searchsorted(nodes["height"], np.arange(nodes["height"][-1] + 2))

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(device)

    return Batch(
        node_features=tensor(array_of(trace.node_features)[node_rows]),
        edge_index=tensor(np.stack([new_node[array_of(trace.edges)[edge_rows]], parents])),
        level_nodes=level_nodes.tolist(),
        pooled_node=tensor(new_node[array_of(trace.pooled)[pooled_rows]]),
        pooled_summary=tensor(pooled_summary),
        summaries=len(summaries),
        member_features=tensor(array_of(trace.member_features)[member_rows]),
        member_summary=tensor(new_summary[array_of(trace.members)[member_rows]]),
        member_piece=tensor(member_piece),
        pieces=len(pieces),
        offer_features=tensor(array_of(trace.offer_features)[rows]),
        decision_piece=tensor(decision_piece),
        candidate_features=tensor(array_of(trace.candidate_features).take(candidate_rows, axis=0)),
        candidate_decision=tensor(candidate_decision),
        candidate_node=tensor(new_node[array_of(trace.candidates)["node"][candidate_rows]]),
        candidate_summary=tensor(new_summary[candidate_summaries]),
        limit_features=tensor(array_of(trace.limit_features)[limit_rows]),
        limit_candidate=tensor(chosen[limit_decision]),
        limit_decision=tensor(limit_decision),
        chosen_candidates=tensor(chosen),
        chosen_limits=tensor((limit_starts + decisions["chosen_limit"])[decisions["limits"] > 0]),
        feature_names=names,
        edge_features=tensor(array_of(trace.edge_features)[edge_rows]),
    )
