"""The default network's features: the part that adapting changes."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from faultferry.models.guarded.amplitudes import LevelProjection
from faultferry.models.guarded.centres import AssetCentres, Centres, HealthyStates
from faultferry.models.guarded.front_end import FrontEnd
from faultferry.models.guarded.orders import LINES, UNKNOWN, OrderConvolution
from faultferry.models.guarded.settings import SETTINGS
from faultferry.models.guarded.view_space import ViewSpace


@dataclass(frozen=True)
class Descriptors:
    """What the fixed part of the network makes of some windows."""

    points: Tensor  # in the view space
    shares: Tensor
    lines: Tensor

    def __getitem__(self, rows: Tensor) -> "Descriptors":
        return Descriptors(self.points[rows], self.shares[rows], self.lines[rows])

    @property
    def has_lines(self) -> Tensor:
        return (self.lines[:, 0] != UNKNOWN).any(1)


class SpectralFeatures(nn.Module):
    """The features are the centres' evidence for each class, the projected levels, and the chance of each part."""

    vote: Tensor  # the weight of the asset's centres, where the source's have 1. It is 0 before adapting.
    giveaways: Tensor  # by channel: 1 if it is confounded with the class. The name is stored.
    reliability: Tensor  # the chance that the adaptation named the states rightly

    def __init__(self, channels: int, front_end: FrontEnd, classes: int) -> None:
        super().__init__()
        self.widths = _, shares, lines = front_end.widths
        self.space = ViewSpace(channels, front_end.views.sizes)
        self.source = Centres(classes, self.space)
        self.asset = AssetCentres(classes, self.space)
        self.healthy_states: HealthyStates | None = None
        self.levels = LevelProjection(channels, classes) if shares else None
        self.orders = OrderConvolution(channels, lines // LINES) if lines else None
        self.register_buffer("giveaways", torch.zeros(channels))
        self.register_buffer("reliability", torch.ones(1))
        self.register_buffer("vote", torch.zeros(1))

    def describe(self, inputs: Tensor) -> Descriptors:
        views, shares, lines = inputs.split_with_sizes(self.widths, -1)
        return Descriptors(self.space(views), shares, lines)

    def source_evidence(self, windows: Descriptors) -> Tensor:
        distances = self.source.distances(self.space, windows.points)
        evidence = -self.space.pooled(1 + distances)
        if self.orders:
            # On another machine, spectra mislead. Where there are lines, distant spectra get less weight.
            nearest = -evidence.amax(1, keepdim=True)
            weight = torch.sigmoid(8 * (SETTINGS.spectra_fade - nearest)).clamp(min=0.1)
            evidence = torch.where(windows.has_lines[:, None], weight * evidence, evidence)
        return evidence

    def asset_evidence(self, points: Tensor) -> Tensor:
        space, asset, tail = self.space, self.asset, SETTINGS.degrees_of_freedom
        cost = (1 + tail) * space.pooled(1 + asset.distances(space, points) / tail)
        return -cost - space.pooled(asset.spreads.sum(2))

    def evidence(self, windows: Descriptors) -> Tensor:
        """After adapting, the source's centres still vote, so what they were sure of is not lost."""
        evidence = self.source_evidence(windows)
        return evidence + self.vote * self.asset_evidence(windows.points) if self.vote else evidence

    def log_novelty(self, points: Tensor, labels: Tensor) -> Tensor:
        """By channel, and over 0 where a window is unfamiliar for its class."""
        return self.against(points, labels)[0]

    def against(self, points: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each point's log novelty for its class, with the centre and the spreads that it is measured by."""
        space, asset = self.space, self.asset
        seen, unaccepted = asset.seen[labels] > 0, asset.vouched[labels] == 0
        if not seen.any():
            return self.source.against(space, points, labels)
        found = asset.against(space, points, labels)
        if states := self.healthy_states:
            found = _chosen(
                labels == states.healthy, states.against(space, points, states.nearest(space, points)), found
            )
        if unaccepted.any():  # the asset's windows can then only narrow what is familiar
            at_source = self.source.against(space, points, labels)
            narrowed = torch.where(unaccepted[:, None], found[0].maximum(at_source[0]), found[0])
            found = _chosen(seen, (narrowed, *found[1:]), at_source)
        return found

    def joined(self, evidence: Tensor, windows: Descriptors) -> Tensor:
        """The centres' evidence, followed by what the convolutions find."""
        features = [SETTINGS.spectral_logits * (evidence - evidence.amax(1, keepdim=True))]
        if self.levels:
            features.append(self.levels(windows.shares).flatten(1))
        if self.orders:
            features.append(self.orders(windows.lines))
        return torch.cat(features, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        windows = self.describe(inputs)
        return self.joined(self.evidence(windows), windows)


def _chosen(rows: Tensor, these: tuple[Tensor, ...], others: tuple[Tensor, ...]) -> tuple[Tensor, Tensor, Tensor]:
    masks = rows[:, None], rows[:, None], rows[:, None, None]
    log_novelty, centres, spreads = map(torch.where, masks, these, others)
    return log_novelty, centres, spreads
