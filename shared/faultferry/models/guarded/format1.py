"""The default network as format 1 stored it, with convolutions over the spectra."""

import math

import torch
from torch import Tensor, nn

from faultferry.models.guarded.features import Descriptors
from faultferry.models.guarded.network import SpectralCnn


class Format1Cnn(SpectralCnn):
    def __init__(self, channels: int, window: int, classes: int) -> None:
        super().__init__(channels, window, classes)
        bins = self.front_end.views.sizes[0]
        self.features.convolved = nn.Sequential(
            nn.Unflatten(1, (2 * channels, bins)),
            *(nn.Conv1d(2 * channels, 8, 7, stride=4, padding=3), nn.ReLU()),
            *(nn.Conv1d(8, 8, 5, stride=4, padding=2), nn.ReLU()),
            nn.Flatten(),
            nn.Linear(8 * math.ceil(bins / 16), 16, bias=False),
        ).requires_grad_(False)
        self.features.register_buffer("giveaways", torch.zeros(channels), persistent=False)
        self.classifier.register_buffer("weight", torch.zeros(classes, 16))

    def classify(self, windows: Descriptors, evidence: Tensor | None = None) -> Tensor:
        spectra = windows.points[:, : sum(self.features.space.widths[:2])]
        spectra = spectra * spectra.shape[1] ** 0.5 / (1 + spectra.square().sum(1, keepdim=True) / 2)
        convolved: Tensor = self.features.get_submodule("convolved")(spectra)
        return super().classify(windows, evidence) + convolved @ self.classifier.get_buffer("weight").T
