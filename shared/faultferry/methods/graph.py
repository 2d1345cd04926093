"""A sparse graph of mutual nearest neighbours, and smoothing over it."""

import torch
from torch import Tensor

from faultferry.models.network import in_batches

NEIGHBOURS = 5


class NeighbourGraph:
    def __init__(self, points: Tensor) -> None:
        count = min(NEIGHBOURS + 1, len(points))  # each point is its own nearest neighbour
        self.nearest = in_batches(lambda rows: torch.cdist(rows, points).topk(count, largest=False).indices, points)
        own = torch.arange(len(points), device=points.device)
        mutual = (self.nearest[self.nearest] == own[:, None, None]).any(2).float()
        self.weights = mutual / mutual.sum(1, keepdim=True).clamp(min=1)

    def smooth(self, values: Tensor) -> Tensor:
        smoothed = values
        for _ in range(20):
            smoothed = 0.1 * values + 0.9 * (smoothed[self.nearest] * self.weights[..., None]).sum(1)
        return smoothed
