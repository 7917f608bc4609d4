"""The actor in torch-geometric. `agents._actor.compiled.forward` is its compiled twin."""

import inspect
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad, softsign
from torch_geometric.nn import MessagePassing, global_mean_pool

from agents._actor.compiled.weights import layer_sizes
from agents._actor.network.state_change_batching import Batch
from agents._actor.policy import Architecture, Weights
from agents.user_code import load_user_class, make_user_object, names_user_code
from workloads import InputError


class _GatedSum(MessagePassing):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(aggr="sum")

    def forward(self, sent: Tensor, edge_index: Tensor, gates: Tensor, targets: int) -> Tensor:
        summed: Tensor = self.propagate(
            edge_index, x=(sent, None), gate=gates, size=(len(sent), targets)
        )
        return summed

    def message(self, x_j: Tensor, gate: Tensor) -> Tensor:
        return gate * x_j


class Actor(nn.Module):
    """Scores each candidate, and each limit of the chosen ones."""

    def __init__(self, architecture: Architecture, names: Mapping[str, Sequence[str]]) -> None:
        super().__init__()
        sizes = layer_sizes(architecture, names)
        layers = {layer.name.lower(): nn.Linear(*size) for layer, size in sizes.items()}
        for name in ("stage_score", "limit_score"):  # so that it starts near uniform
            nn.init.normal_(layers[name].weight, std=0.01)
        for name in layers.keys() & {"edge", "down_edge", "down_update_out"}:
            for parameter in layers[name].parameters():  # so that they add nothing at first
                nn.init.zeros_(parameter)
        self.layers = nn.ModuleDict(layers)
        self.gated_sum = _GatedSum() if architecture.message_passing else None

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        nodes = self._gcn(batch)
        jobs, cluster = self._summary_pooling(batch, nodes)
        candidates = self._candidate_vectors(batch, nodes, jobs, cluster)
        return self._stage_head(candidates), self._parallelism_head(batch, candidates)

    def _gcn(self, batch: Batch) -> Tensor:
        """Messages go from the roots down, and back up: so a stage hears of its siblings."""
        nodes = softsign(self.layers["prepare"](batch.node_features))
        if self.gated_sum is None:
            return nodes
        if "down_update_in" in self.layers:
            edges = len(nodes) - 1 - batch.edge_index.flip(0)  # parent, child; parents first
            order = edges[1].argsort(stable=True)
            levels = [len(nodes) - start for start in reversed(batch.level_nodes)]
            features = batch.edge_features[order]
            nodes = self._sweep("down_", nodes.flip(0), edges[:, order], features, levels).flip(0)
        return self._sweep("", nodes, batch.edge_index, batch.edge_features, batch.level_nodes)

    def _sweep(
        self, way: str, x: Tensor, edge_index: Tensor, edge_features: Tensor, starts: list[int]
    ) -> Tensor:
        """e_v = x_v + g(sum of gate(u, v) * f(e_u) over the edges to v), a level at a time."""
        assert self.gated_sum
        gates = x.new_ones(len(edge_features), 1)
        if f"{way}edge" in self.layers:
            gates = gates + self.layers[f"{way}edge"](edge_features)
        targets = edge_index[1].contiguous()
        counts = torch.searchsorted(targets, targets.new_tensor(starts)).diff().tolist()
        sizes = [end - start for start, end in pairwise(starts)]
        sent, levels = x[:0], []
        for own, (sources, targets), gate in zip(
            torch.split(x, sizes),
            torch.split(edge_index, counts, dim=1),
            torch.split(gates, counts),
            strict=True,
        ):
            edges = torch.stack([sources, targets - len(sent)])
            summed = self.gated_sum(sent, edges, gate, len(own))
            levels.append(own + self._transform(f"{way}update", summed))
            sent = torch.cat([sent, self._transform(f"{way}message", levels[-1])])
        return torch.cat(levels)

    def _summary_pooling(self, batch: Batch, nodes: Tensor) -> tuple[Tensor, Tensor]:
        """Return a vector for each job, and one for the cluster in each piece."""
        layers, pooled = self.layers, nodes.index_select(0, batch.pooled_node)
        jobs = self._transform(
            "job", global_mean_pool(pooled, batch.pooled_summary, batch.summaries)
        )
        members = layers["cluster_in"](jobs).index_select(0, batch.member_summary)
        members = (members + layers["from_member"](batch.member_features)).relu_()
        cluster = global_mean_pool(members, batch.member_piece, batch.pieces)
        return jobs, softsign(layers["cluster_out"](cluster))

    def _candidate_vectors(
        self, batch: Batch, nodes: Tensor, jobs: Tensor, cluster: Tensor
    ) -> Tensor:
        """The heads' first layer is a sum, so each term is computed once for all who share it."""
        layers = self.layers
        shared = layers["from_cluster"](cluster).index_select(0, batch.decision_piece)
        shared = shared + layers["from_offer"](batch.offer_features)
        candidates: Tensor = layers["from_candidate"](batch.candidate_features)
        candidates += shared.index_select(0, batch.candidate_decision)
        candidates += _rows_or_zero(layers["from_node"](nodes), batch.candidate_node)
        candidates += _rows_or_zero(layers["from_job"](jobs), batch.candidate_summary)
        return candidates

    def _stage_head(self, candidates: Tensor) -> Tensor:
        return self._score("stage", candidates)

    def _parallelism_head(self, batch: Batch, candidates: Tensor) -> Tensor:
        chosen = self.layers["from_stage"](candidates.index_select(0, batch.limit_candidate))
        return self._score("limit", chosen + self.layers["from_limit"](batch.limit_features))

    def _transform(self, name: str, x: Tensor) -> Tensor:
        """Its output is bounded, so that neither deep nor wide graphs blow it up."""
        return softsign(self.layers[f"{name}_out"](self.layers[f"{name}_in"](x).relu_()))

    def _score(self, name: str, first: Tensor) -> Tensor:
        hidden = self.layers[f"{name}_hidden"](first.relu()).relu_()
        scores: Tensor = self.layers[f"{name}_score"](hidden).squeeze(1)
        return scores


