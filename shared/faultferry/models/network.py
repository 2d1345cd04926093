"""What every network is: a fixed front end, a feature network and a classifier."""

from collections.abc import Callable, Sequence
from typing import Protocol

import torch
from torch import Tensor, nn

from faultferry.errors import RecordingError
from faultferry.models.familiarity import Familiarity
from faultferry.models.manifest import Manifest
from faultferry.models.ranges import ChannelRanges, extents_of
from faultferry.models.results import Evidence
from faultferry.models.site_faults import SiteFault
from faultferry.recordings.windows import Windows

ROWS_AT_ONCE = 256


def in_batches(function: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
    with torch.no_grad():
        return torch.cat([function(batch) for batch in inputs.split(ROWS_AT_ONCE)])


class Reading(Protocol):
    """A network's answers on one batch of windows, which share the work of describing them."""

    def assess(self) -> tuple[Tensor, Tensor]:
        """Each window's class probabilities, and its novelty score."""

    def severity(self, reference: Tensor) -> Tensor:
        """How far each window lies from its class in `reference`, where 1 is the limit."""

    def evidence(self, rows: Tensor, reference: Tensor, labels: Tensor, manifest: Manifest) -> list[list[Evidence]]:
        """What took each window of `rows` from its class in `reference` to that in `labels`."""


class Network(nn.Module):
    """A window's novelty score is its distance from the known classes, scaled so that over 1 is unfamiliar."""

    front_end: nn.Module
    features: nn.Module
    classifier: nn.Module
    familiarity: Familiarity
    adapted_only: tuple[str, ...] = ()  # the starts of the names of tensors that stay blank until it is adapted

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.ranges = ChannelRanges(channels)

    @property
    def device(self) -> torch.device:
        return self.ranges.low.device

    def calibrate(self, windows: Windows, confounded: Tensor) -> None:
        """Fit what needs the source's raw windows, before any is prepared. `confounded` has a flag for each channel."""
        self.ranges.fit(extents_of(windows))

    def prepare(self, windows: Windows) -> Tensor:
        """The front end's output, which the other methods take as `inputs`."""
        return torch.cat([self.front_end(torch.from_numpy(batch).to(self.device)) for batch in windows.batches()])

    def forward(self, inputs: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.features(inputs))
        return logits

    def read(self, inputs: Tensor) -> Reading:
        return FeatureReading(self, inputs)

    def assess(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Each window's class probabilities, and its novelty score."""
        return self.read(inputs).assess()

    def fault_signature(self, manifest: Manifest, examples: Tensor) -> tuple[Tensor, Tensor, str | None]:
        """What a `SiteFault` holds of these inputs: their views, their healthy state's, and the part with impacts."""
        raise RecordingError(
            f"A model of the {manifest.method} method cannot learn a new fault, since adapting changes how it sees "
            "every recording. Use a model of the guarded method."
        )

    def match_fault(
        self, manifest: Manifest, inputs: Tensor, faults: Sequence[SiteFault], *, unfamiliar: bool
    ) -> tuple[SiteFault, float] | None:
        """The site's fault that fits one window's inputs, if any does, with its similarity."""
        return None

    def class_distances(self) -> dict[str, Callable[[Tensor], Tensor]]:
        """By description, any distances (windows, classes) from class statistics that an attacker finds in the file."""
        return {}

    def fit_familiarity(self, inputs: Tensor, labels: Tensor) -> None:
        self.familiarity.fit(in_batches(self.features, inputs), labels)


class FeatureReading:
    """By the distance of a window's features from each class's centroid."""

    def __init__(self, network: Network, inputs: Tensor) -> None:
        self._network, self._inputs, self._features = network, inputs, network.features(inputs)

    def assess(self) -> tuple[Tensor, Tensor]:
        return self._network.classifier(self._features).softmax(1), self._network.familiarity(self._features)

    def severity(self, reference: Tensor) -> Tensor:
        return self._network.familiarity.distance(self._features, reference)

    def evidence(self, rows: Tensor, reference: Tensor, labels: Tensor, manifest: Manifest) -> list[list[Evidence]]:
        """A channel counts for as much as the features change when it is held steady."""
        changes = []
        for number in range(len(manifest.channels)):
            flattened = self._inputs[rows]
            channel = flattened.view(len(rows), len(manifest.channels), -1)[:, number]
            channel[:] = channel.mean(1, keepdim=True)
            changes.append((self._network.features(flattened) - self._features[rows]).norm(dim=1))
        shares = torch.nn.functional.normalize(torch.stack(changes, 1), torch.inf)
        strengths = shares * self.severity(reference)[rows, None]
        return [
            [
                Evidence(channel=channel, strength=strength, description=f"{channel}: its waveform")
                for channel, strength in zip(manifest.channels, row, strict=True)
            ]
            for row in strengths.tolist()
        ]
