"""What every network is: a fixed front end, a feature network and a classifier."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from faultferry.models.familiarity import Familiarity
from faultferry.models.manifest import Manifest
from faultferry.models.ranges import ChannelRanges
from faultferry.models.results import Evidence
from faultferry.recordings.windows import Windows

ROWS_AT_ONCE = 256


def in_batches(function: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
    with torch.no_grad():
        return torch.cat([function(batch) for batch in inputs.split(ROWS_AT_ONCE)])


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
        self.ranges.fit(map(torch.from_numpy, windows.batches()))

    def prepare(self, windows: Windows) -> Tensor:
        """The front end's output, which the other methods take as `inputs`."""
        return torch.cat([self.front_end(torch.from_numpy(batch).to(self.device)) for batch in windows.batches()])

    def problems(self, windows: Windows) -> Tensor:
        """What is wrong with each channel of each window, as `ChannelRanges` numbers it."""
        return torch.cat([self.ranges(torch.from_numpy(batch).to(self.device)) for batch in windows.batches()]).cpu()

    def forward(self, inputs: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.features(inputs))
        return logits

    def assess(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Each window's class probabilities, and its novelty score."""
        features = self.features(inputs)
        return self.classifier(features).softmax(1), self.familiarity(features)

    def severity(self, inputs: Tensor, reference: Tensor) -> Tensor:
        """How far each window lies from its class in `reference`, where 1 is the limit."""
        return self.familiarity.distance(self.features(inputs), reference)

    def evidence(self, inputs: Tensor, reference: Tensor, labels: Tensor, manifest: Manifest) -> list[list[Evidence]]:
        """What took each window from its class in `reference` to that in `labels`.

        Here, a channel counts for as much as the features change when it is held steady.
        """
        features, changes = self.features(inputs), []
        for number in range(len(manifest.channels)):
            flattened = inputs.clone()
            channel = flattened.view(len(inputs), len(manifest.channels), -1)[:, number]
            channel[:] = channel.mean(1, keepdim=True)
            changes.append((self.features(flattened) - features).norm(dim=1))
        shares = torch.nn.functional.normalize(torch.stack(changes, 1), torch.inf)
        strengths = shares * self.familiarity.distance(features, reference)[:, None]
        return [
            [
                Evidence(channel=channel, strength=strength, description=f"{channel}: its waveform")
                for channel, strength in zip(manifest.channels, row, strict=True)
            ]
            for row in strengths.tolist()
        ]

    def class_distances(self) -> dict[str, Callable[[Tensor], Tensor]]:
        """By description, any distances (windows, classes) from class statistics that an attacker finds in the file."""
        return {}

    def fit_familiarity(self, inputs: Tensor, labels: Tensor) -> None:
        self.familiarity.fit(in_batches(self.features, inputs), labels)
