"""The actor's forward pass for one decision. It mirrors the PyG network.

Stages are embedded by passing messages along the DAG, pooled into a vector for each job, and those
into one for the cluster. The stage head's first layer is a sum of terms, one for each input.
The terms of nodes, jobs and the cluster are cached, so most decisions add only their own features.
"""

from enum import IntEnum

import numpy as np

from agents._actor.compiled.trace import Span, Trace
from agents._actor.compiled.vectors import (
    Padded,
    accumulate,
    add,
    copy,
    divide,
    fill,
    relu,
    softsign,
)
from sched_sim.jit.kernels import inlined, kernel
from sched_sim.jit.tables import Row, Table, Tables, Vector, flat, record
from sched_sim.kernel_api import NONE


class Layer(IntEnum):
    """The linear layers, by their names in the torch model."""

    PREPARE = 0
    MESSAGE_IN = 1
    MESSAGE_OUT = 2
    UPDATE_IN = 3
    UPDATE_OUT = 4
    JOB_IN = 5
    JOB_OUT = 6
    CLUSTER_IN = 7
    CLUSTER_OUT = 8
    FROM_MEMBER = 9
    FROM_NODE = 10
    FROM_JOB = 11
    FROM_CLUSTER = 12
    FROM_OFFER = 13
    FROM_CANDIDATE = 14
    STAGE_HIDDEN = 15
    STAGE_SCORE = 16
    FROM_STAGE = 17
    FROM_LIMIT = 18
    LIMIT_HIDDEN = 19
    LIMIT_SCORE = 20
    EDGE = 21
    DOWN_MESSAGE_IN = 22
    DOWN_MESSAGE_OUT = 23
    DOWN_UPDATE_IN = 24
    DOWN_UPDATE_OUT = 25
    DOWN_EDGE = 26


@record
class Progress(Row):
    message_passing: int
    two_way: int
    nodes: int  # how far the network's caches are filled
    summaries: int
    piece: int


class Network(Tables):
    weights: Table[Padded]  # per layer: a row for each input, and one for the bias
    first_rows: Table[int]  # of each layer in `weights`
    progress: Progress
    embeddings: Table[Padded]  # by node
    messages: Table[Padded]
    node_terms: Table[Padded]  # its share of the stage head's first layer
    job_vectors: Table[Padded]  # by summary
    job_terms: Table[Padded]
    hidden: Table[Padded]  # scratch rows of the hidden width
    narrow: Table[Padded]  # scratch rows of the embedding width


# Rows of Network.hidden
_CLUSTER_TERM, _SHARED, _FIRST, _SECOND, _THIRD = range(5)
SCRATCH_ROWS = 5


@inlined
def _add_linear(n: Network, layer: Layer, x: Vector, out: Padded) -> None:
    accumulate(n.weights, n.first_rows[layer], x, out)


@inlined
def _linear(n: Network, layer: Layer, x: Padded, out: Padded) -> None:
    fill(out, 0)
    _add_linear(n, layer, flat(x), out)


@inlined
def _transform(n: Network, inner: Layer, outer: Layer, x: Padded, out: Padded) -> None:
    hidden = n.hidden[_THIRD]
    _linear(n, inner, x, hidden)
    relu(hidden)
    _linear(n, outer, hidden, out)
    softsign(out)


@inlined
def _score(n: Network, hidden_layer: Layer, score_layer: Layer, first: Padded) -> float:
    second, row = n.hidden[_SECOND], n.first_rows[score_layer]
    relu(first)
    _linear(n, hidden_layer, first, second)
    relu(second)
    total = np.float32(0)
    for column in range(len(flat(second))):  # a score layer is one row; its bias cancels
        total += flat(second)[column] * flat(n.weights[row])[column]
    return float(total)


@inlined
def _pass_message(
    t: Trace, n: Network, gate: Layer, edge: int, message: Padded, to: Padded
) -> None:
    scale = n.narrow[2]
    fill(scale, 1)
    if len(t.edge_features[edge]):
        _add_linear(n, gate, t.edge_features[edge], scale)
    for block in range(len(to)):
        to[block] += scale[block] * message[block]


@inlined
def _hear_parents(t: Trace, n: Network) -> None:
    """The pass from parents to children. Here `messages` holds what each node has received."""
    message, update = n.narrow[0], n.narrow[1]
    for index in range(t.control.nodes - 1, n.progress.nodes - 1, -1):
        node, embedding = t.nodes[index], n.embeddings[index]
        _transform(n, Layer.DOWN_UPDATE_IN, Layer.DOWN_UPDATE_OUT, n.messages[index], update)
        add(embedding, update)
        if node.edges:
            _transform(n, Layer.DOWN_MESSAGE_IN, Layer.DOWN_MESSAGE_OUT, embedding, message)
        for edge in range(node.first_edge, node.first_edge + node.edges):
            _pass_message(t, n, Layer.DOWN_EDGE, edge, message, n.messages[t.edges[edge]])


