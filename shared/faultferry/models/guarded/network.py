"""The default network. It weighs three kinds of evidence: spectra, a slow signal's levels, and impacts at an order."""

from collections.abc import Callable

import torch
from torch import Tensor

from faultferry.models.guarded.classifier import EvidenceClassifier
from faultferry.models.guarded.evidence import band_evidence, order_evidence
from faultferry.models.guarded.features import Descriptors, SpectralFeatures
from faultferry.models.guarded.front_end import FrontEnd
from faultferry.models.guarded.noise import flatness_log_novelty
from faultferry.models.guarded.orders import LINES, lines_of
from faultferry.models.guarded.settings import SETTINGS
from faultferry.models.manifest import Manifest
from faultferry.models.network import Network
from faultferry.models.results import Evidence
from faultferry.recordings.windows import Windows


class SpectralCnn(Network):
    """It has no BatchNorm, whose statistics would assume that classes are equally common."""

    front_end: FrontEnd
    features: SpectralFeatures
    classifier: EvidenceClassifier
    adapted_only = ("features.asset.", "features.reliability", "features.vote")

    def __init__(
        self, channels: int, window: int, classes: int, *, slow: bool = False, parts: int = 0, healthy: int = -1
    ) -> None:
        super().__init__(channels)
        self.healthy = healthy
        self.front_end = FrontEnd(channels, window, slow, parts)
        self.features = SpectralFeatures(channels, self.front_end, classes)
        self.classifier = EvidenceClassifier(classes, slow, parts)

    def calibrate(self, windows: Windows, confounded: Tensor) -> None:
        super().calibrate(windows, confounded)
        self.features.giveaways[:] = confounded & ~confounded.all()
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

    def impact_support(self, windows: Descriptors, labels: Tensor) -> tuple[Tensor, Tensor]:
        """For each window, whether it has impacts that only its class shows, and or that its class never shows.

        Impacts never support healthy: the source's healthy machine may have had some where another has its fault.
        """
        if self.features.orders is None or self.classifier.part_chances is None:
            return labels < 0, labels < 0
        parts = self.features.orders(windows.lines).argmax(1)
        shown_by = self._usual_parts().T[parts]
        own = shown_by.gather(1, labels[:, None])[:, 0]
        return (parts > 0) & own & (shown_by.sum(1) == 1) & (labels != self.healthy), (parts > 0) & ~own

    def _usual_parts(self) -> Tensor:
        """By class, whether it shows no impacts and each part's. After commissioning, healthy shows none."""
        assert self.features.orders
        assert self.classifier.part_chances is not None
        chances = self.classifier.part_chances
        has_limit = torch.nn.functional.pad((self.features.orders.floor != 0).any(0), (1, 0))
        is_healthy = torch.arange(len(chances), device=chances.device) == self.healthy
        return (chances > SETTINGS.usual_chance) & ~(is_healthy[:, None] & has_limit)

    def log_novelty(self, windows: Descriptors, labels: Tensor) -> Tensor:
        """Over 0 where a window is unfamiliar for its class. A part's own impacts are familiar on any machine."""
        features = self.features
        centres = torch.where(features.asset.seen[:, None] > 0, features.asset.points, features.source.points)
        flatness = flatness_log_novelty(features.space, windows.points, centres[labels]).amax(1)
        log_novelty = features.log_novelty(windows.points, labels).amax(1)
        log_novelty = torch.where(flatness > 0, log_novelty.maximum(flatness), log_novelty)
        if self.features.orders is None:
            return log_novelty
        named, unexpected = self.impact_support(windows, labels)
        height = self.features.orders.scores(windows.lines).amax((1, 2)).abs()
        return torch.where(
            named, log_novelty.minimum(-height), torch.where(unexpected, log_novelty.maximum(height), log_novelty)
        )

    def assess(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        windows = self.features.describe(inputs)
        logits = self.classify(windows)
        novelty = self.log_novelty(windows, logits.argmax(1)).exp()
        # The more novel a window is, the nearer its probabilities come to uniform.
        belief = self.features.reliability / novelty.clamp(min=1).square()[:, None]
        return belief * logits.softmax(1) + (1 - belief) / logits.shape[1], novelty

    def severity(self, inputs: Tensor, reference: Tensor) -> Tensor:
        windows = self.features.describe(inputs)
        # Halved, since novelty is a ratio of squared distances and an impact score one of amplitudes.
        log_novelty = self.features.log_novelty(windows.points, reference).amax(1) / 2
        if self.features.orders:
            log_novelty = log_novelty.maximum(self._unexpected_impacts(windows, reference).amax((1, 2)))
        return log_novelty.exp()

    def evidence(self, inputs: Tensor, reference: Tensor, labels: Tensor, manifest: Manifest) -> list[list[Evidence]]:
        features, windows = self.features, self.features.describe(inputs)
        source, asset, seen = features.source, features.asset, features.asset.seen[reference] > 0
        centres = torch.where(seen[:, None], asset.points[reference], source.points[reference])
        spreads = torch.where(seen[:, None, None], asset.spreads[reference], source.spreads[reference])
        strengths = (features.log_novelty(windows.points, reference) / 2).exp()
        bands = band_evidence(features.space, windows.points - centres, spreads, strengths, manifest)
        if not features.orders:
            return bands
        orders = [order_evidence(scores, manifest) for scores in self._unexpected_impacts(windows, reference)]
        # Where impacts name the fault, they alone decided it.
        named = self.impact_support(windows, labels)[0].tolist()
        return [
            lines if alone and lines else lines + own for lines, own, alone in zip(orders, bands, named, strict=True)
        ]

    def _unexpected_impacts(self, windows: Descriptors, reference: Tensor) -> Tensor:
        """The impact score of each channel and part, without the parts at which that class always has lines."""
        assert self.features.orders
        expected = self._usual_parts()[reference, None, 1:]
        return self.features.orders.scores(windows.lines).masked_fill(expected, -torch.inf)

    def class_distances(self) -> dict[str, Callable[[Tensor], Tensor]]:
        return {"the distance from a class's mean spectrum": self._spectrum_distances}

    def _spectrum_distances(self, inputs: Tensor) -> Tensor:
        features = self.features
        return features.source.distances(features.space, features.describe(inputs).points)[..., :2].sum(2)

    def fit_familiarity(self, inputs: Tensor, labels: Tensor) -> None:
        """The method sets the limits along with the centres."""
