"""The default network. It weighs three kinds of evidence: spectra, a slow signal's levels, and impacts at an order."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from faultferry.models.guarded.classifier import EvidenceClassifier
from faultferry.models.guarded.features import Descriptors, SpectralFeatures
from faultferry.models.guarded.front_end import FrontEnd
from faultferry.models.guarded.orders import LINES, lines_of
from faultferry.models.guarded.reading import SpectralReading
from faultferry.models.guarded.settings import SETTINGS
from faultferry.models.guarded.signatures import best_match, signature_of
from faultferry.models.manifest import Manifest
from faultferry.models.network import Network
from faultferry.models.site_faults import SiteFault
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

    def unexpected(self, impacts: Tensor, reference: Tensor) -> Tensor:
        """The impact score of each channel and part, without the parts at which that class always has lines."""
        return impacts.masked_fill(self._usual_parts()[reference, None, 1:], -torch.inf)

    def read(self, inputs: Tensor) -> SpectralReading:
        return SpectralReading(self, inputs)

    def fault_signature(self, manifest: Manifest, examples: Tensor) -> tuple[Tensor, Tensor, str | None]:
        return signature_of(self, manifest, examples)

    def match_fault(
        self, manifest: Manifest, inputs: Tensor, faults: Sequence[SiteFault], *, unfamiliar: bool
    ) -> tuple[SiteFault, float] | None:
        return best_match(self, manifest, inputs, faults, unfamiliar=unfamiliar)

    def class_distances(self) -> dict[str, Callable[[Tensor], Tensor]]:
        return {"the distance from a class's mean spectrum": self._spectrum_distances}

    def _spectrum_distances(self, inputs: Tensor) -> Tensor:
        features = self.features
        return features.source.distances(features.space, features.describe(inputs).points)[..., :2].sum(2)

    def fit_familiarity(self, inputs: Tensor, labels: Tensor) -> None:
        """The method sets the limits along with the centres."""