@kernel
def _embed_nodes(t: Trace, n: Network) -> None:
    total, update = n.narrow[0], n.narrow[1]
    for index in range(n.progress.nodes, t.control.nodes):
        fill(n.embeddings[index], 0)
        _add_linear(n, Layer.PREPARE, t.node_features[index], n.embeddings[index])
        softsign(n.embeddings[index])
        fill(n.messages[index], 0)
    if n.progress.message_passing and n.progress.two_way:
        _hear_parents(t, n)
    for index in range(n.progress.nodes, t.control.nodes):
        node, embedding = t.nodes[index], n.embeddings[index]
        if n.progress.message_passing:
            fill(total, 0)
            for edge in range(node.first_edge, node.first_edge + node.edges):
                _pass_message(t, n, Layer.EDGE, edge, n.messages[t.edges[edge]], total)
            _transform(n, Layer.UPDATE_IN, Layer.UPDATE_OUT, total, update)
            add(embedding, update)
            _transform(n, Layer.MESSAGE_IN, Layer.MESSAGE_OUT, embedding, n.messages[index])
        _linear(n, Layer.FROM_NODE, embedding, n.node_terms[index])
    n.progress.nodes = t.control.nodes


@kernel
def _summarise_jobs(t: Trace, n: Network) -> None:
    mean = n.narrow[0]
    for index in range(n.progress.summaries, t.control.summaries):
        summary = t.summaries[index]
        fill(mean, 0)
        for row in range(summary.first, summary.first + summary.count):
            add(mean, n.embeddings[t.pooled[row]])
        divide(mean, summary.count)
        _transform(n, Layer.JOB_IN, Layer.JOB_OUT, mean, n.job_vectors[index])
        _linear(n, Layer.FROM_JOB, n.job_vectors[index], n.job_terms[index])
    n.progress.summaries = t.control.summaries


@kernel
def _summarise_cluster(t: Trace, n: Network, piece: Span) -> None:
    mean, member, cluster = n.hidden[_FIRST], n.hidden[_SECOND], n.narrow[0]
    fill(mean, 0)
    for row in range(piece.first, piece.first + piece.count):
        _linear(n, Layer.CLUSTER_IN, n.job_vectors[t.members[row]], member)
        _add_linear(n, Layer.FROM_MEMBER, t.member_features[row], member)
        relu(member)
        add(mean, member)
    divide(mean, piece.count)
    _linear(n, Layer.CLUSTER_OUT, mean, cluster)
    softsign(cluster)
    _linear(n, Layer.FROM_CLUSTER, cluster, n.hidden[_CLUSTER_TERM])


@inlined
def _candidate_vector(t: Trace, n: Network, row: int, out: Padded) -> None:
    candidate = t.candidates[row]
    copy(out, n.hidden[_SHARED])
    _add_linear(n, Layer.FROM_CANDIDATE, t.candidate_features[row], out)
    if candidate.node != NONE:
        add(out, n.node_terms[candidate.node])
    if candidate.summary != NONE:
        add(out, n.job_terms[candidate.summary])


@kernel
def score_candidates(t: Trace, n: Network) -> None:
    """Embed the graphs that are new in the trace, and write the decision's scores into it."""
    c, progress = t.control, n.progress
    decision = t.decisions[c.decisions]
    if progress.summaries < c.summaries:
        _embed_nodes(t, n)
        _summarise_jobs(t, n)
    if progress.piece != decision.piece:
        _summarise_cluster(t, n, t.pieces[decision.piece])
        progress.piece = decision.piece
    copy(n.hidden[_SHARED], n.hidden[_CLUSTER_TERM])
    _add_linear(n, Layer.FROM_OFFER, t.offer_features[c.decisions], n.hidden[_SHARED])
    for index in range(decision.candidates):
        _candidate_vector(t, n, decision.first_candidate + index, n.hidden[_FIRST])
        t.scores[index] = _score(n, Layer.STAGE_HIDDEN, Layer.STAGE_SCORE, n.hidden[_FIRST])


@kernel
def score_limits(t: Trace, n: Network, candidate: int, count: int) -> None:
    """Score the listed limits of a candidate; `score_candidates` has run for this decision."""
    c, first, from_stage = t.control, n.hidden[_FIRST], n.hidden[_THIRD]
    _candidate_vector(t, n, c.candidates + candidate, first)
    _linear(n, Layer.FROM_STAGE, first, from_stage)
    for index in range(count):
        copy(first, from_stage)
        _add_linear(n, Layer.FROM_LIMIT, t.limit_features[c.limits + index], first)
        t.scores[index] = _score(n, Layer.LIMIT_HIDDEN, Layer.LIMIT_SCORE, first)
