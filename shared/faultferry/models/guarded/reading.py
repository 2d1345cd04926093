"""What the default network makes of a batch of windows: their classes, novelty, severity and evidence."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from faultferry.models.guarded.evidence import band_evidence, order_evidence
from faultferry.models.guarded.noise import with_flatness
from faultferry.models.manifest import Manifest
from faultferry.models.results import Evidence

if TYPE_CHECKING:
    from faultferry.models.guarded.network import SpectralCnn


class SpectralReading:
    def __init__(self, network: "SpectralCnn", inputs: Tensor) -> None:
        self._network, self._features = network, network.features
        self._windows = self._features.describe(inputs)
        orders = self._features.orders
        self._impacts = orders.scores(self._windows.lines) if orders else None
        self._last: tuple[Tensor, tuple[Tensor, Tensor, Tensor]] | None = None

    def assess(self) -> tuple[Tensor, Tensor]:
        logits = self._network.classify(self._windows)
        novelty = self._log_novelty(logits.argmax(1)).exp()
        # The more novel a window is, the nearer its probabilities come to uniform.
        belief = self._features.reliability / novelty.clamp(min=1).square()[:, None]
        return belief * logits.softmax(1) + (1 - belief) / logits.shape[1], novelty

    def severity(self, reference: Tensor) -> Tensor:
        # Halved, since novelty is a ratio of squared distances and an impact score one of amplitudes.
        log_novelty = self._against(reference)[0].amax(1) / 2
        if self._impacts is not None:
            log_novelty = log_novelty.maximum(self._network.unexpected(self._impacts, reference).amax((1, 2)))
        return log_novelty.exp()

    def evidence(self, rows: Tensor, reference: Tensor, labels: Tensor, manifest: Manifest) -> list[list[Evidence]]:
        log_novelty, centres, spreads = (each[rows] for each in self._against(reference))
        differences = self._windows.points[rows] - centres
        bands = band_evidence(self._features.space, differences, spreads, (log_novelty / 2).exp(), manifest)
        if self._impacts is None or not (self._impacts > 0).any():
            return bands
        unexpected = self._network.unexpected(self._impacts[rows], reference[rows])
        orders = [order_evidence(scores, manifest) for scores in unexpected]
        # Where impacts name the fault, they alone decided it.
        named = self._network.impact_support(self._windows[rows], labels[rows])[0].tolist()
        return [
            lines if alone and lines else lines + own for lines, own, alone in zip(orders, bands, named, strict=True)
        ]

    def _log_novelty(self, labels: Tensor) -> Tensor:
        """Over 0 where a window is unfamiliar for its class. A part's own impacts are familiar on any machine."""
        by_channel, centres, _ = self._against(labels)
        log_novelty = with_flatness(self._features.space, self._windows.points, centres, by_channel)
        if self._impacts is None or not (self._impacts > 0).any():
            return log_novelty
        named, unexpected = self._network.impact_support(self._windows, labels)
        height = self._impacts.amax((1, 2)).abs()
        return torch.where(
            named, log_novelty.minimum(-height), torch.where(unexpected, log_novelty.maximum(height), log_novelty)
        )

    def _against(self, labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """As the features' `against`. The last answer is kept, since a healthy window's class is its reference too."""
        if self._last is None or not torch.equal(self._last[0], labels):
            self._last = labels, self._features.against(self._windows.points, labels)
        return self._last[1]
