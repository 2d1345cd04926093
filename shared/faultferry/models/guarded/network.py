"""The default network. It weighs three kinds of evidence: spectra, a slow signal's levels, and impacts at an order."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from faultferry.models.guarded.amplitudes import KERNELS, LevelProjection, LevelShares
from faultferry.models.guarded.centres import AssetCentres, Centres
from faultferry.models.guarded.evidence import band_evidence, order_evidence
from faultferry.models.guarded.orders import LINES, UNKNOWN, OrderConvolution, lines_of
from faultferry.models.guarded.settings import SETTINGS
from faultferry.models.guarded.view_space import ViewSpace
from faultferry.models.guarded.views import SpectralViews
from faultferry.models.manifest import Manifest
from faultferry.models.network import Network
from faultferry.models.results import Evidence
from faultferry.recordings.windows import Windows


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


class FrontEnd(nn.Module):
    """Maps (windows, channels, size) to each channel's views, level shares and order lines, end to end."""

    def __init__(self, channels: int, window: int, slow: bool, parts: int) -> None:
        super().__init__()
        self.views = SpectralViews(window)
        self.levels = LevelShares(channels) if slow else None
        self.widths = [sum(self.views.sizes), slow * KERNELS * SETTINGS.thresholds, parts * LINES]

    def forward(self, windows: Tensor) -> Tensor:
        """A window alone is too short to show lines, so they are left unknown."""
        measured = [self.views(windows), *([self.levels(windows)] if self.levels else [])]
        return nn.functional.pad(torch.cat(measured, -1), (0, self.widths[2]), value=UNKNOWN)


