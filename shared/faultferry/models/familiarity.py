"""The published networks' novelty score: the distance from the nearest centroid of their features."""

import torch
from torch import Tensor, nn

from faultferry.models.guarded.view_space import group_means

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
        present = labels.bincount(minlength=len(self.centroids)) > 0
        self.centroids = torch.where(present[:, None], group_means(points, labels, len(present)), self.centroids)
        self.radius = MARGIN * (points - self.centroids[labels]).norm(dim=1).quantile(0.95)[None] + 1e-6

    def distance(self, points: Tensor, labels: Tensor) -> Tensor:
        """From the centroid of one class each. Over 1 is beyond it."""
        distances: Tensor = (points - self.centroids[labels]).norm(dim=1) / self.radius
        return distances

    def forward(self, points: Tensor) -> Tensor:
        """Over 1 is unfamiliar."""
        return torch.cdist(points, self.centroids).amin(1) / self.radius