def _rows_or_zero(table: Tensor, rows: Tensor) -> Tensor:
    return pad(table, (0, 0, 0, 1)).index_select(0, rows)


def build_network(
    architecture: Architecture, names: Mapping[str, Sequence[str]], seed: int = 0
) -> nn.Module:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        if architecture.network == "default":
            return Actor(architecture, names)
        if not names_user_code(architecture.network):
            raise InputError(
                f"network: must be default or FILE.py:Class, not {architecture.network}"
            )
        name, widths = architecture.network, {kind: len(each) for kind, each in names.items()}
        arguments: dict[str, object] = {"candidate_features": widths["candidate"]}
        if "widths" in inspect.signature(load_user_class(name, nn.Module)).parameters:
            arguments["widths"] = widths
        network = make_user_object(name, nn.Module, **arguments)
    if not list(network.parameters()) or type(network).forward is nn.Module.forward:
        raise InputError(f"{name}: needs parameters to train, and a method `forward`")
    return network.eval()  # for good: rollouts and updates must see the same function


def scores_of(network: nn.Module, batch: Batch) -> tuple[Tensor, Tensor]:
    try:
        heads = network(batch)
    except RuntimeError as error:
        if "shapes cannot be multiplied" not in str(error):
            raise
        widths = {kind: len(columns) for kind, columns in batch.feature_names.items()}
        raise InputError(
            f"{type(network).__name__}: {error}; the features have the widths {widths}, "
            "which `__init__` gets if its second argument is `widths`"
        ) from error
    is_pair = isinstance(heads, tuple | list)
    shapes = [getattr(head, "shape", None) for head in heads] if is_pair else []
    if shapes != [batch.candidate_decision.shape, batch.limit_decision.shape]:
        raise InputError(
            f"{type(network).__name__}: forward must give two tensors, "
            "with one score per candidate and one per limit"
        )
    return heads[0], heads[1]


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


def load_weights(network: nn.Module, weights: Weights) -> None:
    try:
        network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    except RuntimeError as error:
        raise InputError(f"the weights do not fit the network: {error}") from None
