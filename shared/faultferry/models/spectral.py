"""The default network: convolutions over the spectra, beside distances to a centre for each class."""

import math

import torch
from torch import Tensor, nn

from faultferry.models.centres import AssetCentres, Centres
from faultferry.models.front_end import SpectralViews
from faultferry.models.network import Network
from faultferry.models.view_space import ViewSpace

CONVOLVED = 16
TAIL = 10  # Student's t: distances beyond this many spreads count only by their logarithm
LOGITS = 16  # for each unit of evidence


class SpectralFeatures(nn.Module):
    """The features are the centres' evidence for each class, and then the convolutions' output."""

    vote: Tensor  # of the asset's centres, beside the source's 1. It is 0 before adapting.
    reliability: Tensor  # the chance that the adaptation named the states rightly

    def __init__(self, channels: int, sizes: list[int], classes: int) -> None:
        super().__init__()
        self.space = ViewSpace(channels, sizes)
        self.source = Centres(classes, self.space).requires_grad_(False)
        self.asset = AssetCentres(classes, self.space)
        self.register_buffer("reliability", torch.ones(1))
        self.register_buffer("vote", torch.zeros(1))
        self.convolved = nn.Sequential(
            nn.Unflatten(1, (2 * channels, sizes[0])),
            *(nn.Conv1d(2 * channels, 8, 7, stride=4, padding=3), nn.ReLU()),
            *(nn.Conv1d(8, 8, 5, stride=4, padding=2), nn.ReLU()),
            nn.Flatten(),
            last := nn.Linear(8 * math.ceil(sizes[0] / 16), CONVOLVED, bias=False),
        )
        nn.init.zeros_(last.weight)  # so the convolutions learn only what the centres miss

    def evidence(self, points: Tensor) -> Tensor:
        """After adapting, the source's centres still vote, so what they were sure of is not lost."""
        space, asset = self.space, self.asset
        evidence = -space.pooled(1 + self.source.distances(space, points))
        if self.vote:
            cost = (1 + TAIL) * space.pooled(1 + asset.distances(space, points) / TAIL)
            evidence = evidence - self.vote * (cost + space.pooled(asset.spreads.sum(2)))
        return evidence - evidence.amax(1, keepdim=True)

    def excess(self, points: Tensor, labels: Tensor) -> Tensor:
        """Over 0 where a window is unfamiliar for its class."""
        at_source = self.source.excess(self.space, points, labels)
        if not self.asset.seen.any():
            return at_source
        on_asset = self.asset.excess(self.space, points, labels)
        # Unless a class is vouched for, what the asset has shown can only narrow what is familiar.
        narrowed = torch.where(self.asset.seen[labels] > 0, at_source.maximum(on_asset), at_source)
        return torch.where(self.asset.vouched[labels] > 0, on_asset, narrowed)

    def of_points(self, points: Tensor) -> Tensor:
        spectra = points[:, : sum(self.space.widths[:2])]
        # As with the centres, spectra far outside the source's range say less, not more.
        spectra = spectra * spectra.shape[1] ** 0.5 / (1 + spectra.square().sum(1, keepdim=True) / 2)
        if self.training:
            spectra = spectra + torch.randn_like(spectra)
        return torch.cat([LOGITS * self.evidence(points), self.convolved(spectra)], 1)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.of_points(self.space(inputs))


class EvidenceClassifier(nn.Linear):
    """Adds what the convolutions say to the evidence."""

    def __init__(self, classes: int) -> None:
        super().__init__(CONVOLVED, classes, bias=False)
        nn.init.normal_(self.weight)

    def forward(self, input: Tensor) -> Tensor:
        return input[:, :-CONVOLVED] + super().forward(input[:, -CONVOLVED:])


class SpectralCnn(Network):
    """It has no BatchNorm, whose statistics would assume that classes are equally common."""

    front_end: SpectralViews
    features: SpectralFeatures
    adapted_only = ("features.asset.", "features.reliability", "features.vote")

    def __init__(self, channels: int, window: int, classes: int) -> None:
        super().__init__()
        self.front_end = views = SpectralViews(window)
        self.features = SpectralFeatures(channels, views.sizes, classes)
        self.classifier = EvidenceClassifier(classes)

    def classify(self, points: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.features.of_points(points))
        return logits

    def assess(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        points = self.features.space(inputs)
        logits = self.classify(points)
        strangeness = self.features.excess(points, logits.argmax(1)).exp()
        # The stranger a window is, the nearer its probabilities come to a guess.
        belief = self.features.reliability / strangeness.clamp(min=1).square()[:, None]
        return belief * logits.softmax(1) + (1 - belief) / logits.shape[1], strangeness

    def fit_familiarity(self, inputs: Tensor, labels: Tensor) -> None:
        """The method sets the limits along with the centres."""