class SpectralFeatures(nn.Module):
    """The features are the centres' evidence for each class, the projected levels, and the chance of each part."""

    vote: Tensor  # of the asset's centres, beside the source's 1. It is 0 before adapting.
    channel_weights: Tensor  # used only in training
    reliability: Tensor  # the chance that the adaptation named the states rightly

    def __init__(self, channels: int, front_end: FrontEnd, classes: int) -> None:
        super().__init__()
        self.widths = _, shares, lines = front_end.widths
        self.space = ViewSpace(channels, front_end.views.sizes)
        self.source = Centres(classes, self.space)
        self.asset = AssetCentres(classes, self.space)
        self.levels = LevelProjection(channels, classes) if shares else None
        self.orders = OrderConvolution(channels, lines // LINES) if lines else None
        self.register_buffer("channel_weights", torch.ones(channels), persistent=False)
        self.register_buffer("reliability", torch.ones(1))
        self.register_buffer("vote", torch.zeros(1))

    def describe(self, inputs: Tensor) -> Descriptors:
        views, shares, lines = inputs.split(self.widths, -1)
        return Descriptors(self.space(views), shares, lines)

    def source_evidence(self, windows: Descriptors) -> Tensor:
        distances = self.source.distances(self.space, windows.points)
        evidence = -self.space.pooled(1 + distances)
        if self.orders:
            # On another machine, spectra mislead. Where lines can stand in, they count for little unless familiar.
            nearest = -evidence.amax(1, keepdim=True)
            weight = torch.sigmoid(8 * (SETTINGS.spectra_fade - nearest)).clamp(min=0.1)
            evidence = torch.where(windows.has_lines[:, None], weight * evidence, evidence)
        return evidence

    def asset_evidence(self, points: Tensor) -> Tensor:
        space, asset, tail = self.space, self.asset, SETTINGS.tail
        return -(1 + tail) * space.pooled(1 + asset.distances(space, points) / tail) - space.pooled(
            asset.spreads.sum(2)
        )

    def evidence(self, windows: Descriptors) -> Tensor:
        """After adapting, the source's centres still vote, so what they were sure of is not lost."""
        evidence = self.source_evidence(windows)
        return evidence + self.vote * self.asset_evidence(windows.points) if self.vote else evidence

    def excess(self, points: Tensor, labels: Tensor) -> Tensor:
        """By channel, and over 0 where a window is unfamiliar for its class."""
        at_source = self.source.excess(self.space, points, labels)
        if not self.asset.seen.any():
            return at_source
        on_asset = self.asset.excess(self.space, points, labels)
        # Unless a class is vouched for, what the asset has shown can only narrow what is familiar.
        narrowed = torch.where(self.asset.seen[labels, None] > 0, at_source.maximum(on_asset), at_source)
        return torch.where(self.asset.vouched[labels, None] > 0, on_asset, narrowed)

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


class EvidenceClassifier(nn.Module):
    level_centres: Tensor | None  # by kernel and class
    part_chances: Tensor | None  # by class: the chance of no impacts, and then of impacts at each part

    def __init__(self, classes: int, slow: bool, parts: int) -> None:
        super().__init__()
        self.widths = [classes, slow * KERNELS * classes, parts and parts + 1]
        self.register_buffer("level_centres", torch.zeros(KERNELS, classes, classes) if slow else None)
        self.register_buffer("part_chances", torch.ones(classes, parts + 1) if parts else None)

    def forward(self, features: Tensor) -> Tensor:
        logits, levels, parts = torch.split(features, self.widths, 1)
        if self.level_centres is not None:
            distances = (levels.unflatten(1, (KERNELS, 1, -1)) - self.level_centres).square().sum(3)
            logits = logits - (1 + distances).log().sum(1)
        if self.part_chances is not None:
            # Clear impacts overrule the rest, which still chooses among the classes that share a part.
            behind = logits.amax(1, keepdim=True) - logits
            logits = -behind / (1 + (1 - parts[:, :1]) * behind / SETTINGS.spectra_beside_lines)
            logits = logits + (parts @ self.part_chances.T).log()
        return logits


class SpectralCnn(Network):
    """It has no BatchNorm, whose statistics would assume that classes are equally common."""

    front_end: FrontEnd
    features: SpectralFeatures
    classifier: EvidenceClassifier
    adapted_only = ("features.asset.", "features.reliability", "features.vote")

    def __init__(self, channels: int, window: int, classes: int, *, slow: bool = False, parts: int = 0) -> None:
        super().__init__()
        self.front_end = FrontEnd(channels, window, slow, parts)
        self.features = SpectralFeatures(channels, self.front_end, classes)
        self.classifier = EvidenceClassifier(classes, slow, parts)

    def calibrate(self, windows: Windows, giveaways: Tensor) -> None:
        super().calibrate(windows, giveaways)
        self.features.channel_weights = torch.where(giveaways & ~giveaways.all(), SETTINGS.giveaway_weight, 1)
        if self.front_end.levels:
            some = windows.only(windows.evenly(64)).batches()
            self.front_end.levels.fit(torch.cat([*map(torch.from_numpy, some)]))

    def prepare(self, windows: Windows) -> Tensor:
        inputs = super().prepare(windows)
        if width := self.front_end.widths[2]:
            inputs[..., -width:] = lines_of(windows, width // LINES)
        return inputs

    def classify(self, windows: Descriptors, evidence: Tensor | None = None) -> Tensor:
        """Logits. `evidence` is that of the centres, where it is already known."""
        evidence = self.features.evidence(windows) if evidence is None else evidence
        logits: Tensor = self.classifier(self.features.joined(evidence, windows))
        return logits

    def line_support(self, windows: Descriptors, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Whether impacts that no other class shows name each window's, and whether its class never shows them."""
        if self.features.orders is None or self.classifier.part_chances is None:
            return labels < 0, labels < 0
        parts = self.features.orders(windows.lines).argmax(1)
        shown_by = self.classifier.part_chances.T[parts] > SETTINGS.usual_chance
        own = shown_by.gather(1, labels[:, None])[:, 0]
        return (parts > 0) & own & (shown_by.sum(1) == 1), (parts > 0) & ~own

    def excess(self, windows: Descriptors, labels: Tensor) -> Tensor:
        """Over 0 where a window is unfamiliar for its class. A part's own impacts are familiar on any machine."""
        excess = self.features.excess(windows.points, labels).amax(1)
        if self.features.orders is None:
            return excess
        named, unexpected = self.line_support(windows, labels)
        height = self.features.orders.excess(windows.lines).amax((1, 2)).abs()
        return torch.where(named, excess.minimum(-height), torch.where(unexpected, excess.maximum(height), excess))

    def assess(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        windows = self.features.describe(inputs)
        logits = self.classify(windows)
        strangeness = self.excess(windows, logits.argmax(1)).exp()
        # The stranger a window is, the nearer its probabilities come to a guess.
        belief = self.features.reliability / strangeness.clamp(min=1).square()[:, None]
        return belief * logits.softmax(1) + (1 - belief) / logits.shape[1], strangeness

    def severity(self, inputs: Tensor, usual: Tensor) -> Tensor:
        windows = self.features.describe(inputs)
        # Oddness is the logarithm of a squared distance, and a line's height that of an amplitude.
        excess = self.features.excess(windows.points, usual).amax(1) / 2
        if self.features.orders:
            excess = excess.maximum(self._unusual_lines(windows, usual).amax((1, 2)))
        return excess.exp()

    def evidence(self, inputs: Tensor, usual: Tensor, labels: Tensor, manifest: Manifest) -> list[list[Evidence]]:
        features, windows = self.features, self.features.describe(inputs)
        source, asset, seen = features.source, features.asset, features.asset.seen[usual] > 0
        centres = torch.where(seen[:, None], asset.points[usual], source.points[usual])
        spreads = torch.where(seen[:, None, None], asset.spreads[usual], source.spreads[usual])
        strengths = (features.excess(windows.points, usual) / 2).exp()
        bands = band_evidence(features.space, windows.points - centres, spreads, strengths, manifest)
        if not features.orders:
            return bands
        orders = [order_evidence(excess, manifest) for excess in self._unusual_lines(windows, usual)]
        # Where impacts name the fault, they alone decided it.
        named = self.line_support(windows, labels)[0].tolist()
        return [
            lines if alone and lines else lines + own for lines, own, alone in zip(orders, bands, named, strict=True)
        ]

    def _unusual_lines(self, windows: Descriptors, usual: Tensor) -> Tensor:
        """The excess of each channel and part, without the parts at which that class always has lines."""
        assert self.features.orders
        assert self.classifier.part_chances is not None
        expected = self.classifier.part_chances[usual, None, 1:] > SETTINGS.usual_chance
        return self.features.orders.excess(windows.lines).masked_fill(expected, -torch.inf)

    def fit_familiarity(self, inputs: Tensor, labels: Tensor) -> None:
        """The method sets the limits along with the centres."""
