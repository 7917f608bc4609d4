"""The built-in network's layers, and their weights as the compiled actor reads them."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType

import numpy as np

from agents._actor.compiled.forward import SCRATCH_ROWS, Layer, Network, Progress
from agents._actor.compiled.vectors import padded
from agents._actor.policy import Architecture, Weights
from sched_sim.jit.tables import LANES
from sched_sim.kernel_api import NONE
from workloads import InputError

# The layers that read features, and which ones.
FEATURE_LAYERS: Mapping[Layer, str] = MappingProxyType(
    {
        Layer.PREPARE: "node",
        Layer.EDGE: "edge",
        Layer.DOWN_EDGE: "edge",
        Layer.FROM_MEMBER: "member",
        Layer.FROM_OFFER: "offer",
        Layer.FROM_CANDIDATE: "candidate",
        Layer.FROM_LIMIT: "limit",
    }
)


def _whole_lanes(width: int) -> int:
    return width + -width % LANES


def layer_sizes(
    architecture: Architecture, names: Mapping[str, Sequence[str]]
) -> dict[Layer, tuple[int, int]]:
    """The inputs and outputs of each layer of the built-in network."""
    narrow, hidden = architecture.embedding_width, architecture.hidden_width
    inputs = {layer: len(names[group]) for layer, group in FEATURE_LAYERS.items()}
    inputs |= dict.fromkeys((Layer.STAGE_HIDDEN, Layer.FROM_STAGE, Layer.LIMIT_HIDDEN), hidden)
    sizes = {layer: (inputs.get(layer, narrow), hidden) for layer in Layer}
    sizes |= {layer: (hidden, narrow) for layer in Layer if layer.name.endswith("_OUT")}
    sizes |= dict.fromkeys((Layer.STAGE_SCORE, Layer.LIMIT_SCORE), (hidden, 1))
    sizes |= {at: (inputs[at], narrow) for at in (Layer.PREPARE, Layer.EDGE, Layer.DOWN_EDGE)}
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
    blocks = [np.zeros((0, width := _whole_lanes(max(narrow, hidden))))] * len(Layer)
    for layer, (inputs, outputs) in layer_sizes(architecture, names).items():
        name = f"layers.{layer.name.lower()}"
        matrix, bias = (weights.get(f"{name}.{k}", np.zeros(0)) for k in ("weight", "bias"))
        if matrix.shape != (outputs, inputs) or bias.shape != (outputs,):
            raise InputError(f"the weights of {name} do not fit the policy's architecture")
        if not layer.name.endswith("_SCORE"):
            padding = 0 if layer in FEATURE_LAYERS else _whole_lanes(inputs) - inputs
            matrix = np.vstack([matrix.T, np.zeros((padding, outputs)), bias])
        blocks[layer] = np.pad(matrix, ((0, 0), (0, width - matrix.shape[1])))
    stacked = padded(sum(map(len, blocks)), width)
    stacked[:] = np.vstack(blocks).reshape(stacked.shape)
    return Network(
        weights=stacked,
        first_rows=np.cumsum([0, *map(len, blocks)]),
        progress=Progress(
            message_passing=architecture.message_passing, two_way=architecture.two_way, piece=NONE
        ),
        hidden=padded(SCRATCH_ROWS, hidden),
        narrow=padded(3, narrow),
        **dict.fromkeys(("embeddings", "messages", "job_vectors"), padded(0, narrow)),
        **dict.fromkeys(("node_terms", "job_terms"), padded(0, hidden)),
    )
