"""How far a window lies from every class that a model knows."""

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

MARGIN = 1.5


class Familiarity(nn.Module):
    centroids: Tensor
    radius: Tensor

    def __init__(self, classes: int, dimensions: int) -> None:
        super().__init__()
        self.register_buffer("centroids", torch.zeros(classes, dimensions))
        self.register_buffer("radius", torch.ones(1))

    def fit(self, points: Tensor, labels: Tensor) -> None:
        """Classes with no point keep their centroid."""
        members = one_hot(labels, len(self.centroids)).T.float()
        counts = members.sum(1, keepdim=True)
        self.centroids = torch.where(counts > 0, members @ points / counts.clamp(min=1), self.centroids)
        self.radius = MARGIN * (points - self.centroids[labels]).norm(dim=1).quantile(0.95)[None] + 1e-6

    def forward(self, points: Tensor) -> Tensor:
        """Over 1 is unfamiliar."""
        return torch.cdist(points, self.centroids).amin(1) / self.radius
