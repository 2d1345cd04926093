"""The default network."""

import math

import torch
from torch import Tensor, nn

from faultferry.models.familiarity import Familiarity
from faultferry.models.front_end import SpectralViews
from faultferry.models.network import Network


class SpectralFeatures(nn.Module):
    """Two strided convolutions over the fine spectrum, beside a linear path from every view."""

    mean: Tensor
    deviation: Tensor
    weight: Tensor
    spread: Tensor  # the variance of the source's logits

    def __init__(self, channels: int, window: int, sizes: dict[str, int]) -> None:
        super().__init__()
        shares = {"fine": 1, "coarse": 1, "envelope": 0.4, "levels": 0.7 if window < 1024 else 0.1}
        weight = torch.cat([torch.full([n], 3 * shares[view] / math.sqrt(n * channels)) for view, n in sizes.items()])
        self.register_buffer("weight", weight, persistent=False)
        self.register_buffer("mean", torch.zeros(channels, len(weight)))
        self.register_buffer("deviation", torch.ones(channels, len(weight)))
        self.register_buffer("spread", torch.ones(1))
        self.fine = sizes["fine"]
        self.convolved = nn.Sequential(
            *(nn.Conv1d(channels, 8, 7, stride=4, padding=3), nn.ReLU()),
            *(nn.Conv1d(8, 8, 5, stride=4, padding=2), nn.ReLU()),
            nn.Flatten(),
            nn.Linear(8 * math.ceil(self.fine / 16), 64),
        )
        self.direct = nn.Linear(channels * len(weight), 64)

    def standardise(self, views: Tensor) -> Tensor:
        return (views - self.mean) / self.deviation * self.weight

    def fit_standardisation(self, views: Tensor, weights: Tensor) -> None:
        weights = weights / weights.sum()
        self.mean = torch.tensordot(weights, views, 1)
        self.deviation = (
            torch.tensordot(weights, (views - self.mean).square(), 1).sqrt() + 1e-4 * self.mean.abs() + 1e-9
        )

    def forward(self, views: Tensor) -> Tensor:
        scaled = self.standardise(views)
        if self.training:
            scaled = scaled + torch.randn_like(scaled) * self.weight
        return torch.relu(self.direct(scaled.flatten(1)) + self.convolved(scaled[..., : self.fine]))


class SpectralCnn(Network):
    """The default network. It has no BatchNorm, whose statistics would assume that classes are equally common."""

    features: SpectralFeatures

    def __init__(self, channels: int, window: int, classes: int) -> None:
        super().__init__()
        self.front_end = views = SpectralViews(window)
        self.features = SpectralFeatures(channels, window, views.sizes)
        self.classifier = nn.Linear(64, classes)
        self.familiarity = Familiarity(classes, self.features.mean.numel())

    def locate(self, inputs: Tensor) -> Tensor:
        return self.features.standardise(inputs).flatten(1)
