"""The actor's forward pass for one decision. It mirrors `agents._actor.network.actor.Actor`."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from agents._actor.compiled.trace import Trace
from sched_sim._internal import NONE, Row, inlined, kernel, record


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


PROGRESS = record("message_passing nodes summaries piece  # how far the caches below are filled")


class Network(NamedTuple):
    weights: Any  # per layer: a row for each input and one for the bias, padded to the hidden width
    first_rows: Any  # of each layer in `weights`
    progress: Any  # PROGRESS, one row
    embeddings: Any  # by node
    messages: Any
    node_terms: Any  # its share of the stage head's first layer
    job_vectors: Any  # by summary
    job_terms: Any
    hidden: Any  # scratch rows of the hidden width
    narrow: Any  # scratch rows of the embedding width


# Rows of Network.hidden
_CLUSTER_TERM, _SHARED, _FIRST, _SECOND, _THIRD = range(5)
SCRATCH_ROWS = 5
_ZERO, _ONE = np.float32(0), np.float32(1)


@inlined
def _fill(out: Any, value: Any) -> None:
    for column in range(len(out)):
        out[column] = value


@inlined
def _add(out: Any, x: Any) -> None:
    for column in range(len(out)):
        out[column] += x[column]


@inlined
def _copy(out: Any, x: Any) -> None:
    for column in range(len(out)):
        out[column] = x[column]


@inlined
def _relu(x: Any) -> None:
    for column in range(len(x)):
        x[column] = max(x[column], _ZERO)


@inlined
def _softsign(x: Any) -> None:
    for column in range(len(x)):
        x[column] /= _ONE + abs(x[column])


@kernel
def _accumulate(w: Any, first: int, x: Any, out: Any) -> None:
    """Add `x` times the rows of `w` from `first` on, and the bias row after them."""
    whole = len(x) - len(x) % 4
    for i in range(0, whole, 4):  # four rows a pass, as storing `out` is what takes the time
        a, b, c, d = w[first + i], w[first + i + 1], w[first + i + 2], w[first + i + 3]
        xa, xb, xc, xd = x[i], x[i + 1], x[i + 2], x[i + 3]
        for j in range(len(out)):
            out[j] += (xa * a[j] + xb * b[j]) + (xc * c[j] + xd * d[j])
    for i in range(whole, len(x)):
        for j in range(len(out)):
            out[j] += x[i] * w[first + i, j]
    _add(out, w[first + len(x)])


@inlined
def _add_linear(n: Network, layer: Layer, x: Any, out: Any) -> None:
    _accumulate(n.weights, n.first_rows[layer.value], x, out)


@inlined
def _linear(n: Network, layer: Layer, x: Any, out: Any) -> None:
    _fill(out, _ZERO)
    _add_linear(n, layer, x, out)


@inlined
def _transform(n: Network, inner: Layer, outer: Layer, x: Any, out: Any) -> None:
    hidden = n.hidden[_THIRD]
    _linear(n, inner, x, hidden)
    _relu(hidden)
    _linear(n, outer, hidden, out)
    _softsign(out)


@inlined
def _score(n: Network, hidden_layer: Layer, score_layer: Layer, first: Any) -> float:
    second, row = n.hidden[_SECOND], n.first_rows[score_layer.value]
    _relu(first)
    _linear(n, hidden_layer, first, second)
    total = _ZERO
    for column in range(len(second)):  # a score layer is stored as one row; its bias cancels
        total += max(second[column], _ZERO) * n.weights[row, column]
    return float(total)


@kernel
def _embed_nodes(t: Trace, n: Network) -> None:
    total, update = n.narrow[0], n.narrow[1]
    for index in range(n.progress[0].nodes, t.control[0].nodes):
        node, embedding = t.nodes[index], n.embeddings[index]
        _linear(n, Layer.PREPARE, t.node_features[index], embedding)
        _softsign(embedding)
        if n.progress[0].message_passing:
            _fill(total, _ZERO)
            for edge in range(node.first_edge, node.first_edge + node.edges):
                _add(total, n.messages[t.edges[edge]])
            _transform(n, Layer.UPDATE_IN, Layer.UPDATE_OUT, total, update)
            _add(embedding, update)
            _transform(n, Layer.MESSAGE_IN, Layer.MESSAGE_OUT, embedding, n.messages[index])
        _linear(n, Layer.FROM_NODE, embedding, n.node_terms[index])
    n.progress[0].nodes = t.control[0].nodes


@inlined
def _divide(x: Any, count: int) -> None:
    for column in range(len(x)):
        x[column] /= np.float32(count)


@kernel
def _summarise_jobs(t: Trace, n: Network) -> None:
    mean = n.narrow[0]
    for index in range(n.progress[0].summaries, t.control[0].summaries):
        summary = t.summaries[index]
        _fill(mean, _ZERO)
        for row in range(summary.first_pooled, summary.first_pooled + summary.pooled):
            _add(mean, n.embeddings[t.pooled[row]])
        _divide(mean, summary.pooled)
        _transform(n, Layer.JOB_IN, Layer.JOB_OUT, mean, n.job_vectors[index])
        _linear(n, Layer.FROM_JOB, n.job_vectors[index], n.job_terms[index])
    n.progress[0].summaries = t.control[0].summaries


@kernel
def _summarise_cluster(t: Trace, n: Network, piece: Row) -> None:
    mean, member, cluster = n.hidden[_FIRST], n.hidden[_SECOND], n.narrow[0]
    _fill(mean, _ZERO)
    for row in range(piece.first_member, piece.first_member + piece.members):
        _linear(n, Layer.CLUSTER_IN, n.job_vectors[t.members[row]], member)
        _add_linear(n, Layer.FROM_MEMBER, t.member_features[row], member)
        _relu(member)
        _add(mean, member)
    _divide(mean, piece.members)
    _linear(n, Layer.CLUSTER_OUT, mean, cluster)
    _softsign(cluster)
    _linear(n, Layer.FROM_CLUSTER, cluster, n.hidden[_CLUSTER_TERM])


@inlined
def _candidate_vector(t: Trace, n: Network, row: int, out: Any) -> None:
    candidate = t.candidates[row]
    _copy(out, n.hidden[_SHARED])
    _add_linear(n, Layer.FROM_CANDIDATE, t.candidate_features[row], out)
    if candidate.node != NONE:
        _add(out, n.node_terms[candidate.node])
    if candidate.summary != NONE:
        _add(out, n.job_terms[candidate.summary])


@kernel
def score_candidates(t: Trace, n: Network) -> None:
    c, progress = t.control[0], n.progress[0]
    decision = t.decisions[c.decisions]
    if progress.summaries < c.summaries:
        _embed_nodes(t, n)
        _summarise_jobs(t, n)
    if progress.piece != decision.piece:
        _summarise_cluster(t, n, t.pieces[decision.piece])
        progress.piece = decision.piece
    _copy(n.hidden[_SHARED], n.hidden[_CLUSTER_TERM])
    _add_linear(n, Layer.FROM_OFFER, t.offer_features[c.decisions], n.hidden[_SHARED])
    for index in range(decision.candidates):
        _candidate_vector(t, n, decision.first_candidate + index, n.hidden[_FIRST])
        t.scores[index] = _score(n, Layer.STAGE_HIDDEN, Layer.STAGE_SCORE, n.hidden[_FIRST])


@kernel
def score_limits(t: Trace, n: Network, candidate: int, count: int) -> None:
    """Score the listed limits of a candidate; `score_candidates` has run for this decision."""
    c, first, from_stage = t.control[0], n.hidden[_FIRST], n.hidden[_THIRD]
    _candidate_vector(t, n, c.candidates + candidate, first)
    _linear(n, Layer.FROM_STAGE, first, from_stage)
    for index in range(count):
        _copy(first, from_stage)
        _add_linear(n, Layer.FROM_LIMIT, t.limit_features[c.limits + index], first)
        t.scores[index] = _score(n, Layer.LIMIT_HIDDEN, Layer.LIMIT_SCORE, first)
