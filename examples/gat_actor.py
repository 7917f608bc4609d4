"""A graph attention network in place of the built-in actor.

sched-sim train --config stream200 --set training.network=examples/gat_actor.py:GatActor \
    --preset own-network --minutes 20 --out runs/gat
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import elu, pad
from torch_geometric.nn import GATConv, global_mean_pool

from agents.batch import Batch

WIDTH = 16


def head(inputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 32), nn.ReLU(), nn.Linear(32, 1), nn.Flatten(0))


class GatActor(nn.Module):
    def __init__(self, candidate_features: int, widths: dict[str, int]) -> None:
        super().__init__()
        self.first = GATConv(widths["node"], WIDTH // 2, heads=2)
        self.second = GATConv(WIDTH, WIDTH // 2, heads=2)
        self.mix = nn.Linear(candidate_features + widths["offer"] + 2 * WIDTH, 32)
        self.stage_head, self.limit_head = head(32), head(32 + widths["limit"])

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        nodes = elu(self.first(batch.node_features, batch.edge_index))
        nodes = elu(self.second(nodes, batch.edge_index))
        jobs = global_mean_pool(nodes[batch.pooled_node], batch.pooled_summary, batch.summaries)
        inputs = (
            batch.candidate_features,
            batch.offer_features[batch.candidate_decision],
            pad(nodes, (0, 0, 0, 1))[batch.candidate_node],  # the added row is for waiting
            pad(jobs, (0, 0, 0, 1))[batch.candidate_summary],
        )
        candidates = self.mix(torch.cat(inputs, dim=1)).relu()
        limits = torch.cat([candidates[batch.limit_candidate], batch.limit_features], dim=1)
        return self.stage_head(candidates), self.limit_head(limits)
