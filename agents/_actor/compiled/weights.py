"""The built-in network's layers, and their weights as the compiled actor reads them."""

from collections.abc import Mapping, Sequence

import numpy as np

from agents._actor.compiled.forward import SCRATCH_ROWS, Layer, Network, Progress
from agents._actor.policy import Architecture, Weights
from sched_sim._internal import NONE
from workloads import InputError


def layer_sizes(
    architecture: Architecture, names: Mapping[str, Sequence[str]]
) -> dict[Layer, tuple[int, int]]:
    """The inputs and outputs of each layer of the built-in network."""
    narrow, hidden = architecture.embedding_width, architecture.hidden_width
    inputs = {
        Layer.FROM_MEMBER: len(names["member"]),
        Layer.FROM_OFFER: len(names["offer"]),
        Layer.FROM_CANDIDATE: len(names["candidate"]),
        Layer.FROM_LIMIT: len(names["limit"]),
        **dict.fromkeys((Layer.STAGE_HIDDEN, Layer.FROM_STAGE, Layer.LIMIT_HIDDEN), hidden),
    }
    sizes = {layer: (inputs.get(layer, narrow), hidden) for layer in Layer}
    sizes |= {layer: (hidden, narrow) for layer in Layer if layer.name.endswith("_OUT")}
    sizes |= dict.fromkeys((Layer.STAGE_SCORE, Layer.LIMIT_SCORE), (hidden, 1))
    sizes |= dict.fromkeys((Layer.EDGE, Layer.DOWN_EDGE), (len(names["edge"]), narrow))
    sizes[Layer.PREPARE] = len(names["node"]), narrow
    return {
        layer: size
        for layer, size in sizes.items()
        if (names["edge"] or "EDGE" not in layer.name)
        and (architecture.two_way or "DOWN" not in layer.name)
    }


def compiled_network(
    architecture: Architecture, names: Mapping[str, Sequence[str]], weights: Weights
) -> Network:
    narrow, hidden = architecture.embedding_width, architecture.hidden_width
    blocks = [np.zeros((0, max(narrow, hidden)))] * len(Layer)
    for layer, (inputs, outputs) in layer_sizes(architecture, names).items():
        name = f"layers.{layer.name.lower()}"
        matrix, bias = (weights.get(f"{name}.{k}", np.zeros(0)) for k in ("weight", "bias"))
        if matrix.shape != (outputs, inputs) or bias.shape != (outputs,):
            raise InputError(f"the weights of {name} do not fit the policy's architecture")
        block = matrix if layer.name.endswith("_SCORE") else np.vstack([matrix.T, bias])
        blocks[layer] = np.pad(block, ((0, 0), (0, max(narrow, hidden) - block.shape[1])))
    return Network(
        weights=np.ascontiguousarray(np.vstack(blocks), np.float32),
        first_rows=np.cumsum([0, *map(len, blocks)]),
        progress=Progress(
            message_passing=architecture.message_passing, two_way=architecture.two_way, piece=NONE
        ),
        hidden=np.zeros((SCRATCH_ROWS, hidden), np.float32),
        narrow=np.zeros((3, narrow), np.float32),
        **dict.fromkeys(
            ("embeddings", "messages", "job_vectors"), np.zeros((0, narrow), np.float32)
        ),
        **dict.fromkeys(("node_terms", "job_terms"), np.zeros((0, hidden), np.float32)),
    )
